package jobgraph

// A Window repeats each row for each of its windows, and adds window_start, window_end and window_time.
// Its lengths are those of logical.Window: microseconds, or else months.
type Window struct {
	EventTime    int    `json:"event_time"`
	Size         int64  `json:"size"`
	Slide        int64  `json:"slide"`
	Offset       int64  `json:"offset,omitempty"`
	SizeMonths   int64  `json:"size_months,omitempty"`
	SlideMonths  int64  `json:"slide_months,omitempty"`
	OffsetMonths int64  `json:"offset_months,omitempty"`
	Zone         string `json:"zone,omitempty"`
	// Cumulates makes windows that share a start, and grow by the slide up to the size.
	Cumulates bool `json:"cumulates,omitempty"`
	// DropsLate reports that the column has a watermark, so a row is left out of the windows that it is late for.
	DropsLate bool `json:"drops_late,omitempty"`

	// Slices passes each row once, and adds only the start of its last window and the end of its first.
	// Rows that agree in those two can be combined before they are repeated.
	Slices bool `json:"slices,omitempty"`
	// FirstEnd is set in the Window that repeats them. It is the column of that end, and EventTime that of the start.
	FirstEnd *int `json:"first_end,omitempty"`
}

// Tumbles reports whether every time is in exactly one window.
func (w *Window) Tumbles() bool { return w.Size == w.Slide && w.SizeMonths == w.SlideMonths }

// WindowTimeLag is how far window_time is before window_end, in microseconds.
const WindowTimeLag = 1000

// A Session emits Columns of each row, then the window_start, window_end and window_time of its session.
// Its watermark is WindowTimeLag behind its input's.
type Session struct {
	EventTime int `json:"event_time"`
	// Gap is how many microseconds after its last row a session ends.
	Gap       int64 `json:"gap"`
	Partition []int `json:"partition,omitempty"`
	// Columns includes Partition.
	Columns []int `json:"columns,omitempty"`
	// Closes reports that a session is final once the watermark is past its end. Otherwise only the input's end closes it.
	Closes bool `json:"closes,omitempty"`
	// Updates shows open sessions. Otherwise a session comes out once, when it closes.
	Updates bool `json:"updates,omitempty"`
	// Retracts reports that input rows can be retracted. It needs Updates, and rules out Closes.
	Retracts bool `json:"retracts,omitempty"`
}

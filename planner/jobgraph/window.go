package jobgraph

// A Window repeats each row for each of its windows, and adds window_start, window_end and window_time.
// Durations are microseconds.
type Window struct {
	EventTime int   `json:"event_time"`
	Size      int64 `json:"size"`
	Slide     int64 `json:"slide"`
	Offset    int64 `json:"offset,omitempty"`
	// DropsLate reports that the column has a watermark, so a row is left out of the windows that it is late for.
	DropsLate bool `json:"drops_late,omitempty"`
}

// WindowTimeLag is how far window_time is before window_end, in microseconds.
const WindowTimeLag = 1000

// A Session assigns rows to session windows.
type Session struct{}

package store

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A state is the whole store at one instant. Once published, nothing that it reaches changes, caches and locks aside.
type state struct {
	head
	// version counts the states published. Compaction makes another without taking a Seq.
	version uint64
	tables  map[catalog.TableID]*tableState
	names   map[string]catalog.TableID
	records map[string]Record
}

// The head is stored with every commit.
type head struct {
	Seq         table.Seq       `json:"seq"`
	LastTableID catalog.TableID `json:"last_table_id"`
}

func (s *state) table(id catalog.TableID) (*tableState, error) {
	if t := s.tables[id]; t != nil {
		return t, nil
	}
	return nil, sql.Errorf(sql.UndefinedTable, "relation with id %d does not exist", id).
		WithDetail("The table was dropped while it was in use.")
}

func (s *state) rowTable(id catalog.TableID) (*tableState, error) {
	t, err := s.table(id)
	if err == nil && !t.holdsRows() {
		return nil, wrongKind(t.Desc, "keeps no rows in storage")
	}
	return t, err
}

// history returns a table whose changes in (after, upTo] are all known.
func (s *state) history(id catalog.TableID, after, upTo table.Seq) (*tableState, error) {
	t, err := s.rowTable(id)
	switch {
	case err != nil:
		return nil, err
	case after > upTo || upTo > s.Seq:
		return nil, fmt.Errorf("table %q cannot be read from commit %d to %d, as the last is %d", t.Desc.Name, after, upTo, s.Seq)
	case after < t.horizon():
		return nil, forgotten(t, after)
	}
	return t, nil
}

func forgotten(t *tableState, seq table.Seq) error {
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the history of table %q no longer reaches back to commit %d", t.Desc.Name, seq)
}

func wrongKind(desc *catalog.Table, fault string) error {
	return sql.Errorf(sql.WrongObjectType, "table %q %s", desc.Name, fault)
}

// A definition is what is stored of a table besides its rows and readers.
type definition struct {
	Desc     *catalog.Table `json:"table"`
	Rejected bool           `json:"rejected,omitempty"`
	Queue    bool           `json:"queue,omitempty"`
}

func (d definition) holdsRows() bool {
	return d.Desc.Kind == catalog.Stored || d.Desc.Kind == catalog.Sink
}

// keyed reports whether the store enforces the table's key. That of a sink table is only indexed.
func (d definition) keyed() bool { return d.Desc.Kind == catalog.Stored && len(d.Desc.Key) > 0 }

// A tableState is one table. Its rows are those of the newest base, changed by the entries after it.
// Older bases and entries are there only for readers, and a scan never looks at them.
type tableState struct {
	definition
	// bases and log ascend by commit. No entry straddles the newest base.
	bases   []*base
	log     []*entry
	readers map[string]Reader
	locks   *tableLocks
	// joined counts the readers that have been added since the store was opened.
	joined int

	// The rest follows from those.

	changed   table.Seq
	watermark int64
	// layout lists the pieces that a scan reads, and totals adds them up.
	layout []placed
	totals totals
	// logCost is the cost of the entries after the newest base.
	logCost int64
}

// A placed piece knows the ordinal of its first insert. Ordinals count inserts from the start of a base.
// Packing keeps every row, so they last until the next fold.
type placed struct {
	piece *piece
	first int64
}

type totals struct {
	inserts, retractions, bytes int64
	// retractionBytes estimates how much of bytes the retractions take.
	retractionBytes float64
	// oldest is the least time by which any of the rows expires.
	oldest int64
}

func (t totals) rows() int64 { return t.inserts - t.retractions }

func newTableState(def definition, created table.Seq) *tableState {
	t := &tableState{definition: def, locks: newTableLocks()}
	t.bases = []*base{{Seq: created, Watermark: batch.NoWatermark, index: newKeyIndex()}}
	t.derive()
	return t
}

func (t *tableState) base() *base { return t.bases[len(t.bases)-1] }

// baseAt returns the newest base that is no later than seq, or nil.
func (t *tableState) baseAt(seq table.Seq) *base {
	for _, b := range slices.Backward(t.bases) {
		if b.Seq <= seq {
			return b
		}
	}
	return nil
}

// after returns the position of the first entry that has a commit later than seq.
func (t *tableState) after(seq table.Seq) int {
	return sort.Search(len(t.log), func(i int) bool { return t.log[i].Last > seq })
}

// horizon is the earliest commit from which changes may be asked for. It never moves back,
// so compaction that is under way cannot lose what a reader comes to need.
func (t *tableState) horizon() table.Seq {
	horizon := t.changed
	for _, r := range t.readers {
		horizon = min(horizon, r.Seq)
	}
	return horizon
}

func (t *tableState) progressAt(seq table.Seq) table.Progress {
	if i := t.after(seq); i < len(t.log) {
		return table.Progress{Watermark: t.log[i].watermarkAt(seq)}
	}
	return table.Progress{Watermark: t.watermark}
}

// derive works out the fields that follow from the definition, bases and log.
func (t *tableState) derive() {
	b := t.base()
	t.changed, t.watermark, t.layout, t.totals, t.logCost = b.Seq, b.Watermark, nil, totals{oldest: math.MaxInt64}, 0
	t.place(b.Pieces)
	for _, e := range t.log[t.after(b.Seq):] {
		t.account(e)
	}
}

// account brings the derived fields up to an entry at the end of the log.
func (t *tableState) account(e *entry) {
	t.changed, t.watermark = e.Last, e.watermarkAt(e.Last)
	t.logCost += e.cost()
	t.place(e.Pieces)
}

func (t *tableState) place(pieces []*piece) {
	for _, p := range pieces {
		t.layout = append(t.layout, placed{p, t.totals.inserts})
		t.totals.inserts += p.Inserts
		t.totals.retractions += p.Retractions
		t.totals.bytes += p.Bytes
		t.totals.oldest = min(t.totals.oldest, t.oldestIn(p))
		if p.Retractions > 0 {
			t.totals.retractionBytes += float64(p.Bytes) * float64(p.Retractions) / float64(p.Inserts+p.Retractions)
		}
	}
}

// rowsAt returns the spans that add up to the rows as of seq, starting from a base that is no later.
func (t *tableState) rowsAt(b *base, seq table.Seq) []span {
	return append(spansOf(b.Pieces, b.Seq), t.changesIn(b.Seq, seq)...)
}

// changesIn returns the spans of the commits in (after, upTo].
func (t *tableState) changesIn(after, upTo table.Seq) []span {
	var spans []span
	for _, e := range t.log[t.after(after):] {
		if e.First > upTo {
			break
		}
		spans = e.appendSpans(spans, after, upTo)
	}
	return spans
}

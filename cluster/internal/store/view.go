package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A View is the whole store as of one commit. It is cheap to take, never changes, and is safe for concurrent use.
// It implements table.Scanner. The caller must not modify the descriptors and records that it returns.
type View struct {
	store   *Store
	state   *state
	release func()
	// uncommitted has the changes of the view's Workspace, if any, and spilled the objects that hold them.
	uncommitted map[catalog.TableID]uncommitted
	spilled     []string
}

// A Record is a value that the store keeps for the control plane, such as a JobGraph or a checkpoint's manifest.
// It may be of any size, but all records are also held in memory.
type Record struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
	// Objects are kept for as long as some record or table names them.
	Objects []string `json:"objects,omitempty"`
}

// A Reader is the claim of a job on the history of one table.
type Reader struct {
	Name string `json:"name"`
	// Seq is the commit after which the reader needs every change.
	Seq table.Seq `json:"seq"`
	// Snapshot reports that it also needs the rows as of Seq.
	Snapshot bool `json:"snapshot,omitempty"`
}

// Stats describe the contents of a table. For a queue, Rows and Bytes count the changes that wait for a reader,
// with any that were packed together with those.
type Stats struct {
	// Changed is the last commit that changed its rows or watermark, or else the one that created it.
	Changed table.Seq
	// Rows counts the live rows. Until the next fold it falls short by retractions of rows that were dropped.
	Rows int64
	// Bytes is the size of the segments that a scan reads.
	Bytes    int64
	Progress table.Progress
}

// View returns the present state. The objects that it names stay until Release.
func (s *Store) View() *View {
	state, release := s.keeper.pin(nil)
	return &View{store: s, state: state, release: release}
}

// Release lets go of the view's objects, and may be repeated. Scans that are open go on until they are closed.
// Only Scan and Lookup may not be called afterwards.
func (v *View) Release() { v.release() }

// Seq returns the last commit that the view shows.
func (v *View) Seq() table.Seq { return v.state.Seq }

// Table returns the table of the given name, or nil.
func (v *View) Table(name string) *catalog.Table { return v.TableByID(v.state.names[name]) }

// TableByID returns a table, named or not, or nil.
func (v *View) TableByID(id catalog.TableID) *catalog.Table {
	if t := v.state.tables[id]; t != nil {
		return t.Desc
	}
	return nil
}

// Tables returns the tables that have names, in the order of those.
func (v *View) Tables() []*catalog.Table {
	var tables []*catalog.Table
	for _, name := range slices.Sorted(maps.Keys(v.state.names)) {
		tables = append(tables, v.Table(name))
	}
	return tables
}

// Stats describes a table's contents. It returns the zero value if there is no such table.
func (v *View) Stats(id catalog.TableID) Stats {
	t := v.state.tables[id]
	if t == nil {
		return Stats{}
	}
	rows := t.totals.rows()
	for _, c := range v.uncommitted[id].chunks {
		rows += c.piece.Inserts - c.piece.Retractions
	}
	rows = max(rows, 0)
	if t.Queue {
		rows = t.totals.inserts + t.totals.retractions
	}
	return Stats{Changed: t.changed, Rows: rows, Bytes: t.totals.bytes, Progress: table.Progress{Watermark: t.watermark}}
}

// Readers returns the readers of a table, in the order of their names.
func (v *View) Readers(id catalog.TableID) []Reader {
	t := v.state.tables[id]
	if t == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(t.readers), func(a, b Reader) int { return cmp.Compare(a.Name, b.Name) })
}

// Record returns the record of the given key, and whether there is one.
func (v *View) Record(key string) (Record, bool) {
	r, found := v.state.records[key]
	return r, found
}

// Records returns the records whose keys start with prefix, in the order of their keys.
func (v *View) Records(prefix string) []Record {
	var records []Record
	for _, key := range slices.Sorted(maps.Keys(v.state.records)) {
		if strings.HasPrefix(key, prefix) {
			records = append(records, v.state.records[key])
		}
	}
	return records
}

// Scan returns the rows of a stored or sink table in the order of their insertion.
// With scan.Key, it is read through its index.
func (v *View) Scan(ctx context.Context, scan table.Scan) (table.Reader, error) {
	t, err := v.state.rowTable(scan.Table.ID)
	if err == nil && t.Queue {
		err = errQueue
	}
	if err != nil {
		return nil, err
	}
	if len(scan.Key) > 0 {
		if rows, err := v.scanKey(ctx, t, scan); !errors.Is(err, errStaleView) {
			return rows, err
		}
	}
	_, release := v.store.keeper.pin(v.state)
	return v.store.scanPresent(t, v.uncommitted[t.Desc.ID].pending, scan, v.keepSpilled(release)), nil
}

// Lookup finds the rows of a stored table that have the primary keys of rows in proposed, without a scan.
// Both batches have all of the table's columns. Row i of existing has the key of row matched[i] of proposed,
// and matched ascends. The results are the caller's.
func (v *View) Lookup(ctx context.Context, id catalog.TableID, proposed *batch.Batch) (existing *batch.Batch, matched []int32, err error) {
	t, err := v.state.rowTable(id)
	if err != nil {
		return nil, nil, err
	}
	if !t.keyed() {
		return nil, nil, wrongKind(t.Desc, "has no primary key")
	}
	return v.uncommitted[id].lookup(ctx, v.store, t, proposed.Select(t.Desc.Key))
}

// Snapshot implements table.Log. It can go back to the commit for which a Reader needs a snapshot,
// and to any commit since the table last changed.
func (s *Store) Snapshot(_ context.Context, id catalog.TableID, columns []int, at table.Seq) (table.Reader, table.Progress, error) {
	state, release := s.keeper.pin(nil)
	t, err := state.history(id, at, at)
	if err == nil && t.Queue {
		err = errQueue
	}
	if err == nil && t.baseAt(at) == nil {
		err = forgotten(t, at)
	}
	if err != nil {
		release()
		return nil, table.Progress{}, err
	}
	return s.newScanner(t, t.rowsAt(t.baseAt(at), at), columns, int64(at), release), t.progressAt(at), nil
}

// Changes implements table.Log. It can go back to the Seq of the table's slowest Reader,
// and to any commit since the table last changed. upTo must have been committed.
func (s *Store) Changes(_ context.Context, id catalog.TableID, columns []int, after, upTo table.Seq) (table.Reader, table.Progress, error) {
	state, release := s.keeper.pin(nil)
	t, err := state.history(id, after, upTo)
	if err != nil {
		release()
		return nil, table.Progress{}, err
	}
	return &changeReader{cursor: s.newCursor(t.Desc, t.changesIn(after, upTo)), columns: columns, release: release}, t.progressAt(upTo), nil
}

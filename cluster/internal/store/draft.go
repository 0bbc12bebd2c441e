package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A draft is the state that one request is making, and the writes that would store it. It does no I/O.
// It copies what it changes, so a draft that fails is simply dropped.
type draft struct {
	state
	writes  []write
	changed []catalog.TableID
	// dropped tables must have lost their readers by the end of the request.
	dropped  []*tableState
	departed []string
}

func newDraft(before *state) *draft {
	d := &draft{state: *before}
	d.tables = maps.Clone(d.tables)
	return d
}

// edit puts a copy of t in the draft, and returns it.
func (d *draft) edit(t *tableState) *tableState {
	edited := *t
	d.tables[t.Desc.ID] = &edited
	return &edited
}

func (d *draft) put(key string, value any, objects []string) {
	d.writes = append(d.writes, write{key: key, value: value, objects: objects})
}

// remove deletes keys that ascend and have no other key between them.
func (d *draft) remove(keys ...string) {
	if len(keys) > 0 {
		d.writes = append(d.writes, write{deletes: keys})
	}
}

func (d *draft) putBase(id catalog.TableID, b *base) {
	d.put(seqKey(basePrefix, id, b.Seq), b, objectsOf(b.Pieces))
}

func (d *draft) putEntry(id catalog.TableID, e *entry) {
	d.put(seqKey(logPrefix, id, e.Last), e, objectsOf(e.Pieces))
}

func (d *draft) removeEntries(id catalog.TableID, entries []*entry) {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = seqKey(logPrefix, id, e.Last)
	}
	d.remove(keys...)
}

// rename moves a table's claim from one name to another. Either may be empty.
func (d *draft) rename(id catalog.TableID, from, to string) error {
	d.names = maps.Clone(d.names)
	delete(d.names, from)
	if _, taken := d.names[to]; taken {
		return sql.Errorf(sql.DuplicateTable, "relation %q already exists", to)
	}
	if to != "" {
		d.names[to] = id
	}
	return nil
}

func (d *draft) createTable(def definition) error {
	id, t := def.Desc.ID, newTableState(def, d.Seq)
	d.tables[id], d.LastTableID = t, max(d.LastTableID, id)
	d.put(tableKey(tablePrefix, id), def, nil)
	d.putBase(id, t.base())
	return d.rename(id, "", def.Desc.Name)
}

func (d *draft) alterTable(desc *catalog.Table) error {
	old, err := d.table(desc.ID)
	if err != nil {
		return err
	}
	kept := min(len(desc.Columns), len(old.Desc.Columns))
	sameRows := slices.Equal(desc.Types()[:kept], old.Desc.Types()) && slices.Equal(desc.Key, old.Desc.Key)
	if desc.Kind != old.Desc.Kind || old.holdsRows() && !sameRows {
		return sql.Unsupported("changing the kind, column types or key of a table")
	}
	t := d.edit(old)
	t.Desc = desc
	t.derive()
	d.put(tableKey(tablePrefix, desc.ID), t.definition, nil)
	return d.rename(desc.ID, old.Desc.Name, desc.Name)
}

func (d *draft) dropTable(id catalog.TableID) error {
	t, err := d.table(id)
	if err != nil {
		return err
	}
	delete(d.tables, id)
	d.dropped = append(d.dropped, t)
	d.remove(tableKey(tablePrefix, id))
	d.removeEntries(id, t.log)
	for _, b := range t.bases {
		d.remove(seqKey(basePrefix, id, b.Seq))
	}
	for name := range t.readers {
		d.remove(readerKey(id, name))
	}
	return d.rename(id, t.Desc.Name, "")
}

func (d *draft) checkDropped() error {
	for _, t := range d.dropped {
		for _, name := range slices.Sorted(maps.Keys(t.readers)) {
			if name != SubscribersReader && !slices.Contains(d.departed, name) {
				return sql.Errorf(sql.DependentObjectsStillExist, "cannot drop table %s because other objects depend on it", t.Desc.Name).
					WithDetail("It is read by %s.", name)
			}
		}
	}
	return nil
}

func (d *draft) putRecord(r Record) {
	d.records = maps.Clone(d.records)
	d.records[r.Key] = r
	d.put(recordPrefix+r.Key, r, r.Objects)
}

func (d *draft) deleteRecord(key string) {
	d.records = maps.Clone(d.records)
	delete(d.records, key)
	d.remove(recordPrefix + key)
}

func (d *draft) setReader(id catalog.TableID, r Reader) error {
	t, err := d.history(id, r.Seq, r.Seq)
	if err != nil {
		return err
	}
	t = d.editReaders(t)
	if _, known := t.readers[r.Name]; !known {
		t.joined++
	}
	r.Snapshot = r.Snapshot && !t.Queue
	t.readers[r.Name] = r
	d.put(readerKey(id, r.Name), r, nil)
	d.trim(t)
	return nil
}

func (d *draft) removeReader(name string) {
	d.departed = append(d.departed, name)
	for _, t := range d.tables {
		d.dismiss(name, t)
	}
}

// dismiss removes a reader from one table, if both are there.
func (d *draft) dismiss(name string, t *tableState) {
	if t == nil {
		return
	}
	if _, reads := t.readers[name]; reads {
		t = d.editReaders(t)
		delete(t.readers, name)
		d.remove(readerKey(t.Desc.ID, name))
		d.trim(t)
	}
}

func (d *draft) editReaders(t *tableState) *tableState {
	edited := d.edit(t)
	edited.readers = make(map[string]Reader, len(t.readers))
	maps.Copy(edited.readers, t.readers)
	return edited
}

// trim drops the bases and entries of an edited table that neither a scan nor a reader needs.
func (d *draft) trim(t *tableState) {
	if t.Queue {
		d.drain(t)
	}
	needed := []*base{t.base()}
	for _, r := range t.readers {
		if r.Snapshot {
			needed = append(needed, t.baseAt(r.Seq))
		}
	}
	t.bases = slices.DeleteFunc(slices.Clone(t.bases), func(b *base) bool {
		if slices.Contains(needed, b) {
			return false
		}
		d.remove(seqKey(basePrefix, t.Desc.ID, b.Seq))
		return true
	})
	if spent := t.after(min(t.bases[0].Seq, t.horizon())); spent > 0 {
		d.removeEntries(t.Desc.ID, t.log[:spent])
		t.log = slices.Clone(t.log[spent:])
	}
}

func (d *draft) appendChange(id catalog.TableID, c *change) error {
	t, err := d.rowTable(id)
	if err != nil {
		return err
	}
	e := &entry{First: d.Seq, Last: d.Seq, Watermark: t.watermark}
	for _, p := range c.pieces {
		if p.Inserts > 0 || p.Retractions > 0 {
			e.Pieces = append(e.Pieces, p)
		}
	}
	if t.Desc.Kind == catalog.Sink && !t.Rejected && (c.watermark > t.watermark || c.resets && c.watermark < t.watermark) {
		e.Marks = []mark{{d.Seq, c.watermark}}
	}
	if len(e.Pieces) == 0 && len(e.Marks) == 0 {
		return nil
	}
	t = d.edit(t)
	d.changed = append(d.changed, id)
	if t.base().Seq == d.Seq {
		d.backdateBase(t)
	}
	// Published states never look past their own length, so appending in place leaves them as they were.
	t.log = append(t.log, e)
	t.account(e)
	d.putEntry(id, e)
	if t.Queue {
		d.trim(t)
	} else if t.totals.rows() < 0 && !t.mayLackRetracted() {
		return unmatchedRetraction(t.Desc)
	}
	return nil
}

// backdateBase puts the empty base of a table that this commit creates before the rows that it writes.
func (d *draft) backdateBase(t *tableState) {
	earlier := *t.base()
	d.remove(seqKey(basePrefix, t.Desc.ID, earlier.Seq))
	earlier.Seq--
	t.bases = []*base{&earlier}
	d.putBase(t.Desc.ID, &earlier)
}

func unmatchedRetraction(desc *catalog.Table) error {
	return fmt.Errorf("table %q has a retraction that matches none of its rows", desc.Name)
}

// installBase makes a folded base the newest of a table. It replaces one of the same commit.
func (d *draft) installBase(t *tableState, b *base) {
	t = d.edit(t)
	if t.base().Seq == b.Seq {
		t.bases = t.bases[:len(t.bases)-1]
	}
	t.bases = append(slices.Clip(t.bases), b)
	d.putBase(t.Desc.ID, b)
	d.trim(t)
	t.derive()
}

// installEntry puts a packed entry in place of those that it was made from, unless they have all been dropped.
func (d *draft) installEntry(id catalog.TableID, e *entry) {
	t := d.tables[id]
	if t == nil {
		return
	}
	from, to := t.after(e.First-1), t.after(e.Last)
	if from == to {
		return
	}
	d.removeEntries(id, t.log[from:to])
	d.putEntry(id, e)
	t = d.edit(t)
	t.log = slices.Concat(t.log[:from], []*entry{e}, t.log[to:])
	t.derive()
}

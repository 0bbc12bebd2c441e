package store

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

var modelSeeds = flag.Uint64("seeds", 6, "how many seeds TestModel tries")

// A modelTable remembers everything, and compacts nothing.
type modelTable struct {
	desc    *catalog.Table
	commits []modelCommit
	readers map[string]Reader
}

type modelCommit struct {
	seq           table.Seq
	changes, rows []delta
	watermark     int64
}

func (m *modelTable) at(seq table.Seq) modelCommit {
	i, _ := slices.BinarySearchFunc(m.commits, seq+1, func(c modelCommit, seq table.Seq) int { return cmp.Compare(c.seq, seq) })
	return m.commits[i-1]
}

func (m *modelTable) last() modelCommit { return m.commits[len(m.commits)-1] }

func (m *modelTable) keyed() bool { return definition{Desc: m.desc}.keyed() }

// applied returns rows after changes: all the inserts, less the oldest equal row for each retraction.
func applied(rows, changes []delta) []delta {
	rows = slices.Clone(rows)
	for _, d := range changes {
		rows = append(rows, slices.Repeat([]delta{plus(d.k, d.v)}, int(max(d.weight, 0)))...)
	}
	for _, d := range changes {
		for range -d.weight {
			oldest := slices.Index(rows, plus(d.k, d.v))
			rows = slices.Delete(rows, oldest, oldest+1)
		}
	}
	return rows
}

func repeatsKey(rows []delta) bool {
	keys := map[int64]bool{}
	for _, r := range rows {
		keys[r.k] = true
	}
	return len(keys) < len(rows)
}

// A model drives a store at random, and checks all that it answers.
type model struct {
	*fixture
	random  *rand.Rand
	tables  []*modelTable
	records map[string]Record
	views   []*View
	// jobObjects counts the objects that checkpoints have written, under a prefix held until endAttempt.
	jobObjects int
	endAttempt func()
	faults     int
}

func TestModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			options := tiny()
			options.ignoredHashBits = []uint{0, 58}[seed%2]
			options.CacheBytes = []int64{1, 40 << 10, 1 << 20}[seed%3]
			options.segmentBytes <<= seed / 2 % 3
			m := &model{fixture: openFixture(t, newDisk(), options), random: rand.New(rand.NewPCG(seed, 0)), records: map[string]Record{}}
			m.endAttempt = m.Hold("job/")
			m.tables = []*modelTable{
				m.newTable("keyed", catalog.Stored, 0), m.newTable("plain", catalog.Stored), m.newTable("sink", catalog.Sink, 0),
			}
			for range 400 {
				m.step()
			}
			m.checkGarbage()
			m.checkNothingIsLeft()
		})
	}
}

func (m *model) newTable(name string, kind catalog.Kind, key ...int) *modelTable {
	desc := m.create(name, kind, key...)
	return &modelTable{desc: desc, readers: map[string]Reader{}, commits: []modelCommit{{seq: m.Seq(), watermark: batch.NoWatermark}}}
}

func (m *model) oneIn(n int) bool { return m.random.IntN(n) == 0 }

func (m *model) anyTable() *modelTable { return m.tables[m.random.IntN(len(m.tables))] }

func (m *model) between(first, last table.Seq) table.Seq {
	return first + table.Seq(m.random.Uint64N(uint64(last-first+1)))
}

func (m *model) step() {
	switch n := m.random.IntN(100); {
	case n < 50:
		m.withFaults(m.transact)
	case n < 58:
		m.moveReader()
	case n < 70:
		m.withFaults(m.compactAmidCommits)
	case n < 75:
		m.withFaults(func() { m.succeeded(m.collector.run(m.t.Context())) })
	case n < 77:
		m.restart(m.disk.crash())
	case n < 79:
		m.crashWhileCompacting()
	case n < 80:
		m.checkGarbage()
	case n < 85:
		m.views = append(m.views, m.View())
	default:
		m.checkAll()
	}
}

func (m *model) withFaults(action func()) {
	if m.oneIn(5) {
		m.disk.fault = func(string) error {
			if !m.oneIn(3) {
				return nil
			}
			m.faults++
			return syscall.ENOSPC
		}
	}
	m.faults = 0
	action()
	m.disk.fault = noFault
}

// succeeded allows only an error that a fault explains.
func (m *model) succeeded(err error) bool {
	m.t.Helper()
	if m.faults == 0 || err != nil && !strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		m.check(err)
	}
	return err == nil
}

// randomChanges retracts only what is there, in any order. They may break a primary key.
func (m *model) randomChanges(t *modelTable, checkpoint bool) (changes []delta) {
	rows, count, keys := t.last().rows, m.random.IntN(4), int64(40)
	if m.oneIn(12) {
		count, keys = 10+m.random.IntN(50), 1<<20
	}
	value := func() string { return strings.Repeat("v", []int{0, 1, 2, 300}[m.random.IntN(4)]) }
	for _, i := range m.random.Perm(len(rows))[:min(len(rows), count*m.random.IntN(3))] {
		if changes = append(changes, minus(rows[i].k, rows[i].v)); m.oneIn(3) {
			changes = append(changes, plus(rows[i].k, value()))
		}
	}
	for range count {
		d := plus(m.random.Int64N(keys), value())
		if m.oneIn(8) && (!t.keyed() || count < 4) {
			d.weight = 3
		}
		if changes = append(changes, d); m.oneIn(6) {
			changes = append(changes, delta{row: d.row, weight: -1 - m.random.Int64N(d.weight)})
		}
	}
	m.random.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	for i := range changes {
		if checkpoint && m.oneIn(3) {
			changes[i].watermark, changes[i].position = 1+m.random.Int64N(100), 1+m.random.Int64N(100)
		}
	}
	return changes
}

func (m *model) jobObject(data []byte) (string, error) {
	m.jobObjects++
	name := fmt.Sprint("job/", m.jobObjects)
	return name, m.Objects().Put(m.t.Context(), name, data)
}

func (m *model) stage(tx *Tx, t *modelTable) (next modelCommit, err error) {
	checkpoint := t.desc.Kind == catalog.Sink || m.oneIn(4)
	next = modelCommit{changes: m.randomChanges(t, checkpoint), watermark: t.last().watermark}
	next.rows = applied(t.last().rows, next.changes)
	var parts []table.Part
	for chunk := range slices.Chunk(next.changes, 1+len(next.changes)/(1+m.random.IntN(3))) {
		if !checkpoint {
			err = cmp.Or(err, tx.Write(m.t.Context(), t.desc.ID, toBatch(chunk...)))
			continue
		}
		part := m.inline(toBatch(chunk...))
		if m.oneIn(3) && err == nil {
			part.Object, err = m.jobObject(part.Inline)
			part.Inline = nil
		}
		parts = append(parts, part)
	}
	watermark := max(next.watermark, 0) + m.random.Int64N(4) - 1
	if checkpoint {
		tx.Append(t.desc.ID, parts, table.Progress{Watermark: watermark})
	}
	if t.desc.Kind == catalog.Sink {
		next.watermark = max(next.watermark, watermark)
	}
	return next, err
}

// transact commits changes to some tables and a record, and perhaps adds a reader.
func (m *model) transact() {
	tx, _, err := m.BeginExclusive(m.t.Context(), m.tables[0].desc.ID, m.tables[1].desc.ID)
	m.check(err)
	defer tx.Abort()
	staged, duplicate := map[*modelTable]modelCommit{}, false
	for _, t := range m.tables {
		if m.oneIn(3) {
			continue
		}
		if staged[t], err = m.stage(tx, t); !m.succeeded(err) {
			return
		}
		duplicate = duplicate || t.keyed() && repeatsKey(staged[t].rows)
	}
	state, err := m.jobObject([]byte("state"))
	record := Record{Key: fmt.Sprint(m.random.IntN(3)), Value: make([]byte, m.random.IntN(4000))}
	record.Objects = append(slices.Clone(m.records[record.Key].Objects), state)
	record.Objects = record.Objects[m.random.IntN(len(record.Objects)):]
	tx.PutRecord(record)
	read, reader, adds := m.anyTable(), Reader{Name: fmt.Sprint(m.random.IntN(2)), Snapshot: true}, m.oneIn(10)
	if adds {
		tx.AddReader(reader.Name, read.desc.ID)
	}
	if !m.succeeded(err) || m.oneIn(20) {
		return
	}
	reader.Seq, err = tx.Commit(m.t.Context())
	if duplicate && m.faults == 0 {
		m.wantError(err, sql.UniqueViolation, "already exists")
	} else if m.succeeded(err) {
		m.records[record.Key] = record
		for t, next := range staged {
			if next.seq = reader.Seq; len(next.changes) > 0 || next.watermark != t.last().watermark {
				t.commits = append(t.commits, next)
			}
		}
		if adds {
			read.readers[reader.Name] = reader
		}
	}
}

func (m *model) moveReader() {
	t, name := m.anyTable(), fmt.Sprint(m.random.IntN(2))
	old, reads := t.readers[name]
	if !reads {
		old.Seq = t.last().seq
	}
	if m.oneIn(4) {
		m.do(func(tx *Tx) { tx.RemoveReader(name) })
		for _, t := range m.tables {
			delete(t.readers, name)
		}
		return
	}
	t.readers[name] = Reader{Name: name, Seq: m.between(old.Seq, m.Seq())}
	m.do(func(tx *Tx) { tx.AdvanceReader(name, t.desc.ID, t.readers[name].Seq) })
}

// compactAmidCommits lets the table and its readers move on between the making of a rewrite and its commit.
func (m *model) compactAmidCommits() {
	id := m.anyTable().desc.ID
	for _, prepare := range []rewrite{m.foldIfDue, m.packIfDue, m.packIfDue, m.packIfDue}[m.random.IntN(2):] {
		_, err := m.compactor.step(m.t.Context(), id, func(ctx context.Context, t *tableState, out *scratch) (func(*draft), error) {
			install, err := prepare(ctx, t, out)
			if fault, faults := m.disk.fault, m.faults; install != nil && m.oneIn(2) {
				m.disk.fault, m.faults = noFault, 0
				m.transact()
				m.moveReader()
				m.check(m.collector.run(ctx))
				m.disk.fault, m.faults = fault, faults
			}
			return install, err
		})
		m.succeeded(err)
	}
}

func (m *model) crashWhileCompacting() {
	instants := []*disk{m.disk.crash()}
	m.disk.fault = func(string) error { instants = append(instants, m.disk.crash()); return nil }
	m.tidy(m.anyTable().desc)
	m.restart(instants[m.random.IntN(len(instants))])
}

func (m *model) restart(d *disk) {
	m.check(m.Close())
	m.fixture, m.views = openFixture(m.t, d, m.options), nil
	m.endAttempt = m.Hold("job/")
	m.checkAll()
}

func (m *model) checkAll() {
	present := m.View()
	for _, v := range append(m.views, present) {
		m.checkView(v, m.anyTable())
	}
	for _, t := range m.tables {
		m.checkView(present, t)
		if len(present.Readers(t.desc.ID)) != len(t.readers) {
			m.t.Fatalf("readers: got %v, want %v", present.Readers(t.desc.ID), t.readers)
		}
		for _, r := range present.Readers(t.desc.ID) {
			m.checkReader(t, t.readers[r.Name])
		}
		m.checkReader(t, Reader{Seq: m.between(t.last().seq, m.Seq()), Snapshot: true})
	}
	if got := present.Records(""); len(got) != len(m.records) {
		m.t.Fatalf("got %d records, want %d", len(got), len(m.records))
	}
	for key, want := range m.records {
		if got, _ := present.Record(key); !bytes.Equal(got.Value, want.Value) || !slices.Equal(got.Objects, want.Objects) {
			m.t.Fatalf("record %s: got %v, want %v", key, got, want)
		}
		for _, name := range want.Objects {
			_, err := m.Objects().Get(m.t.Context(), name)
			m.check(err)
		}
	}
	present.Release()
	if len(m.views) > 2 {
		m.views[0].Release()
		m.views = m.views[1:]
	}
}

func (m *model) checkView(v *View, t *modelTable) {
	want := t.at(v.Seq())
	got, err := scanView(v, t.desc)
	m.wantEqual("scan of "+t.desc.Name, got, err, want.rows)
	if stats := v.Stats(t.desc.ID); stats.Changed != want.seq || stats.Rows != int64(len(want.rows)) || stats.Progress.Watermark != want.watermark {
		m.t.Fatalf("%s: got %+v, want commit %d, %d rows, watermark %d", t.desc.Name, stats, want.seq, len(want.rows), want.watermark)
	}
	m.checkHints(v, t, want.rows)
	if !t.keyed() {
		return
	}
	proposed := slices.Concat(t.last().rows, series(0, 40, ""), want.rows)
	var wantFound, wantMatched, gotMatched []delta
	for _, p := range proposed {
		if i := slices.IndexFunc(want.rows, func(r delta) bool { return r.k == p.k }); i >= 0 {
			wantFound, wantMatched = append(wantFound, want.rows[i]), append(wantMatched, p)
		}
	}
	existing, matched, err := v.Lookup(m.t.Context(), t.desc.ID, toBatch(proposed...))
	m.check(err)
	for _, i := range matched {
		gotMatched = append(gotMatched, proposed[i])
	}
	m.wantEqual("rows looked up", fromBatch(existing), nil, wantFound)
	m.wantEqual("rows matched", gotMatched, nil, wantMatched)
}

// checkHints reads by key, which in the model's sink table may repeat, and by a range.
func (m *model) checkHints(v *View, t *modelTable, rows []delta) {
	within := func(rows []delta, first, last int64) []delta {
		return slices.DeleteFunc(slices.Clone(rows), func(r delta) bool { return r.k < first || r.k > last })
	}
	k := m.random.Int64N(40)
	if len(t.desc.Key) > 0 {
		byValue := func(a, b delta) int { return cmp.Compare(a.v, b.v) }
		got, err := scanView(v, t.desc, types.Value{Int: k})
		want := within(rows, k, k)
		slices.SortFunc(got, byValue)
		slices.SortFunc(want, byValue)
		m.wantEqual("scan by key", got, err, want)
	}
	last := k + m.random.Int64N(1<<m.random.IntN(21))
	got, err := drain(v.Scan(m.t.Context(), table.Scan{Table: t.desc, Columns: bothColumns, Ranges: []table.Range{{Min: k, Max: last}}}))
	m.wantEqual("scan by range", within(got, k, last), err, within(rows, k, last))
	if i := slices.IndexFunc(got, func(r delta) bool { return !slices.Contains(rows, r) }); i >= 0 {
		m.t.Fatalf("a scan by range gave %v, which is not in the table", got[i])
	}
}

func (m *model) checkReader(t *modelTable, r Reader) {
	compare := func(what string, upTo table.Seq, want []delta) func(table.Reader, table.Progress, error) {
		return func(reader table.Reader, progress table.Progress, err error) {
			got, err := drain(reader, err)
			m.wantEqual(fmt.Sprintf("%s of %s up to %d", what, t.desc.Name, upTo), got, err, want)
			if progress.Watermark != t.at(upTo).watermark {
				m.t.Fatalf("%s up to %d: watermark %d, want %d", what, upTo, progress.Watermark, t.at(upTo).watermark)
			}
		}
	}
	if r.Snapshot {
		compare("snapshot", r.Seq, positioned(t.at(r.Seq).rows, r.Seq))(m.Snapshot(m.t.Context(), t.desc.ID, bothColumns, r.Seq))
	}
	for _, after := range []table.Seq{r.Seq, m.between(r.Seq, m.Seq())} {
		upTo := m.between(after, m.Seq())
		var want []delta
		for _, c := range t.commits {
			if after < c.seq && c.seq <= upTo {
				want = append(want, positioned(c.changes, c.seq)...)
			}
		}
		compare("changes", upTo, want)(m.Changes(m.t.Context(), t.desc.ID, bothColumns, after, upTo))
	}
}

func positioned(deltas []delta, seq table.Seq) []delta {
	deltas = slices.Clone(deltas)
	for i := range deltas {
		deltas[i].position = int64(seq)
	}
	return deltas
}

// checkGarbage lets go of everything, and wants just the objects that a fresh load of the metadata names.
func (m *model) checkGarbage() {
	for _, v := range m.views {
		v.Release()
	}
	m.endAttempt()
	m.check(m.collector.run(m.t.Context()))
	m.views, m.endAttempt = nil, m.Hold("job/")
	want := slices.Compact(slices.Sorted(slices.Values(openFixture(m.t, m.disk.crash(), m.options).journal.allObjects())))
	if got := withPrefix(m.disk.objects, ""); !slices.Equal(got, want) {
		m.t.Fatalf("objects:\n got %v\nwant %v", got, want)
	}
}

func (m *model) checkNothingIsLeft() {
	m.do(func(tx *Tx) {
		for _, t := range m.tables {
			tx.DropTable(t.desc.ID)
		}
		for key := range m.records {
			tx.DeleteRecord(key)
		}
		tx.RemoveReader("0")
		tx.RemoveReader("1")
	})
	m.check(m.collector.run(m.t.Context()))
	if len(m.disk.objects) > 0 || len(m.disk.keys) > 1 {
		m.t.Fatalf("left: objects %v, keys %v", slices.Sorted(maps.Keys(m.disk.objects)), slices.Sorted(maps.Keys(m.disk.keys)))
	}
}

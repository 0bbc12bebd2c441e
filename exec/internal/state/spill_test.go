package state

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/millrace-sql/millrace/exec/rowcode"
	"github.com/millrace-sql/millrace/sql"
)

const (
	smallBudget = 1 << 20
	valueBytes  = 2000
	// manyKeys take several times smallBudget, and more than Pebble keeps in memory.
	manyKeys = 4000
)

// A pager is a store of one PagedTable, whose value for a key follows from the key and a version.
type pager struct {
	*testing.T
	store *Store
	table *PagedTable
	wakes chan struct{}
}

func newPager(t *testing.T, budget *Budget) *pager {
	p := &pager{T: t, store: &Store{}, wakes: make(chan struct{}, 1)}
	p.store.Limit(t.Context(), budget, Host{Logger: slog.New(slog.DiscardHandler), Wake: func() {
		select {
		case p.wakes <- struct{}{}:
		default:
		}
	}})
	p.table = p.store.PagedTable(1, 1)
	t.Cleanup(func() { p.must(p.store.Close()) })
	return p
}

func (p *pager) must(err error) {
	if p.Helper(); err != nil {
		p.Fatal(err)
	}
}

func (p *pager) spilled() bool { return p.table.holding.Spilled() }

func keyOfNumber(n int) (key []byte, hash uint64) {
	key = fmt.Append(nil, n)
	return key, rowcode.Hash(key)
}

func valueOfVersion(n int, version uint64) (value []byte) {
	for random := rand.NewPCG(uint64(n), version); len(value) < valueBytes; {
		value = binary.LittleEndian.AppendUint64(value, random.Uint64())
	}
	return value
}

// set deletes a key if the version is 0.
func (p *pager) set(n int, version uint64) error {
	key, hash := keyOfNumber(n)
	switch id, found := p.table.Find(key, hash); {
	case version > 0:
		id = p.table.Upsert(key, KeyGroupOf(hash))
		p.table.WordsOf(id)[0] = version
		p.table.SetValue(id, valueOfVersion(n, version))
	case found:
		p.table.Delete(id)
	}
	return p.table.Settle()
}

func (p *pager) fill(keys int) (err error) {
	for n := 0; n < keys && err == nil; n++ {
		err = p.set(n, 1)
	}
	return err
}

// check fails the test if a key is not at a version, unless the table says that it has failed.
func (p *pager) check(n int, version uint64) error {
	id, found := p.table.Find(keyOfNumber(n))
	right := found == (version > 0)
	if found && right {
		right = p.table.WordsOf(id)[0] == version && string(p.table.Value(id)) == string(valueOfVersion(n, version))
	}
	err := p.table.Settle()
	if err == nil && !right {
		p.Fatalf("key %d is not at version %d", n, version)
	}
	if bytes := p.table.holding.Bytes(); err == nil && bytes > smallBudget {
		p.Fatalf("the table takes %d bytes", bytes)
	}
	return err
}

func (p *pager) save(objects memoryObjects, chain Chain) Chain {
	p.must(p.store.Save(func(part Snapshot) (err error) {
		chain, err = chain.Extend(p.Context(), objects, fmt.Sprint(len(objects)), part)
		return err
	}))
	return chain
}

func TestSpilledStateIsSavedRestoredAndDealtInSmallParts(t *testing.T) {
	dir, objects, random := t.TempDir(), memoryObjects{}, rand.New(rand.NewPCG(1, 1))
	p, versions := newPager(t, NewBudget(smallBudget, dir)), make([]uint64, manyKeys)
	var chain Chain
	for round := range 4 {
		for range manyKeys {
			n := random.IntN(manyKeys)
			versions[n] = random.Uint64N(5)
			p.must(p.set(n, versions[n]))
		}
		if chain = p.save(objects, chain); round%2 == 0 {
			p.must(p.store.Close())
			p = newPager(t, NewBudget(smallBudget, dir))
			p.must(chain.Load(t.Context(), objects, p.store))
		}
		if !p.spilled() {
			t.Fatal("nothing has spilled")
		}
	}
	for name, data := range objects {
		if len(data) > leastPartBytes+2*valueBytes {
			t.Errorf("part %s takes %d bytes", name, len(data))
		}
	}

	dealer := Dealer{Route: func(_ int, keyGroup uint8) int { return Owner(keyGroup, 2) }, Chains: make([]Chain, 2), Objects: objects, Prefix: "dealt"}
	p.must(dealer.Deal(t.Context(), objects, chain))
	for index, dealt := range dealer.Chains {
		half := newPager(t, NewBudget(smallBudget, dir))
		half.must(dealt.Load(t.Context(), objects, half.store))
		for n, version := range versions {
			if _, hash := keyOfNumber(n); Owner(KeyGroupOf(hash), 2) != index {
				version = 0
			}
			half.must(half.check(n, version))
		}
	}
}

func TestTheLargestHolderSpillsAndReturnsOnceItFits(t *testing.T) {
	dir := t.TempDir()
	whole := NewBudget(2*smallBudget, dir)
	budget := whole.Share(2)
	idle, busy, nextSlot := newPager(t, budget), newPager(t, budget), newPager(t, whole.Share(2))
	idle.must(idle.fill(200))
	nextSlot.must(nextSlot.fill(200))
	for n := 0; len(idle.wakes) == 0; n++ {
		if busy.must(busy.set(n, 1)); n > 200 {
			t.Fatal("the idle holder was never woken")
		}
	}
	idle.must(idle.store.SettlePaged())
	nextSlot.must(nextSlot.store.SettlePaged())
	if !idle.spilled() || busy.spilled() || nextSlot.spilled() {
		t.Fatalf("spilled: idle %t, busy %t, in the next slot %t", idle.spilled(), busy.spilled(), nextSlot.spilled())
	}

	busy.must(busy.store.Close())
	for n := 1; n < 200; n++ {
		idle.must(idle.set(n, 0))
	}
	idle.save(memoryObjects{}, nil)
	idle.must(idle.store.SettlePaged())
	if left, err := os.ReadDir(dir); idle.spilled() || len(left) > 0 || err != nil {
		t.Fatalf("the state is still on disk, in %v (%v)", left, err)
	}
	idle.must(idle.check(0, 1))
	idle.must(idle.check(1, 0))
	if idle.must(idle.store.Close()); budget.room() != budget.residentLimit() {
		t.Errorf("only %d bytes are free when nothing is held", budget.room())
	}
}

func TestAFullDiskIsAnErrorAndNotAStall(t *testing.T) {
	for _, file := range []string{".sst", "journal"} {
		budget := NewBudget(smallBudget, t.TempDir())
		budget.files = errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, file) {
				return syscall.ENOSPC
			}
			return nil
		}))
		err := newPager(t, budget).fill(manyKeys)
		if err == nil || sql.AsError(err).Code != sql.DiskFull || !strings.Contains(err.Error(), budget.dir) {
			t.Errorf("with no room for %s, got %v", file, err)
		}
	}
}

func TestADamagedJournalIsNeverSaved(t *testing.T) {
	p := newPager(t, NewBudget(smallBudget, t.TempDir()))
	p.must(p.fill(manyKeys / 4))
	_, err := p.table.holding.shelf.journal.file.WriteAt([]byte("damage"), valueBytes)
	p.must(err)
	if err := p.store.Save(func(Snapshot) error { return nil }); err == nil || sql.AsError(err).Code != sql.IOError {
		t.Errorf("got %v", err)
	}
}

func TestADamagedSpillFileIsNeverReadAsData(t *testing.T) {
	dir := t.TempDir()
	p := newPager(t, NewBudget(smallBudget, dir))
	p.must(p.fill(manyKeys))
	p.must(p.table.evict())
	p.must(p.table.holding.shelf.db.Compact(t.Context(), []byte{0}, []byte{pieceTag + 1}, false))
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.sst"))
	p.must(err)
	for _, path := range paths {
		// Compaction may yet delete a file that it has replaced.
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, err = file.WriteAt([]byte(strings.Repeat("damage", 10_000)), valueBytes)
			p.must(err)
			p.must(file.Close())
		}
	}
	for n := 0; n < manyKeys && err == nil; n++ {
		err = p.check(n, 1)
	}
	if err == nil || sql.AsError(err).Code != sql.IOError || !strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

package state

import (
	"errors"

	"github.com/millrace-sql/millrace/sql"
)

// A Holding is tables that are charged together and spill together: as a rule, all those of one operator.
//
// Once it has spilled, its entries lie on disk by Partition. The operator then works in rounds: it loads some
// partitions into its empty tables, as a restore would, does its work, and evicts them.
type Holding struct {
	// Name is what an error calls the operator.
	Name string

	store    *Store
	operator int
	tables   []*Table
	// handed counts the tables that the operator has been given since Rewind.
	handed int
	// keyLen measures the part of an entry's key that decides its partition. If it is nil, nothing spills.
	keyLen func(key []byte) int
	// shelf is nil until the holding spills.
	shelf *shelf

	account account
}

// A Partition is all that an operator keeps for one of its keys, and for any others that happen to share the number.
type Partition uint32

// PartitionOf returns the partition of a key's hash. Partitions sort by key group.
func PartitionOf(hash uint64) Partition { return Partition(uint32(hash)>>8 | uint32(hash)<<24) }

// AllowSpill says that each entry's key starts with the operator's own key, which keyLen measures.
func (h *Holding) AllowSpill(keyLen func(key []byte) int) { h.keyLen = keyLen }

// Rewind lets an operator be built again over the same tables, which must be empty.
func (h *Holding) Rewind() { h.handed = 0 }

func (h *Holding) table(stride int, saved bool) *Table {
	if h.handed++; h.handed > len(h.tables) {
		h.tables = append(h.tables, NewTable(stride))
		if saved {
			h.store.track(h, h.tables[h.handed-1])
		}
	}
	return h.tables[h.handed-1]
}

// HasTables reports whether the operator has made any.
func (h *Holding) HasTables() bool { return len(h.tables) > 0 }

// Bytes returns the memory of the tables.
func (h *Holding) Bytes() (bytes int) {
	for _, t := range h.tables {
		bytes += t.bytes()
	}
	return bytes
}

// EntryBytes returns about what an entry in each of the tables would take, apart from its key and value.
func (h *Holding) EntryBytes() (bytes int) {
	for _, t := range h.tables {
		bytes += t.entryBytes()
	}
	return bytes
}

// Spilled reports whether the state lies on disk.
func (h *Holding) Spilled() bool { return h.shelf != nil }

// Pressed reports whether the budget wants the state to spill.
func (h *Holding) Pressed() bool { return h.shelf == nil && h.account.pressed.Load() }

// RoundBytes returns how much an operator that has spilled should load at once. It may hold back as much input.
func (h *Holding) RoundBytes() int {
	// Larger rounds are no faster, and would keep a barrier waiting.
	const most = 16 << 20
	return int(min(h.store.budget.workspace()/4, most))
}

// Charge tells the budget what the tables take, and what else the operator holds. It returns SQLSTATE 53200
// if that is too much and cannot spill, or else any failure of the disk.
func (h *Holding) Charge(besides int) error {
	b := h.store.budget
	if b == nil {
		return nil
	}
	bytes := int64(h.Bytes() + besides)
	movable, fixed := int64(0), int64(0)
	switch {
	case h.shelf != nil:
		if err := h.shelf.err(); err != nil {
			return err
		}
		fixed = max(0, bytes-b.workspace())
	case h.keyLen != nil:
		movable = bytes
	default:
		fixed = bytes
	}
	if b.charge(&h.account, movable, fixed) {
		return nil
	}
	return h.outOfMemory(bytes)
}

func (h *Holding) outOfMemory(bytes int64) error {
	const megabyte = 1 << 20
	held, limit := (bytes+megabyte-1)/megabyte, h.store.budget.limit/megabyte
	if h.shelf != nil {
		return sql.Errorf(sql.OutOfMemory, "out of memory: %s needs at least %d MB for a single key, and its slot has %d MB",
			h.Name, held, limit).WithHint("State spills key by key. Use a finer key, raise --memory, or lower --slots.")
	}
	return sql.Errorf(sql.OutOfMemory, "out of memory: %s holds %d MB that cannot spill, and its slot has %d MB", h.Name, held, limit).
		WithHint("State spills key by key. Give the query a key to group, join or partition by, raise --memory, or lower --slots.")
}

// Fits reports whether the state that has spilled could come back, with room to grow.
// It never does while changes on disk wait for a checkpoint.
func (h *Holding) Fits() bool {
	s, widest := h.shelf, 0
	if s.loose || s.journal.changes > 0 {
		return false
	}
	for _, t := range h.tables {
		widest = max(widest, t.entryBytes())
	}
	return 4*(s.bytes+int64(s.entries*widest)+int64(h.Bytes())) < h.store.budget.room()
}

// Return loads all the state, which Fits, and deletes it from disk.
func (h *Holding) Return() error {
	err := h.eachPartition(pageTag, func(partitions []Partition) error {
		for _, p := range partitions {
			if err := h.Load(p); err != nil {
				return err
			}
		}
		h.shelf.loaded = h.shelf.loaded[:0]
		return nil
	})
	if err != nil {
		return err
	}
	h.store.host.Logger.Info("state fits in memory again", "holder", h.Name)
	return h.closeShelf()
}

func (h *Holding) openShelf() error {
	d, err := openDisk(h.store.ctx, h.store.budget, h.store.host.Wake)
	if err != nil {
		return err
	}
	h.store.host.Logger.Info("state outgrew the memory of its slot, and moves to disk", "holder", h.Name, "bytes", h.Bytes(), "folder", d.dir)
	h.shelf = &shelf{disk: d, next: noDues, ticked: Between}
	h.store.budget.spillers.Add(1)
	return nil
}

func (h *Holding) closeShelf() error {
	s := h.shelf
	if s == nil {
		return nil
	}
	h.shelf = nil
	h.account.pressed.Store(false)
	h.store.budget.spillers.Add(-1)
	return errors.Join(s.journal.reset(), s.close())
}

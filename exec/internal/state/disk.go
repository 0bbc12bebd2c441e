package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/millrace-sql/millrace/sql"
)

// A disk is a Pebble database in a folder of its own. It is a cache of the last checkpoint and the input since,
// so it has no log, is never synced, and is deleted when it is closed. Its first failure is final.
//
// Pebble stalls a writer for as long as flushes fail, which on a full disk is for ever. So its stalls are off,
// and pace waits in their place.
type disk struct {
	db  *pebble.DB
	dir string
	// ctx ends with the subtask, or with the first failure.
	ctx  context.Context
	fail context.CancelCauseFunc

	writes *pebble.Batch
	// reader serves get, and sees nothing that was written after it was made.
	reader *pebble.Iterator

	memtable, unflushed int
	flushed             <-chan struct{}
	compacted           chan struct{}
}

const (
	leastMemtable, greatestMemtable = 2 << 20, 32 << 20
	// cacheMemtables is the size of the block cache, out of which Pebble also takes up to three memtables.
	cacheMemtables = 5
	// blockBytes is four times Pebble's default, since keys are read in order and each block costs a system call.
	blockBytes       = 16 << 10
	filterBitsPerKey = 10
	commitBytes      = 128 << 10
	// nodeBytes is about what a memtable spends on a key.
	nodeBytes = 48
	// mostSublevels is how far writing may run ahead of compaction.
	mostSublevels = 16
	noStall       = 1 << 20
)

// openDisk takes a little over half of a workspace. It calls wake after a failure in the background.
func openDisk(ctx context.Context, b *Budget, wake func()) (*disk, error) {
	d := &disk{memtable: int(min(max(b.workspace()/8, leastMemtable), greatestMemtable)), compacted: make(chan struct{}, 1)}
	err := os.MkdirAll(b.dir, 0o700)
	if err == nil {
		d.dir, err = os.MkdirTemp(b.dir, "")
	}
	if err != nil {
		return nil, diskError(b.dir, err)
	}
	d.ctx, d.fail = context.WithCancelCause(ctx)
	failed := func(err error) {
		d.fail(diskError(d.dir, err))
		wake()
	}
	options := &pebble.Options{
		FS: tableFiles{FS: vfs.NewMem(), disk: b.files, dir: d.dir}, Logger: silence{},
		FormatMajorVersion: pebble.FormatNewest, DisableWAL: true, MaxManifestFileSize: 256 << 10, MaxOpenFiles: 128,
		MemTableSize: uint64(d.memtable), CacheSize: int64(cacheMemtables * d.memtable),
		MemTableStopWritesThreshold: noStall, L0StopWritesThreshold: noStall, L0CompactionThreshold: mostSublevels / 2,
		EventListener: &pebble.EventListener{
			BackgroundError: failed,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { failed(info.Details) },
			CompactionEnd: func(pebble.CompactionInfo) {
				select {
				case d.compacted <- struct{}{}:
				default:
				}
			},
		},
	}
	// The other levels take after the first. Without filters, a new key would be sought in a block of each.
	options.Levels[0] = pebble.LevelOptions{BlockSize: blockBytes, FilterPolicy: bloom.FilterPolicy(filterBitsPerKey)}
	if d.db, err = pebble.Open("", options); err != nil {
		d.fail(nil)
		return nil, errors.Join(diskError(d.dir, err), os.RemoveAll(d.dir))
	}
	d.writes = d.db.NewBatch()
	return d, nil
}

// diskError never says that data is damaged, since a restart rebuilds all of it.
func diskError(dir string, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return sql.Errorf(sql.DiskFull, "could not spill state to %q: the disk is full", dir).
			WithHint("Free some space on that disk, or raise --memory.")
	}
	return sql.Errorf(sql.IOError, "could not use the state spilled to %q: %v", dir, err)
}

func (d *disk) check(err error) {
	if err != nil {
		d.fail(diskError(d.dir, err))
	}
}

// err returns the first failure. Once there is one, nothing that was read can be trusted.
func (d *disk) err() error { return context.Cause(d.ctx) }

func (d *disk) close() error {
	d.fail(nil)
	d.closeReader()
	return errors.Join(d.writes.Close(), d.db.Close(), os.RemoveAll(d.dir))
}

func (d *disk) closeReader() {
	if d.reader != nil {
		d.check(d.reader.Close())
		d.reader = nil
	}
}

// get returns a value, which lasts until the next call, or nil. Keys are found fastest in their order.
func (d *disk) get(key []byte) []byte {
	if d.reader == nil {
		var err error
		if d.reader, err = d.db.NewIter(&pebble.IterOptions{UseL6Filters: true}); err != nil {
			d.check(err)
			return nil
		}
	}
	// Unlike SeekGE, this does not wade through the deleted keys that follow a missing one.
	if !d.reader.SeekPrefixGE(key) {
		d.check(d.reader.Error())
		return nil
	}
	value, err := d.reader.ValueAndErr()
	d.check(err)
	return value
}

// scan lends visit the entries in [from, to) until it returns false.
func (d *disk) scan(from, to []byte, visit func(key, value []byte) bool) {
	entries, err := d.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		d.check(err)
		return
	}
	for more := entries.First(); more; more = entries.Next() {
		value, err := entries.ValueAndErr()
		if d.check(err); err != nil || !visit(entries.Key(), value) {
			break
		}
	}
	d.check(entries.Close())
}

// The writes may not be seen until commit.

func (d *disk) set(key, value []byte)       { d.wrote(d.writes.Set(key, value, nil)) }
func (d *disk) delete(key []byte)           { d.wrote(d.writes.Delete(key, nil)) }
func (d *disk) deleteRange(from, to []byte) { d.wrote(d.writes.DeleteRange(from, to, nil)) }

func (d *disk) wrote(err error) {
	if d.check(err); d.writes.Len() >= commitBytes {
		d.commit()
	}
}

func (d *disk) commit() {
	d.closeReader()
	if !d.writes.Empty() && d.err() == nil {
		d.pace(d.writes.Len() + nodeBytes*int(d.writes.Count()))
		d.check(d.writes.Commit(pebble.NoSync))
	}
	d.writes.Reset()
}

// pace makes room for a write. One memtable may be on its way to disk while another fills.
func (d *disk) pace(bytes int) {
	if d.unflushed += bytes; d.unflushed < d.memtable {
		return
	}
	if d.unflushed = bytes; d.flushed != nil {
		d.await(d.flushed)
	}
	for d.err() == nil && d.db.Metrics().Levels[0].Sublevels > mostSublevels {
		d.await(d.compacted)
	}
	var err error
	d.flushed, err = d.db.AsyncFlush()
	d.check(err)
}

func (d *disk) await(event <-chan struct{}) {
	select {
	case <-event:
	case <-d.ctx.Done():
	}
}

// tableFiles puts Pebble's tables in a folder, and its few other files in memory:
// it ends the process if it cannot write its manifest.
type tableFiles struct {
	vfs.FS
	disk vfs.FS
	dir  string
}

func (f tableFiles) locate(name string) (vfs.FS, string) {
	if filepath.Ext(name) == ".sst" {
		return f.disk, filepath.Join(f.dir, name)
	}
	return f.FS, name
}

func (f tableFiles) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	fs, name := f.locate(name)
	file, err := fs.Create(name, category)
	if err != nil {
		return nil, err
	}
	return unsynced{file}, nil
}

func (f tableFiles) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	fs, name := f.locate(name)
	return fs.Open(name, options...)
}

func (f tableFiles) Remove(name string) error {
	fs, name := f.locate(name)
	return fs.Remove(name)
}

func (f tableFiles) Stat(name string) (vfs.FileInfo, error) {
	fs, name := f.locate(name)
	return fs.Stat(name)
}

type unsynced struct{ vfs.File }

func (unsynced) Sync() error                { return nil }
func (unsynced) SyncData() error            { return nil }
func (unsynced) SyncTo(int64) (bool, error) { return true, nil }

// silence drops Pebble's log, whose errors also reach the event listener.
type silence struct{}

func (silence) Infof(string, ...any)              {}
func (silence) Errorf(string, ...any)             {}
func (silence) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

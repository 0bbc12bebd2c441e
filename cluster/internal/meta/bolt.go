package meta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/millrace-sql/millrace/sql"
)

// folderFormat is the version of a data folder's layout.
const folderFormat = "1"

var (
	// The sequence of folderBucket is the epoch.
	folderBucket = []byte("folder")
	formatKey    = []byte("format")
	keysBucket   = []byte("keys")
)

// Bolt is a Store in one bbolt file, whose lock keeps other processes out of the data folder.
type Bolt struct {
	path string
	db   *bbolt.DB
	// writing keeps other writers away until a failed commit has been examined.
	writing sync.Mutex
}

// OpenBolt opens the metadata of a data folder, creating both if need be.
func OpenBolt(dir string) (*Bolt, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the data folder: %w", err)
	}
	b := &Bolt{path: filepath.Join(dir, "meta.db")}
	err := b.guard(b.open)
	if err != nil && b.db != nil {
		err = errors.Join(err, b.db.Close())
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Bolt) open() (err error) {
	// The shortest timeout tries the lock once. Zero would wait for ever.
	b.db, err = bbolt.Open(b.path, 0o600, &bbolt.Options{Timeout: time.Nanosecond, FreelistType: bbolt.FreelistMapType})
	var system *os.PathError
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return sql.Errorf(sql.ObjectInUse, "data folder %q is in use by another millrace process", filepath.Dir(b.path)).
			WithHint("Stop that process, or choose another folder with --data-dir.")
	case errors.As(err, &system):
		return fmt.Errorf("opening the metadata: %w", err)
	case err != nil:
		return b.damaged(err)
	}
	return b.db.Update(b.prepare)
}

func (b *Bolt) prepare(tx *bbolt.Tx) error {
	info, err := os.Stat(b.path)
	if err != nil {
		return err
	}
	if info.Size() < tx.Size() {
		return b.damaged(fmt.Sprintf("it holds %d bytes, but %d were written", info.Size(), tx.Size()))
	}
	if folder := tx.Bucket(folderBucket); folder != nil {
		if found := string(folder.Get(formatKey)); found != folderFormat {
			return sql.Errorf(sql.FeatureNotSupported, "data folder %q has format version %q, but this release reads version %s",
				filepath.Dir(b.path), found, folderFormat).WithHint("Run the release of millrace that wrote it, or a later one.")
		}
		return nil
	}
	folder, err := tx.CreateBucket(folderBucket)
	if err != nil {
		return err
	}
	if _, err := tx.CreateBucket(keysBucket); err != nil {
		return b.damaged(err)
	}
	return folder.Put(formatKey, []byte(folderFormat))
}

// guard runs a use of the file. bbolt meets a damaged page with a panic, and a missing one with a memory fault.
func (b *Bolt) guard(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = b.damaged(cause)
		}
	}()
	return use()
}

func (b *Bolt) damaged(cause any) error {
	return sql.Errorf(sql.DataCorrupted, "metadata file %q is damaged: %v", b.path, cause)
}

func (b *Bolt) view(read func(*bbolt.Tx) error) error {
	return b.guard(func() error { return b.db.View(read) })
}

// update tells a commit that left no trace from one whose last sync failed, which bbolt goes on to show as done.
func (b *Bolt) update(write func(*bbolt.Tx) error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	written := 0
	err := b.guard(func() error {
		return b.db.Update(func(tx *bbolt.Tx) error {
			if err := write(tx); err != nil {
				return err
			}
			written = tx.ID()
			return nil
		})
	})
	if err == nil || written == 0 {
		return err
	}
	visible := written
	if b.view(func(tx *bbolt.Tx) error { visible = tx.ID(); return nil }) != nil || visible >= written {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	return err
}

// Lead implements Store.
func (b *Bolt) Lead(context.Context) (Epoch, error) {
	var epoch uint64
	err := b.update(func(tx *bbolt.Tx) (err error) {
		epoch, err = tx.Bucket(folderBucket).NextSequence()
		return err
	})
	return Epoch(epoch), err
}

// SkipEpochs implements Store.
func (b *Bolt) SkipEpochs(_ context.Context, floor Epoch) error {
	return b.update(func(tx *bbolt.Tx) error {
		folder := tx.Bucket(folderBucket)
		return folder.SetSequence(max(folder.Sequence(), uint64(floor)))
	})
}

// Get implements Store.
func (b *Bolt) Get(_ context.Context, key string) (value []byte, found bool, err error) {
	err = b.view(func(tx *bbolt.Tx) error {
		value = bytes.Clone(tx.Bucket(keysBucket).Get([]byte(key)))
		return nil
	})
	return value, value != nil, err
}

// List implements Store.
func (b *Bolt) List(_ context.Context, prefix string) (pairs []Pair, err error) {
	err = b.view(func(tx *bbolt.Tx) error {
		cursor, start := tx.Bucket(keysBucket).Cursor(), []byte(prefix)
		for key, value := cursor.Seek(start); key != nil && bytes.HasPrefix(key, start); key, value = cursor.Next() {
			pairs = append(pairs, Pair{string(key), bytes.Clone(value)})
		}
		return nil
	})
	return pairs, err
}

// Commit implements Store.
func (b *Bolt) Commit(_ context.Context, epoch Epoch, ops []Op) error {
	run := b.update
	if len(ops) == 0 {
		run = b.view
	}
	return run(func(tx *bbolt.Tx) error {
		if Epoch(tx.Bucket(folderBucket).Sequence()) != epoch {
			return ErrDeposed
		}
		keys := tx.Bucket(keysBucket)
		for _, op := range ops {
			if err := apply(keys, op); err != nil {
				return fmt.Errorf("key %q: %w", op.Key, err)
			}
		}
		return nil
	})
}

func apply(keys *bbolt.Bucket, op Op) error {
	if op.End == "" {
		return keys.Put([]byte(op.Key), op.Value)
	}
	// A cursor skips keys if they are deleted under it.
	var doomed [][]byte
	cursor := keys.Cursor()
	for key, _ := cursor.Seek([]byte(op.Key)); key != nil && string(key) < op.End; key, _ = cursor.Next() {
		doomed = append(doomed, key)
	}
	for _, key := range doomed {
		if err := keys.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// Close implements Store.
func (b *Bolt) Close() error { return b.db.Close() }

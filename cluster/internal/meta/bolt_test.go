package meta

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/millrace-sql/millrace/sql"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lead(t *testing.T, dir string) (*Bolt, Epoch) {
	t.Helper()
	b, err := OpenBolt(dir)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	epoch, err := b.Lead(t.Context())
	check(t, err)
	return b, epoch
}

func wantRefusal(t *testing.T, dir string, code sql.Code, text string) {
	t.Helper()
	_, err := OpenBolt(dir)
	if err == nil || sql.AsError(err).Code != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

func TestBoltIsAStore(t *testing.T) {
	testStore(t, func(t *testing.T) func() Store {
		dir := t.TempDir()
		return func() Store {
			b, err := OpenBolt(dir)
			check(t, err)
			t.Cleanup(func() { check(t, b.Close()) })
			return b
		}
	})
}

func TestCommitsWorkAfterTheFileCouldNotGrow(t *testing.T) {
	b, epoch := lead(t, t.TempDir())
	large := []Op{Put("large", make([]byte, 1<<20))}
	b.db.MaxSize = 1 << 19
	if err := b.Commit(t.Context(), epoch, large); err == nil || errors.Is(err, ErrUncertain) {
		t.Fatalf("got %v, want a plain failure", err)
	}
	b.db.MaxSize = 0
	check(t, b.Commit(t.Context(), epoch, large))
}

func TestFolderInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	lead(t, dir)
	wantRefusal(t, dir, sql.ObjectInUse, "in use by another millrace process")
}

func TestOtherFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	b, _ := lead(t, dir)
	check(t, b.update(func(tx *bbolt.Tx) error { return tx.Bucket(folderBucket).Put(formatKey, []byte("2")) }))
	check(t, b.Close())
	wantRefusal(t, dir, sql.FeatureNotSupported, `format version "2"`)
}

func TestDamagedFileIsNamed(t *testing.T) {
	b, epoch := lead(t, t.TempDir())
	check(t, b.Commit(t.Context(), epoch, []Op{Put("large", make([]byte, 1<<20))}))
	whole, err := os.ReadFile(b.path)
	check(t, err)
	headers := 2 * os.Getpagesize()
	garbled := append(bytes.Clone(whole[:headers]), bytes.Repeat([]byte{0x55}, len(whole)-headers)...)
	for _, damaged := range [][]byte{whole[:100], whole[:headers], whole[:1<<19], garbled} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, "meta.db"), damaged, 0o600))
		wantRefusal(t, dir, sql.DataCorrupted, "meta.db")
	}
}

package meta

import (
	"bytes"
	"errors"
	"fmt"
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

func TestCommitsAreAtomicOrderedAndFenced(t *testing.T) {
	ctx, dir, v := t.Context(), t.TempDir(), []byte("v")
	b, old := lead(t, dir)
	check(t, b.Commit(ctx, old, []Op{
		Put("a/1", v), Put("a/2", v), Put("a/3", v), Put("a/30", v), Put("b", v), Delete("a/1", "a/3"), Put("a/2", []byte("again")),
	}))
	if err := b.Commit(ctx, old, []Op{Put("a/4", v), Put("", v)}); err == nil || errors.Is(err, ErrUncertain) {
		t.Errorf("an empty key gave %v", err)
	}
	check(t, b.Close())

	b, epoch := lead(t, dir)
	for _, ops := range [][]Op{nil, {Put("a/5", v)}} {
		if err := b.Commit(ctx, old, ops); !errors.Is(err, ErrDeposed) {
			t.Errorf("an old epoch gave %v", err)
		}
	}
	check(t, b.Commit(ctx, epoch, nil))
	pairs, err := b.List(ctx, "a/")
	if got := fmt.Sprintf("%s", pairs); err != nil || got != "[{a/2 again} {a/30 v}]" {
		t.Errorf("got %s, %v", got, err)
	}
	for key, want := range map[string]bool{"b": true, "a/1": false} {
		if _, found, err := b.Get(ctx, key); err != nil || found != want {
			t.Errorf("%s: found is %v, %v", key, found, err)
		}
	}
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

package ownership

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fresh(t *testing.T) Pair {
	metadata, err := meta.OpenBolt(t.TempDir())
	check(t, err)
	t.Cleanup(func() { check(t, metadata.Close()) })
	p := Pair{Metadata: metadata, Location: t.TempDir() + `/a "b", c`}
	p.Objects, err = objects.Open(t.Context(), p.Location)
	check(t, err)
	return p
}

// claim also checks that the store sees nothing of a claim.
func claim(t *testing.T, p Pair) {
	t.Helper()
	check(t, p.Check(t.Context()))
	metadata, objectStore, err := p.Claim(t.Context())
	check(t, err)
	pairs, metaErr := metadata.List(t.Context(), "")
	names, objectsErr := objectStore.List(t.Context(), "")
	marks, marksErr := p.Objects.List(t.Context(), "")
	if err := errors.Join(metaErr, objectsErr, marksErr); err != nil || len(pairs)+len(names) > 0 || len(marks) != 1 {
		t.Fatalf("visible: %q and %q; marks: %q; %v", pairs, names, marks, err)
	}
}

func put(t *testing.T, p Pair, key string, value []byte) {
	epoch, err := p.Metadata.Lead(t.Context())
	check(t, errors.Join(err, p.Metadata.Commit(t.Context(), epoch, []meta.Op{meta.Put(key, value)})))
}

// wantRefusal tries twice, since a supervisor will.
func wantRefusal(t *testing.T, p Pair, text string) {
	t.Helper()
	for range 2 {
		_, _, claimErr := p.Claim(t.Context())
		for _, err := range []error{claimErr, p.Check(t.Context())} {
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Fatalf("got %v, want %q", err, text)
			}
		}
	}
}

func TestWrongPairsAreRefused(t *testing.T) {
	a, b, unused := fresh(t), fresh(t), fresh(t)
	claim(t, a)
	claim(t, b)
	wantRefusal(t, Pair{unused.Metadata, a.Objects, "A"}, "the objects at A belong to other metadata")
	wantRefusal(t, Pair{b.Metadata, a.Objects, "A"}, "the objects at A belong to other metadata")
	wantRefusal(t, Pair{a.Metadata, unused.Objects, "U"}, "are not at U; they were last at "+a.Location)
	if err := CheckUnpaired(t.Context(), a.Metadata); err == nil || !strings.Contains(err.Error(), a.Location) {
		t.Errorf("without its objects: got %v", err)
	}
	check(t, CheckUnpaired(t.Context(), unused.Metadata))
	claim(t, Pair{a.Metadata, a.Objects, "another way to the same place"})
	claim(t, unused)
}

func TestDataWithoutAnOwnerIsNotClaimed(t *testing.T) {
	a, b := fresh(t), fresh(t)
	put(t, a, "head", []byte("x"))
	wantRefusal(t, a, "written without --store")
	check(t, b.Objects.Put(t.Context(), "savepoint", nil))
	wantRefusal(t, b, "already holds objects")
}

func TestOldOrDamagedRecordIsRefused(t *testing.T) {
	p := fresh(t)
	claim(t, p)
	old, _, err := p.Metadata.Get(t.Context(), recordKey)
	check(t, err)
	claim(t, p)
	for stored, want := range map[string]string{
		string(old): "an old copy",
		strings.Replace(string(old), "starts 1", "starts 2", 1):   "damaged",
		strings.Replace(string(old), "version 1", "version 2", 1): "format version 2",
	} {
		put(t, p, recordKey, []byte(stored))
		wantRefusal(t, p, want)
	}
}

// hooked runs a function before each Put.
type hooked struct {
	objects.Store
	before func() error
}

func (h hooked) Put(ctx context.Context, name string, data []byte) error {
	if err := h.before(); err != nil {
		return err
	}
	return h.Store.Put(ctx, name, data)
}

func TestInterruptedClaimCanBeRepeated(t *testing.T) {
	for puts := range 2 {
		p, failure := fresh(t), errors.New("unreachable")
		failing := hooked{p.Objects, func() error {
			if puts--; puts < 0 {
				return failure
			}
			return nil
		}}
		if _, _, err := (Pair{p.Metadata, failing, ""}).Claim(t.Context()); !errors.Is(err, failure) {
			t.Fatalf("got %v", err)
		}
		claim(t, p)
	}
}

func TestOnlyOneOfTwoFirstClaimsWins(t *testing.T) {
	winner := fresh(t)
	loser := Pair{fresh(t).Metadata, hooked{winner.Objects, func() error { claim(t, winner); return nil }}, ""}
	wantRefusal(t, loser, "belong to other metadata")
	claim(t, winner)
}

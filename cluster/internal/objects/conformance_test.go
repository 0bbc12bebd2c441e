package objects

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/sql"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, location string) Store {
	t.Helper()
	s, err := Open(t.Context(), location)
	check(t, err)
	return s
}

func wantNames(t *testing.T, s Store, prefix string, want ...string) {
	t.Helper()
	if got, err := s.List(t.Context(), prefix); err != nil || !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("under %q: got %q, %v, want %q", prefix, got, err, want)
	}
}

func wantError(t *testing.T, err error, code sql.Code, text string) {
	t.Helper()
	if err == nil || sql.AsError(err).Code != code || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}

// testStore holds the Store at an empty location to its contract.
func testStore(t *testing.T, location string) {
	ctx, s := t.Context(), open(t, location+"/a")
	for _, neighbour := range []string{"", "/a/inner", "/ab"} {
		check(t, open(t, location+neighbour).Put(ctx, "a/neighbour", nil))
	}
	wantNames(t, s, "")
	names := []string{"../up", "a", "a,b", "a/%2F c+d", "a/b", "a/b.tmp", "empty", "large"}
	content := func(name string) []byte {
		if repeat, special := map[string]int{"empty": 0, "large": 1 << 20}[name]; special {
			return bytes.Repeat([]byte(name), repeat)
		}
		return []byte(name)
	}
	for _, name := range names {
		check(t, s.Put(ctx, name, content(name)))
	}
	s = open(t, location+"/a/")
	wantNames(t, s, "", names...)
	wantNames(t, s, "a/", names[3:6]...)
	wantNames(t, s, "a.o")
	for _, name := range names {
		data, err := s.Get(ctx, name)
		if err = errors.Join(err, s.Delete(ctx, name), s.Delete(ctx, name)); err != nil || !bytes.Equal(data, content(name)) {
			t.Errorf("%s: got %d bytes, %v", name, len(data), err)
		}
		_, err = s.Get(ctx, name)
		wantError(t, err, sql.UndefinedFile, fileName(name))
	}
	canceled, cancel := context.WithCancel(ctx)
	cancel()
	if err := s.Put(canceled, "late", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled Put gave %v", err)
	}
	wantNames(t, s, "")
	wantNames(t, open(t, location), "", "a/neighbour")
}

func TestBadLocationsAreRefused(t *testing.T) {
	for location, want := range map[string]string{
		"":                            "empty",
		"file://host/dir":             "absolute path",
		"s3://":                       "bucket name",
		"s3://me:hush@bucket/x":       "bucket name",
		"s3://bucket?secret_key=hush": `unknown setting "secret_key"`,
		"s3://bucket?role=maybe":      "neither true nor false for role",
		"s3://bucket?endpoint=%zz":    "malformed",
	} {
		_, err := Open(t.Context(), location)
		wantError(t, err, sql.InvalidParameterValue, want)
	}
	_, err := Open(t.Context(), "gs://bucket")
	wantError(t, err, sql.FeatureNotSupported, "gs://")
}

package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/millrace-sql/millrace/server"
)

// checkOutage makes a write and a checkpoint meet storage that takes no large object, and wants all to go on afterwards.
func checkOutage(c *client, code, cause string, begin, end func()) {
	c.run(`CREATE TABLE t (n int); CREATE TABLE digests (d text);
		CREATE STREAMING QUERY q AS SELECT DISTINCT md5(i::text) FROM t, generate_series(1, n) AS i; FLUSH`)
	const load = `INSERT INTO digests SELECT md5(n::text) FROM generate_series(1, 30000) AS n`
	begin()
	if fault := c.refuse(load, code); !strings.Contains(fault.Message, cause) {
		c.t.Errorf("the write failed with %q, want %q", fault.Message, cause)
	}
	c.run(`INSERT INTO t VALUES (30000)`)
	if fault := c.refuse(`FLUSH`, code); !strings.Contains(fault.Message+fault.Detail, cause) {
		c.t.Errorf("FLUSH failed with %q and %q, want %q", fault.Message, fault.Detail, cause)
	}
	c.expect(`SELECT strpos(error, '`+cause+`') > 0 FROM millrace.queries`, "t")
	c.expect(`SELECT (SELECT count(*) FROM digests), count(*) FROM q`, "0|0")
	end()
	c.run(load)
	c.await(`SELECT (SELECT count(*) FROM digests), count(*) FROM q`, "30000|30000")
	c.await(`SELECT state, error FROM millrace.queries`, "RUNNING|NULL")
}

func TestWorkGoesOnAfterFailedUploads(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	backend := s3mem.New()
	if err := backend.CreateBucket("data"); err != nil {
		t.Fatal(err)
	}
	var broken atomic.Bool
	fake := gofakes3.New(backend).Server()
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut && broken.Load() {
			http.Error(w, "<Error><Code>BadDigest</Code><Message>the upload was garbled</Message></Error>", http.StatusBadRequest)
		} else {
			fake.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s3.Close)
	c := connect(t, startServer(t, server.Config{Store: "s3://data/?path_style=true&region=us-east-1&endpoint=" + s3.URL}))
	checkOutage(c, "58030", "the upload was garbled", func() { broken.Store(true) }, func() { broken.Store(false) })
}

func rewriteFile(t *testing.T, path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, change(data), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func flipMiddleBit(data []byte) []byte {
	data[len(data)/2] ^= 1
	return data
}

func TestDamageIsNamedAndNeverRead(t *testing.T) {
	t.Parallel()
	sound := t.TempDir()
	running := startServer(t, server.Config{DataDir: sound, Parallelism: 1})
	c := connect(t, running)
	c.run(`CREATE TABLE loaded (d text); INSERT INTO loaded SELECT md5(n::text) FROM generate_series(1, 1000) AS n;
		CREATE STREAMING QUERY q AS SELECT DISTINCT d FROM loaded; FLUSH; ALTER STREAMING QUERY q PAUSE;
		CREATE TABLE packed (d text)`)
	objects := func(dir, pattern string) []string {
		files, _ := filepath.Glob(filepath.Join(dir, "objects", pattern))
		return files
	}
	// A table has one compaction at a time, so the second pack shows that the first has been committed.
	for packs := map[string]bool{}; len(packs) < 2; {
		c.run(`INSERT INTO packed VALUES (repeat('x', 15000))`)
		for _, file := range objects(sound, "store,table-4,*") {
			packs[file] = true
		}
	}
	c.run(`CREATE TABLE small (d text); INSERT INTO small VALUES ('a')`)
	if err := running.Close(); err != nil {
		t.Fatal(err)
	}
	copyOfSound := func(t *testing.T) string {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(sound)); err != nil {
			t.Fatal(err)
		}
		return dir
	}

	for _, damage := range []struct{ what, files, reading string }{
		{"a loaded segment", "store,table-1,*", `SELECT max(d) FROM loaded`},
		{"a pack", "store,table-4,*", `SELECT max(d) FROM packed`},
		{"a query's rows", "jobs,*.seg.obj", `SELECT max(d) FROM q`},
		{"a query's state", "jobs,*.state.obj", `ALTER STREAMING QUERY q RESUME; INSERT INTO loaded VALUES ('new'); FLUSH`},
	} {
		t.Run(damage.what, func(t *testing.T) {
			dir := copyOfSound(t)
			files := objects(dir, damage.files)
			for _, file := range files {
				rewriteFile(t, file, flipMiddleBit)
			}
			c := connect(t, startServer(t, server.Config{DataDir: dir}))
			fault := c.refuse(damage.reading, "XX001")
			text := fault.Message + fault.Detail
			named := slices.IndexFunc(files, func(file string) bool {
				return strings.Contains(text, strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), ".obj"), ",", "/"))
			})
			if named < 0 || !strings.Contains(text, "checksum") {
				t.Errorf("got %q, want the checksum of one of %q", text, files)
			}
			c.expect(`SELECT * FROM small`, "a")
		})
	}
	t.Run("the metadata", func(t *testing.T) {
		dir := copyOfSound(t)
		rewriteFile(t, filepath.Join(dir, "meta.db"), func(data []byte) []byte {
			return bytes.ReplaceAll(data, []byte(`"name":"small"`), []byte(`"name":"smell"`))
		})
		started, err := server.Start(onFreePorts(t, server.Config{DataDir: dir}))
		if err == nil {
			started.Close()
		}
		if text := fmt.Sprint(err); !strings.Contains(text, `metadata key "table/`) || !strings.Contains(text, "checksum") {
			t.Errorf("got %v, want the key that is damaged", err)
		}
	})
}

//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/child"
)

// The processes are real ones, since a file root binds a whole process.
func TestTheFileRootConfinesSQLOnEveryProcess(t *testing.T) {
	top := t.TempDir()
	root, outside := filepath.Join(top, "root"), filepath.Join(top, "outside")
	const secret = "a secret of sixteen bytes"
	for path, content := range map[string]string{"root/in/a.csv": "n\n1\n", "outside/a.csv": "n\n2\n", "root/secret": secret + "\n"} {
		path = filepath.Join(top, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("MILLRACE_CLUSTER_SECRET_FILE", filepath.Join(root, "secret"))
	f := startFleet(t, filepath.Join(root, "data"), "--file-root", root)
	f.must(os.Symlink(outside, filepath.Join(root, "link")))
	f.addWorkers("a", "b")
	refuse := func(statement string) {
		t.Helper()
		_, err := f.conn.Exec(t.Context(), statement).ReadAll()
		if fault, ok := errors.AsType[*pgconn.PgError](err); !ok || fault.Code != "42501" {
			t.Errorf("%s\ngave %v, want SQLSTATE 42501", statement, err)
		}
	}
	file := func(name, path, more string) string {
		return fmt.Sprintf(`CREATE TABLE %s (n int) WITH (connector = 'file', format = 'csv', path = '%s'%s);`, name, path, more)
	}

	const count = ` AS SELECT n, count(*) FROM t GROUP BY n;`
	f.expect(file("t", "in", "")+file("copies", "out/", "")+`CREATE STREAMING QUERY c INTO copies AS SELECT n FROM t; FLUSH; DROP STREAMING QUERY c;
		CREATE STREAMING QUERY q WITH (parallelism = 2)`+count+`FLUSH; SELECT * FROM q, copies`, "1 1 1")
	for _, to := range []string{"", "TO 'saved'"} {
		f.expect(`CREATE STREAMING QUERY r WITH (from_savepoint = '`+f.run(`ALTER STREAMING QUERY q SAVEPOINT `+to)+`')`+count+`SELECT * FROM r`, "1 1")
		f.run(`DROP STREAMING QUERY r`)
	}
	if backup := f.run(`BACKUP TO 'backups'`); !strings.HasPrefix(backup, filepath.Join(root, "backups")) {
		t.Errorf("the backup went to %s", backup)
	}

	for _, path := range []string{outside, "file://" + outside, "../outside", "link", "link/new", "data", "secret"} {
		refuse(file("u", path, ""))
		refuse(file("u", path+"/*.csv", ""))
		refuse(`BACKUP TO '` + path + `'`)
		refuse(`ALTER STREAMING QUERY q SAVEPOINT TO '` + path + `'`)
		refuse(`CREATE STREAMING QUERY r WITH (from_savepoint = '` + path + `')` + count)
	}
	// Each of these is refused before it would connect.
	const nowhere = "127.0.0.1:1"
	for _, options := range []string{
		`'postgres', url = 'postgres://` + nowhere + `', password_file = 'link/a.csv'`,
		`'postgres', url = 'postgres://` + nowhere + `', password_env = 'HOME'`,
		`'postgres', url = 'postgres://` + nowhere + `', sslrootcert = 'link/a.csv'`,
		`'kafka', topic = 't', format = 'json', brokers = '` + nowhere + `', tls = true, tls_ca_file = 'link/a.csv'`,
		`'kafka', topic = 't', format = 'json', brokers = '` + nowhere + `', tls = true, tls_cert_file = 'link/a.csv'`,
		`'file', path = 's3://bucket/a.csv', endpoint = 'http://` + nowhere + `', access_key = 'a', secret_key_env = 'MILLRACE_CLUSTER_SECRET_FILE'`,
	} {
		refuse(`CREATE TABLE u (n int) WITH (connector = ` + options + `)`)
	}

	// Only a worker, which was given no root of its own, meets a link that appears in a followed folder.
	f.run(`DROP STREAMING QUERY q;` + file("followed", "in", ", follow = true") + `CREATE STREAMING QUERY w AS SELECT n FROM followed; FLUSH`)
	f.must(os.Symlink(filepath.Join(outside, "a.csv"), filepath.Join(root, "in", "b.csv")))
	f.await(`SELECT count(*) FROM millrace.queries WHERE error LIKE '%permission denied%b.csv%'`, "1")
	f.expect(`SELECT n FROM w`, "1")
	refuse(`SELECT * FROM t`)

	if children, err := os.ReadDir(outside); len(children) != 1 {
		t.Errorf("outside there is now %v, %v", children, err)
	}
	for _, process := range []*child.Server{f.jobManager, f.workers["a"]} {
		if log := process.Kill().Log; strings.Contains(log, secret) {
			t.Errorf("the secret is in the log:\n%s", log)
		}
	}
}

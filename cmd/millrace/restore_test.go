//go:build integration && unix

package main

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func TestABackupAndASavepointTravelThroughS3(t *testing.T) {
	services := newHAServices(t)
	for _, setting := range s3Environment(services.s3) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	const query = `SELECT count(DISTINCT md5(n::text)) FROM t`
	const table = `CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 3000);`
	archives := "s3://" + services.name + "/archives"
	v := newVictim(t)
	savepoint := v.rows(table+`CREATE STREAMING QUERY q AS %s; FLUSH; BACKUP TO '%s'; ALTER STREAMING QUERY q SAVEPOINT TO '%[2]s'`, query, archives)[0]

	storage := []string{"--data-dir", t.TempDir(), "--etcd", services.etcd + "/" + services.name, "--store", services.store()}
	wantOutput(t, "RESUME.\n", append([]string{"restore", archives}, storage...)...)
	wantFailure(t, "not empty", append([]string{"restore", archives}, storage...)...)
	script := fmt.Sprintf(`ALTER STREAMING QUERY q RESUME; INSERT INTO t VALUES (0), (1);
		CREATE STREAMING QUERY r WITH (from_savepoint = '%s', parallelism = 3) AS %s;
		ALTER STREAMING QUERY r SAVEPOINT; SELECT q.count AS q, r.count AS r FROM q, r`, savepoint, query)
	wantOutput(t, "3001 | 3001\n(1 row)\n", runArgs(t, script, storage...)...)
}

func TestCopiesOfAQueryNeitherLoseNorHideOutput(t *testing.T) {
	url := serviceAt(t, "MILLRACE_TEST_POSTGRES")
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	outside, schema := &victim{t: t, conn: conn}, "copies_"+strings.ToLower(rand.Text())
	outside.rows(`CREATE SCHEMA %s; SET search_path = %[1]s; CREATE TABLE sent (n int)`, schema)
	defer outside.rows(`DROP SCHEMA %s CASCADE`, schema)
	restored := func(backup string) *victim {
		v := &victim{t: t, dir: t.TempDir()}
		wantOutput(t, "RESUME.\n", "restore", backup, "--data-dir", v.dir)
		v.start()
		t.Cleanup(func() { v.server.Kill() })
		return v
	}

	original := newVictim(t)
	backup := original.rows(`CREATE TABLE t (n int, ts timestamp, WATERMARK FOR ts AS ts);
		CREATE TABLE sent (n int) WITH (connector = 'postgres', url = '%s', schema = '%s');
		CREATE STREAMING QUERY q INTO sent AS SELECT n FROM t; INSERT INTO t VALUES (1); FLUSH; BACKUP TO '%s'`, url, schema, t.TempDir())[0]
	original.kill()

	// Nothing has been written since the backup, so the first copy goes on exactly.
	first := restored(backup)
	first.rows(`INSERT INTO t VALUES (2); ALTER STREAMING QUERY q RESUME; FLUSH`)
	outside.expect(`SELECT n FROM sent`, []string{"1", "2"})

	// The second has more commits than the first, which must not pass for having seen its rows.
	second := restored(backup)
	second.rows(`%s`, strings.Repeat(`CREATE TABLE u (n int); DROP TABLE u;`, 10)+`INSERT INTO t VALUES (3)`)
	if err := second.conn.Exec(t.Context(), `ALTER STREAMING QUERY q RESUME`).Close(); err == nil || !strings.Contains(err.Error(), "cannot go on exactly") {
		t.Fatalf("RESUME gave %v", err)
	}
	const takeUp = `DROP STREAMING QUERY q; CREATE STREAMING QUERY q INTO sent WITH (from_savepoint = '%s') AS SELECT n FROM t; FLUSH`
	second.rows(takeUp, second.rows(`ALTER STREAMING QUERY q SAVEPOINT`)[0])
	outside.expect(`SELECT n FROM sent`, []string{"1", "2", "3"})

	// A row that could not be delivered travels in the savepoint.
	outside.rows(`ALTER TABLE sent ADD CONSTRAINT small CHECK (n < 4)`)
	if err := second.conn.Exec(t.Context(), `INSERT INTO t VALUES (4); FLUSH`).Close(); err == nil {
		t.Fatal("the row was delivered")
	}
	savepoint := second.rows(`ALTER STREAMING QUERY q SAVEPOINT`)[0]
	outside.rows(`ALTER TABLE sent DROP CONSTRAINT small`)
	second.rows(takeUp, savepoint)
	outside.expect(`SELECT n FROM sent`, []string{"1", "2", "3", "4"})
}

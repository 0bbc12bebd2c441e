package server_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

var rootLogin = server.Login{User: "root", Password: server.Secret{Text: "hunter2"}}

// selfSigned returns a certificate for 127.0.0.1 that is its own authority.
func selfSigned(t *testing.T) server.KeyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = rand.Text()
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	pair := server.KeyPair{Cert: filepath.Join(t.TempDir(), "cert.pem"), Key: filepath.Join(t.TempDir(), "key.pem")}
	if err := errors.Join(certificateErr, keyErr,
		os.WriteFile(pair.Cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(pair.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return pair
}

// tryLogin takes "USER:PASSWORD", and the settings of a URL.
func tryLogin(t *testing.T, running *server.Server, login, settings string) (*client, error) {
	conn, err := pgx.Connect(t.Context(), "postgres://"+login+"@"+running.Addr()+"/shop?"+settings)
	if err == nil {
		t.Cleanup(func() { conn.PgConn().Conn().Close() })
	}
	return &client{Conn: conn, t: t}, err
}

func logIn(t *testing.T, running *server.Server, login string) *client {
	t.Helper()
	c, err := tryLogin(t, running, login, "")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func refuseLogin(t *testing.T, running *server.Server, login, code string) {
	t.Helper()
	_, err := tryLogin(t, running, login, "")
	withCode(t, err, code)
}

func TestTheFirstPasswordClosesAnOpenServer(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{})
	c := connect(t, running)
	c.refuse(`CREATE USER bo PASSWORD 'b'`, "55000")
	c.run(`CREATE USER root SUPERUSER PASSWORD 'hunter2'; CREATE USER bo PASSWORD 'pâté'; CREATE USER cy; CREATE ROLE di PASSWORD 'd'`)
	for _, login := range []string{"ada", "ada:hunter2", "root", "root:wrong", "cy", "cy:x", "di:d"} {
		refuseLogin(t, running, login, "28P01")
	}
	root, bo := logIn(t, running, "root:hunter2"), logIn(t, running, "bo:p%C3%A2t%C3%A9")
	root.refuse(`ALTER USER root NOSUPERUSER`, "55000")
	root.refuse(`DROP USER root`, "55006")
	root.refuse(`CREATE USER bo`, "42710")
	for _, mistake := range []string{`ALTER USER bo PASSWORD hunter3`, `ALTER USER bo PASSWORD 'hunter3`, `ALTER USER bo 'hunter3'`} {
		if fault := root.refuse(mistake, "42601"); strings.Contains(fault.Message, "hunter3") {
			t.Errorf("the password is shown in %q", fault.Message)
		}
	}

	bo.expect(`SHOW is_superuser`, "off")
	bo.run(`CREATE TABLE t (n int); ALTER USER bo PASSWORD 'new'`)
	for _, statement := range []string{`ALTER USER bo SUPERUSER`, `ALTER USER root PASSWORD 'x'`, `CREATE USER ed`, `BACKUP TO '` + t.TempDir() + `'`} {
		bo.refuse(statement, "42501")
	}
	logIn(t, running, "bo:new")
	root.run(`DROP USER bo; CREATE USER bo SUPERUSER`)
	bo.refuse(`SELECT 1`, "28000")
}

func TestAReadOnlyUserChangesNothing(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Superuser: rootLogin})
	root := logIn(t, running, "root:hunter2")
	root.run(`CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1); CREATE STREAMING QUERY q AS SELECT count(*) FROM t; CREATE USER bo PASSWORD 'b'`)
	bo := logIn(t, running, "bo:b")
	if _, err := bo.Prepare(t.Context(), "earlier", `DELETE FROM t`); err != nil {
		t.Fatal(err)
	}
	bo.run(`PREPARE named AS DELETE FROM t; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM t`)
	root.run(`ALTER USER bo READ ONLY`)
	bo.refuse(`DELETE FROM t`, "42501")
	bo.run(`ROLLBACK`)
	_, err := bo.Exec(t.Context(), "earlier")
	withCode(t, err, "42501")
	for _, statement := range []string{
		`INSERT INTO t VALUES (2)`, `UPDATE t SET n = 2`, `DELETE FROM t`, `COPY t FROM STDIN`, `CREATE TABLE u (n int)`, `DROP TABLE t CASCADE`,
		`ALTER TABLE t SET (retention = '1 day')`, `CREATE VIEW v AS SELECT 1`, `CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'`,
		`CREATE STREAMING QUERY r AS SELECT n FROM t`, `ALTER STREAMING QUERY q PAUSE`, `ALTER STREAMING QUERY q SAVEPOINT`,
		`DROP STREAMING QUERY q`, `ALTER USER bo READ WRITE`, `TRUNCATE t`,
		`EXECUTE named`, `PREPARE later AS DELETE FROM t`, `DELETE FROM t RETURNING n`, `SET transaction_read_only = off; DELETE FROM t`,
	} {
		bo.refuse(statement, "42501")
	}
	for _, statement := range []string{
		`SHOW STREAMING QUERIES`, `SHOW CREATE TABLE t`, `EXPLAIN SELECT * FROM t`, `SET statement_timeout = '1min'`, `COPY t TO STDOUT`, `FLUSH`,
		`BEGIN; SAVEPOINT s; DECLARE c CURSOR FOR SUBSCRIBE q; FETCH 1 c; CLOSE c; COMMIT`, `PREPARE p AS SELECT 1; EXECUTE p`, `DISCARD ALL`,
	} {
		bo.run(statement)
	}
	bo.expect(`SELECT * FROM t, q`, "1|1")
}

func TestUsersSurviveARestartAndABackup(t *testing.T) {
	t.Parallel()
	config, restored := server.Config{DataDir: t.TempDir(), Superuser: rootLogin}, server.Config{DataDir: t.TempDir()}
	first := startServer(t, config)
	backup := logIn(t, first, "root:hunter2").run(`CREATE USER bo READ ONLY PASSWORD 'b'; BACKUP TO '` + t.TempDir() + `'`)
	if _, err := cluster.Restore(t.Context(), cluster.Options{DataDir: restored.DataDir}, backup); errors.Join(err, first.Close()) != nil {
		t.Fatal(err)
	}
	config.Superuser.Password.Text = "forgotten"
	for password, running := range map[string]*server.Server{"forgotten": startServer(t, config), "hunter2": startServer(t, restored)} {
		logIn(t, running, "root:"+password)
		logIn(t, running, "bo:b").refuse(`CREATE TABLE t (n int)`, "42501")
		refuseLogin(t, running, "ada", "28P01")
	}
}

func TestRESTNeedsTheSameCredentials(t *testing.T) {
	t.Parallel()
	running := startServer(t, server.Config{Superuser: rootLogin})
	logIn(t, running, "root:hunter2").run(`CREATE USER bo READ ONLY PASSWORD 'b'`)
	const who, create = `{"sql": "SELECT current_user"}`, `{"sql": "CREATE TABLE t (n int)"}`
	for _, c := range []struct {
		login, route, body string
		status             int
		want               string
	}{
		{"", "GET /healthz", "", http.StatusOK, "ok"},
		{"", "GET /readyz", "", http.StatusOK, "ok"},
		{"", "GET /", "", http.StatusUnauthorized, "28P01"},
		{"", "GET /catalog", "", http.StatusUnauthorized, "28P01"},
		{"", "GET /any/later/route", "", http.StatusUnauthorized, "28P01"},
		{"", "POST /jobs", "{}", http.StatusUnauthorized, "28P01"},
		{"root:", "POST /sql", who, http.StatusUnauthorized, "28P01"},
		{"root:b", "POST /sql", who, http.StatusUnauthorized, "28P01"},
		{"ada:b", "POST /sql", who, http.StatusUnauthorized, "28P01"},
		{"bo:b", "POST /sql", who, http.StatusOK, `[["bo"]]`},
		{"bo:b", "POST /sql", create, http.StatusForbidden, "read-only"},
		{"root:hunter2", "POST /sql", create, http.StatusOK, "CREATE TABLE"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		status, body := request(t, running, method, path, c.body, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.login)))
		if status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s as %q gave %d %s", c.route, c.login, status, body)
		}
	}
}

func TestTLSAndSCRAM(t *testing.T) {
	t.Parallel()
	pair := selfSigned(t)
	running := startServer(t, server.Config{Superuser: rootLogin, TLS: pair})
	verified := "require_auth=scram-sha-256&sslmode=verify-full&sslrootcert=" + pair.Cert
	for _, settings := range []string{"&channel_binding=require", "&channel_binding=disable", "&sslnegotiation=direct"} {
		c, err := tryLogin(t, running, "root:hunter2", verified+settings)
		if err != nil {
			t.Fatal(settings, err)
		}
		c.expect(`SELECT current_user`, "root")
	}
	_, err := tryLogin(t, running, "root:wrong", verified)
	withCode(t, err, "28P01")
	_, err = tryLogin(t, running, "root:hunter2", "sslmode=disable")
	withCode(t, err, "28000")

	logIn(t, running, "root:hunter2").run(`CREATE TABLE t (n int); CREATE USER bo READ ONLY PASSWORD 'b'`)
	script, err := server.ParseScript("job.sql", []byte(`CREATE STREAMING QUERY q AS SELECT n, current_user AS who FROM t; SHOW STREAMING QUERIES`))
	if err != nil {
		t.Fatal(err)
	}
	submit := func(to server.Remote) error { return script.Submit(t.Context(), to, io.Discard, io.Discard) }
	for want, to := range map[string]server.Remote{
		"--tls-ca":          {Address: running.HTTPAddr()},
		"unknown authority": {Address: running.URL(), Login: rootLogin, CA: selfSigned(t).Cert},
		"needs a user":      {Address: running.URL(), CA: pair.Cert},
		"read-only":         {Address: running.URL(), Login: server.Login{User: "bo", Password: server.Secret{Text: "b"}}, CA: pair.Cert},
	} {
		if err := submit(to); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if err := submit(server.Remote{Address: running.HTTPAddr(), Login: rootLogin, CA: pair.Cert}); err != nil {
		t.Fatal(err)
	}
}

func TestWorkersExchangeRowsUnderMutualTLS(t *testing.T) {
	t.Parallel()
	pair := selfSigned(t)
	membership := server.Membership{KeyPair: pair, CA: pair.Cert}
	jobManager := startJobManager(t, server.Config{Membership: membership})
	for range 2 {
		worker, err := server.StartWorker(server.WorkerConfig{
			Membership: membership, WorkerOptions: cluster.WorkerOptions{JobManagers: []string{jobManager.RPCAddr()}, Slots: 1},
		})
		if err != nil {
			t.Fatal(err)
		}
		defer worker.Close()
		if err := worker.AwaitRegistration(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	connect(t, jobManager).expect(`CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 100);
		CREATE STREAMING QUERY q WITH (parallelism = 2) AS SELECT n, count(*) FROM t GROUP BY n; FLUSH; SELECT count(*) FROM q`, "100")
}

func TestCredentialsThatCannotWorkStopTheStart(t *testing.T) {
	t.Parallel()
	pair, empty := selfSigned(t), filepath.Join(t.TempDir(), "empty")
	if err := os.WriteFile(empty, []byte("\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, config := range map[string]server.Config{
		"is empty":                 {Superuser: server.Login{Password: server.Secret{File: empty}}},
		"not both":                 {Superuser: server.Login{Password: server.Secret{Text: "hunter2", File: empty}}},
		"--password-file: open":    {Superuser: server.Login{Password: server.Secret{File: empty + "-not"}}},
		"--tls-cert and --tls-key": {TLS: server.KeyPair{Cert: pair.Cert}},
		"at least 16 bytes":        {Membership: server.Membership{Secret: server.Secret{Text: "hunter2"}}},
		"--rpc-ca must be given":   {Membership: server.Membership{KeyPair: pair}},
		"holds no certificate":     {Membership: server.Membership{KeyPair: pair, CA: empty}},
		"--file-root must name":    {Reach: server.Reach{FileRoot: empty}},
	} {
		if _, err := server.Start(onFreePorts(t, config)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

//go:build integration

package server_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/exec/connector/postgrestest"
	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/clienttest"
)

const describedSchema = `
	CREATE TABLE orders (
		id bigint PRIMARY KEY, customer varchar(20) NOT NULL, amount numeric(10,2), quantity int DEFAULT 1, tags text[],
		placed timestamptz DEFAULT now(), due date, paid boolean, weight float8, body jsonb, token uuid, wait interval, photo bytea
	);
	CREATE TABLE "Line Items" ("order" bigint, n smallint, at timestamp(3), PRIMARY KEY (n, "order"));
	INSERT INTO orders (id, customer, amount, tags) VALUES (1, 'ada', 150.50, '{a,b}'), (2, 'bob', NULL, NULL);
	CREATE VIEW large AS SELECT id, amount FROM orders WHERE amount > 100;
	CREATE MATERIALIZED VIEW totals AS SELECT customer, count(*) FROM orders GROUP BY customer;
	CREATE FUNCTION gross(net numeric) RETURNS numeric RETURN net * 1.2`

const describeCommands = `
	\d
	\d orders
	\d+ orders
	\d+ "Line Items"
	\d+ orders_pkey
	\d large
	\d totals
	\d public.*s
	\dt
	\dv
	\dm
	\di
	\dn pub*
	\df
	\df gross numeric
	\dT
	\dp
	\ds
	\det+
	\d absent`

// Each real client must learn the same of millrace as it does of PostgreSQL.
func TestClientsSeePostgresCatalogs(t *testing.T) {
	oracle := postgrestest.NewDatabase(t)
	oracle.Rows(describedSchema)
	oracle.Rows(`CREATE UNIQUE INDEX totals_key ON totals (customer) NULLS NOT DISTINCT; ALTER SCHEMA public OWNER TO postgres`)
	running := startServer(t, server.Config{})
	connect(t, running).run(describedSchema + "; FLUSH")
	ours := "postgres://postgres@" + running.Addr() + "/" + oracle.Name

	// A client prints what it learns of PostgreSQL, a form feed, and what it learns of millrace.
	agree := func(name, landmark string, client func(*testing.T) string) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, got, _ := strings.Cut(client(t), "\f")
			// The two owners' names are equally long, so psql's columns line up.
			if got = strings.ReplaceAll(got, "millrace", "postgres"); got != want || !strings.Contains(got, landmark) {
				t.Errorf("got:\n%s\nwant:\n%s\nboth with %q", got, want, landmark)
			}
		})
	}
	inTurn := func(command func(t *testing.T, url string) *exec.Cmd) func(*testing.T) string {
		return func(t *testing.T) string {
			return clienttest.Output(t, command(t, oracle.URL)) + "\f" + clienttest.Output(t, command(t, ours))
		}
	}
	for name, psql := range clienttest.Psqls(t) {
		agree(name, `"orders_pkey" PRIMARY KEY`, inTurn(func(t *testing.T, url string) *exec.Cmd {
			cmd := clienttest.Psql(t, psql, url)
			cmd.Stdin = strings.NewReader(describeCommands)
			return cmd
		}))
		agree(name+" completion", "SELECT * FROM orders WHERE customer", inTurn(func(t *testing.T, url string) *exec.Cmd {
			return clienttest.Python(t, "testdata/catalog/complete.py", url, psql)
		}))
	}
	agree("JDBC", "orders|id|1|orders_pkey", inTurn(func(t *testing.T, url string) *exec.Cmd {
		return clienttest.Java(t, "testdata/catalog/Metadata.java", url)
	}))
	// pandas is slow to import, so one process reads both.
	agree("SQLAlchemy", "'constrained_columns': ['n', 'order']", func(t *testing.T) string {
		return clienttest.Output(t, clienttest.Python(t, "testdata/catalog/reflect.py", oracle.URL, ours))
	})
}

func TestCatalogsShowNoSecret(t *testing.T) {
	upstream := postgrestest.NewDatabase(t)
	upstream.Rows(`CREATE TABLE t (n int PRIMARY KEY)`)
	withPassword := strings.Replace(upstream.URL, "@", ":hunter2@", 1)
	c := newClient(t)
	c.run(`CREATE TABLE by_url (n int PRIMARY KEY) WITH (connector = 'postgres', table = 't', url = '` + withPassword + `');
		CREATE TABLE by_option (n int PRIMARY KEY) WITH (connector = 'postgres', table = 't', url = '` + upstream.URL + `', password = 'hunter2');
		CREATE USER grace SUPERUSER PASSWORD 'hunter2'`)
	var all strings.Builder
	for name := range strings.SplitSeq(c.run(`SELECT oid::regclass FROM pg_class WHERE relnamespace IN (11, 'information_schema'::regnamespace)`), ", ") {
		all.WriteString(c.run("SELECT * FROM " + name))
	}
	for text, wanted := range map[string]bool{"hunter2": false, "SCRAM-SHA-256$": false, ":[hidden]@": true, "password=[hidden]": true, "grace": true} {
		if strings.Contains(all.String(), text) != wanted {
			t.Errorf("whether the catalogs hold %q is not %t", text, wanted)
		}
	}
}

func TestPsqlDescribesWhatPostgresLacks(t *testing.T) {
	running := startServer(t, server.Config{})
	connect(t, running).run(streamingSchema + `; CREATE USER grace NOLOGIN; INSERT INTO events VALUES (now(), NULL)`)
	for name, psql := range clienttest.Psqls(t) {
		for command, want := range map[string]string{
			`\d+ events`:     "Event time, with a watermark delay of 00:00:05",
			`\d events`:      "place|row(x integer, y integer)",
			`\d+ counts`:     "View definition:\n SELECT count(*) FROM events;",
			`\dm+`:           "Streaming query into archive",
			`\d+ ticks`:      `FDW options: ("number-of-rows" '5')`,
			`\dE`:            "public|ticks|foreign table",
			`\det+`:          "public|ticks|datagen|",
			`\dv millrace.*`: "millrace|queries|view",
			`\df+`:           "public|twice|integer|n integer|func",
			`\df upper`:      "pg_catalog|upper|text|text|func",
			`\sf twice`:      "RETURN 2 * n",
			`\sv recent`:     "SELECT ts FROM events",
			`\dn+`:           "millrace|millrace",
			`\l+`:            "shop|millrace|UTF8",
			`\du+`:           "grace|Cannot login",
			`\dx`:            "(0 rows)",
		} {
			got := clienttest.Output(t, clienttest.Psql(t, psql, urlOf(running), "--no-align", "--command", command))
			if !strings.Contains(got, want) {
				t.Errorf("%s %s lacks %q:\n%s", name, command, want, got)
			}
		}
	}
}

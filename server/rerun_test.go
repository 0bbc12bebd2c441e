package server_test

import (
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestAScriptWithViewsRunsAgainAfterATableGainsAColumn(t *testing.T) {
	t.Parallel()
	c := newClient(t)
	const script = `CREATE OR REPLACE VIEW v AS SELECT a FROM t;
		CREATE OR REPLACE FUNCTION total() RETURNS bigint RETURN (SELECT sum(a) FROM t);
		CREATE OR REPLACE STREAMING QUERY q AS SELECT a, total() FROM v`
	const star = `CREATE OR REPLACE VIEW whole AS SELECT * FROM t`
	c.run(`CREATE TABLE t (a int);` + script + `;` + star + `; CREATE STREAMING QUERY copy AS SELECT * FROM whole`)
	c.run(`ALTER TABLE t ADD COLUMN b int`)
	c.run(script)
	c.noticed()
	c.run(`INSERT INTO t VALUES (2, 3)`)
	c.expect(`SELECT * FROM q`, "2|2")
	c.refuse(star, "2BP01")
	c.refuse(`CREATE OR REPLACE VIEW v AS SELECT b AS a FROM t`, "2BP01")
	c.refuse(`CREATE OR REPLACE FUNCTION total() RETURNS bigint RETURN (SELECT sum(b) FROM t)`, "2BP01")
}

func TestAKafkaTableWithOtherOptionsKeepsItsStart(t *testing.T) {
	t.Parallel()
	k := newClickTopic(t, startServer(t, server.Config{}))
	const query = `AS SELECT sum(n) FROM clicks`
	k.click("before", 100, "00:00")
	k.define(`(n int)`, `, start = 'latest'`)
	k.run(replaceQ + query)
	k.click("a", 1, "00:00")
	k.run(`FLUSH`)
	k.define(`(n int)`, `, start = 'latest', discovery_interval = '5 seconds'`)
	k.upgrade(query, keptState)
	k.define(`(n int)`, `, start = 'latest', date_order = 'dmy'`)
	k.upgrade(query, rebuilt)
	k.expect(`SELECT * FROM q`, "1")
	k.define(`(n int)`, `, start = 'earliest'`)
	k.upgrade(query, rebuilt)
	k.expect(`SELECT * FROM q`, "101")
}

package server_test

import "testing"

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

package server_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-sql/millrace/server"
)

func TestWritesAndTheirTags(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL); CREATE STREAMING QUERY q AS SELECT count(*), sum(n) FROM t`)
	for _, step := range [][3]string{
		{`INSERT INTO t VALUES (1, 10), (2, 20)`, "INSERT 0 2", "2|30"},
		{`INSERT INTO t SELECT id + 2, n FROM t`, "INSERT 0 2", "4|60"},
		{`UPDATE t SET n = n + 1 WHERE id > 1`, "UPDATE 3", "4|63"},
		{`UPDATE t SET n = 0 WHERE id = 9`, "UPDATE 0", "4|63"},
		{`DELETE FROM t WHERE n = 21`, "DELETE 2", "2|21"},
		{`INSERT INTO t SELECT count, sum FROM q`, "INSERT 0 1", "3|42"},
	} {
		c.expect(step[0], step[1])
		c.expect(`SELECT * FROM q`, step[2])
	}
	c.refuse(`INSERT INTO t VALUES (7, 1), (1, 1)`, "23505")
	c.refuse(`UPDATE t SET id = 1`, "23505")
	c.refuse(`UPDATE t SET n = NULL WHERE id = 3`, "23502")
	c.refuse(`DELETE FROM t WHERE 1 / (id - 3) = 0`, "22012")
	c.expect(`SELECT * FROM t ORDER BY id`, "1|10, 2|21, 3|11")
	c.expect(`DELETE FROM t`, "DELETE 3")
	c.expect(`SELECT * FROM q`, "0|NULL")
}

func TestOnConflict(t *testing.T) {
	c := newClient(t)
	const add = ` ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n`
	// Each outcome is PostgreSQL 15's, on a table that holds (1, 10) and (2, 20).
	for _, step := range [][3]string{
		{`(1, 1), (3, 3), (3, 4) ON CONFLICT DO NOTHING`, "INSERT 0 1", "1|10, 2|20, 3|3"},
		{`(3, 3), (2, 2), (1, 1)` + add, "INSERT 0 3", "1|11, 2|22, 3|3"},
		{`(1, 1), (2, 2)` + add + ` WHERE excluded.n > 1`, "INSERT 0 1", "1|10, 2|22"},
		{`(1, 1), (1, 0), (1, 5)` + add + ` WHERE excluded.n > 1`, "INSERT 0 1", "1|15, 2|20"},
		{`(1, 7), (1, 8) ON CONFLICT (id) DO UPDATE SET id = excluded.n`, "INSERT 0 2", "1|8, 2|20, 7|10"},
		{`(1, 1), (1, 2)` + add, "21000"},
		{`(3, 1), (3, 2)` + add, "21000"},
		{`(1, 5), (1, 1)` + add + ` WHERE excluded.n > 1`, "21000"},
		{`(1, 2) ON CONFLICT (id) DO UPDATE SET id = excluded.n`, "23505"},
	} {
		c.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20)`)
		if step[2] == "" {
			c.refuse(`INSERT INTO t VALUES `+step[0], step[1])
			step[2] = "1|10, 2|20"
		} else {
			c.expect(`INSERT INTO t VALUES `+step[0], step[1])
		}
		c.expect(`SELECT * FROM t ORDER BY id`, step[2])
	}
}

func TestOnConflictRemembersKeysAcrossBatches(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (id bigint PRIMARY KEY);
		CREATE TABLE numbers (n bigint) WITH (connector = 'datagen', 'number-of-rows' = 9000, 'fields.n.kind' = 'sequence')`)
	c.refuse(`INSERT INTO t SELECT n % 8000 FROM numbers ON CONFLICT (id) DO UPDATE SET id = t.id`, "21000")
	c.expect(`INSERT INTO t SELECT n % 8000 FROM numbers ON CONFLICT DO NOTHING`, "INSERT 0 8000")
}

func TestConcurrentWritersLoseNothingAndSeeTheirOwn(t *testing.T) {
	running := startServer(t, server.Config{})
	c := connect(t, running)
	c.run(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 0);
		CREATE STREAMING QUERY mirror AS SELECT * FROM t; CREATE STREAMING QUERY again AS SELECT * FROM mirror`)
	var writers errgroup.Group
	for id := 1; id <= 4; id++ {
		writer := connect(t, running)
		writers.Go(func() error {
			for round := 1; round <= 10; round++ {
				got, err := writer.try(fmt.Sprintf(`UPDATE t SET n = n + 1 WHERE id = 0;
					INSERT INTO t VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1; SELECT n FROM again WHERE id = %[1]d`, id))
				if err != nil {
					return err
				}
				if got != fmt.Sprint(round) {
					return fmt.Errorf("writer %d read %q after write %d", id, got, round)
				}
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	c.expect(`FLUSH; SELECT n FROM again WHERE id = 0`, "40")
}

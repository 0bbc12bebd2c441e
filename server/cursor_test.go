package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

func TestCursorReadsTheTablesAsTheyWereDeclared(t *testing.T) {
	running := startServer(t, server.Config{})
	c, writer := connect(t, running), connect(t, running)
	c.run("CREATE TABLE t (n INT); INSERT INTO t SELECT generate_series(1, 10000)")
	c.run("DECLARE c CURSOR WITH HOLD FOR SELECT n FROM t")
	c.refuse("DECLARE c CURSOR WITH HOLD FOR SELECT 1", "42P03")
	writer.run("DROP TABLE t")
	c.expect("FETCH 2 FROM c", "1, 2")
	c.expect("MOVE 2045 IN c", "MOVE 2045")
	c.expect("FETCH FORWARD 3 c", "2048, 2049, 2050")
	c.expect("FETCH RELATIVE 10 c", "2060")
	c.expect("FETCH ABSOLUTE 9998 c", "9998")
	c.refuse("FETCH PRIOR c", "55000")
	c.expect("FETCH ALL c", "9999, 10000")
	c.expect("FETCH c", "FETCH 0")
	c.expect("CLOSE c", "CLOSE CURSOR")
	c.refuse("FETCH c", "34000")
	c.refuse("CLOSE c", "34000")
	c.run("DECLARE c CURSOR WITH HOLD FOR SELECT 1")
	c.run("DISCARD ALL")
	c.refuse("FETCH c", "34000")
}

func TestCursorComputesOnlyWhatIsFetched(t *testing.T) {
	c := newClient(t)
	c.run("DECLARE endless CURSOR WITH HOLD FOR SELECT n FROM generate_series(1, 1000000000000000) AS n")
	c.run("DECLARE faulty CURSOR WITH HOLD FOR SELECT 1 / (n - 50000) FROM generate_series(1, 50000) AS n")
	c.expect("FETCH 2 endless", "1, 2")
	c.expect("FETCH faulty", "0")
	c.refuse("MOVE ALL faulty", "22012")
	c.refuse("FETCH faulty", "55000")
	c.run("SET statement_timeout = 200")
	if fault := c.refuse("MOVE ALL endless", "57014"); !strings.Contains(fault.Message, "statement timeout") {
		t.Error(fault.Message)
	}
	c.run("RESET statement_timeout")
	c.refuse("FETCH endless", "55000")
	c.expect("CLOSE ALL", "CLOSE CURSOR ALL")
	c.refuse("FETCH endless", "34000")
}

func TestCursorTakesParametersAndGivesBinaryRows(t *testing.T) {
	c := newClient(t)
	if _, err := c.Exec(t.Context(), "DECLARE c CURSOR WITH HOLD FOR SELECT generate_series($1::int, 9)", 7); err != nil {
		t.Fatal(err)
	}
	for want := 7; want <= 9; want++ {
		var got int
		if err := c.QueryRow(t.Context(), "FETCH c").Scan(&got); err != nil || got != want {
			t.Fatalf("got %d and the error %v, want %d", got, err, want)
		}
	}
}

func TestCursorRefusals(t *testing.T) {
	c := newClient(t)
	c.refuse("DECLARE c CURSOR FOR SELECT 1", "25P01")
	c.refuse("DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT 1", "0A000")
	c.refuse("DECLARE c BINARY CURSOR WITH HOLD FOR SELECT 1", "0A000")
	var declarations []string
	for i := range 1000 {
		declarations = append(declarations, fmt.Sprintf("DECLARE c%d CURSOR WITH HOLD FOR SELECT 1", i))
	}
	c.run(strings.Join(declarations, ";"))
	c.refuse("DECLARE c CURSOR WITH HOLD FOR SELECT 1", "54000")
}

func TestCursorEndsWithItsTransactionUnlessHeld(t *testing.T) {
	c := newClient(t)
	c.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
	c.run(`BEGIN; INSERT INTO t VALUES (2);
		DECLARE plain CURSOR FOR TABLE t; DECLARE held CURSOR WITH HOLD FOR TABLE t; DECLARE changes CURSOR WITH HOLD FOR SUBSCRIBE t;
		SAVEPOINT s; DECLARE undone CURSOR WITH HOLD FOR TABLE t; ROLLBACK TO s; DELETE FROM t WHERE n = 1`)
	c.expect("FETCH ALL plain", "1, 2")
	c.expectChanges("FETCH ALL changes", "1|1")
	c.run("COMMIT")
	c.refuse("FETCH plain", "34000")
	c.refuse("FETCH undone", "34000")
	c.run("BEGIN; DECLARE undone CURSOR WITH HOLD FOR TABLE t; ROLLBACK")
	c.refuse("FETCH undone", "34000")
	c.expect("FETCH ALL held", "1, 2")
	c.expectChanges("FETCH ALL changes", "-1|1, 1|2")
}

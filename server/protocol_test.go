package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/server"
)

// A wire sends the protocol's messages one by one, after the start-up.
type wire struct {
	t *testing.T
	*pgconn.PgConn
}

type messages = []pg.FrontendMessage

// exchange checks the answers to some messages, of which want has a summary each. It passes over ParameterStatus.
func (w wire) exchange(want string, sent ...pg.FrontendMessage) {
	w.t.Helper()
	for _, message := range sent {
		w.Frontend().Send(message)
	}
	if err := w.Frontend().Flush(); err != nil {
		w.t.Fatal(err)
	}
	var got []string
	for expected := strings.Split(want, ", "); len(got) < len(expected); {
		summary := w.next()
		if summary == "ParameterStatus" {
			continue
		}
		if got = append(got, summary); summary != expected[len(got)-1] {
			w.t.Fatalf("\n got %s\nwant %s", strings.Join(got, ", "), want)
		}
	}
}

func (w wire) query(text, want string) {
	w.t.Helper()
	w.exchange(want, &pg.Query{String: text})
}

func (w wire) next() string {
	message, err := w.Frontend().Receive()
	switch m := message.(type) {
	case nil:
		return err.Error()
	case *pg.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pg.ErrorResponse:
		return m.Severity + " " + m.Code
	case *pg.ParameterDescription:
		return fmt.Sprint("params ", m.ParameterOIDs)
	case *pg.RowDescription:
		summary := "columns"
		for _, field := range m.Fields {
			summary += fmt.Sprintf(" %s:%d/%d", field.Name, field.DataTypeOID, field.Format)
		}
		return summary
	case *pg.DataRow:
		return "row " + strings.Trim(fmt.Sprintf("%s", m.Values), "[]")
	case *pg.CommandComplete:
		return string(m.CommandTag)
	}
	return strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3."), "Complete")
}

func texts(values ...string) (params [][]byte) {
	for _, value := range values {
		params = append(params, []byte(value))
	}
	return params
}

// unnamed parses and binds a statement, and then sends the other messages.
func unnamed(text string, then ...pg.FrontendMessage) messages {
	return append(messages{&pg.Parse{Query: text}, &pg.Bind{}}, then...)
}

const longCount = `SELECT count(*) FROM (SELECT generate_series(1, 1000000000000)) numbers`

// protocolCases hold on PostgreSQL too. Each starts with an empty table t (id int PRIMARY KEY, name varchar(9), at timestamptz).
var protocolCases = map[string]func(w wire){
	"parameter types are inferred": func(w wire) {
		for text, want := range map[string]string{
			`INSERT INTO t VALUES ($1, $2, $3)`:                                       "[23 1043 1184]",
			`UPDATE t SET at = $2 WHERE id = ANY ($1)`:                                "[1007 1184]",
			`DELETE FROM t WHERE name LIKE $1 OR id IN ($2, $3)`:                      "[25 23 23]",
			`DELETE FROM t WHERE at > now() - $1::interval AND $2`:                    "[1186 16]",
			`DELETE FROM t WHERE id IN (SELECT 1 LIMIT $1 OFFSET $2)`:                 "[20 20]",
			`INSERT INTO t (id) SELECT coalesce($1, id) + $2 FROM t`:                  "[23 23]",
			`INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET at = $1`:         "[1184]",
			`DELETE FROM t WHERE $1 = $2 AND at BETWEEN $3 AND date_trunc($4, now())`: "[25 25 1184 25]",
		} {
			w.exchange("Parse, params "+want+", NoData, ready I", &pg.Parse{Query: text}, &pg.Describe{ObjectType: 'S'}, &pg.Sync{})
		}
	},
	"declared types win": func(w wire) {
		w.exchange("Parse, params [20 23 25 701], columns a:20/0 b:23/0 c:25/0, ready I",
			&pg.Parse{Query: `SELECT $1 + 1 AS a, $2 + 1 AS b, $3 AS c`, ParameterOIDs: []uint32{20, 0, 705, 701}}, &pg.Describe{ObjectType: 'S'}, &pg.Sync{})
		w.exchange("ERROR 42804, ready I", &pg.Parse{Query: `INSERT INTO t VALUES ($1)`, ParameterOIDs: []uint32{25}}, &pg.Sync{})
		w.exchange(`Parse, params [1042 114], columns a:25/0 b:3802/0, Bind, row x {"k": 1}, SELECT 1, ready I`,
			&pg.Parse{Query: `SELECT $1::text AS a, $2::jsonb AS b`, ParameterOIDs: []uint32{1042, 114}}, &pg.Describe{ObjectType: 'S'},
			&pg.Bind{Parameters: texts("x  ", `{"k":1}`), ParameterFormatCodes: []int16{1}}, &pg.Execute{}, &pg.Sync{})
	},
	"a portal is described with its formats": func(w wire) {
		w.exchange("Parse, Bind, columns a:21/1 b:21/0, row AB 7, SELECT 1, ready I", &pg.Parse{Query: `SELECT 16706::int2 AS a, 7::int2 AS b`},
			&pg.Bind{ResultFormatCodes: []int16{1, 0}}, &pg.Describe{ObjectType: 'P'}, &pg.Execute{}, &pg.Sync{})
		describe := messages{&pg.Describe{ObjectType: 'P'}, &pg.Execute{}, &pg.Sync{}}
		w.exchange("Parse, Bind, columns TimeZone:25/0, row UTC, SHOW, ready I", unnamed(`SHOW timezone`, describe...)...)
		w.exchange("Parse, Bind, NoData, EmptyQueryResponse, ready I", unnamed(`-- nothing`, describe...)...)
		w.exchange("Parse, Bind, columns, SELECT 0, ready I", unnamed(`SELECT FROM t`, describe...)...)
		w.exchange("Parse, Bind, columns id:23/0, row 1, INSERT 0 1, ready I", unnamed(`INSERT INTO t VALUES (1) RETURNING id`, describe...)...)
	},
	"a row limit suspends a portal until its transaction ends": func(w wire) {
		w.query(`BEGIN`, "BEGIN, ready T")
		w.exchange("Parse, Bind, row 1, row 2, PortalSuspended, ready T", &pg.Parse{Query: `SELECT generate_series(1, 5)`},
			&pg.Bind{DestinationPortal: "p"}, &pg.Execute{Portal: "p", MaxRows: 2}, &pg.Sync{})
		w.query(`INSERT INTO t VALUES (1)`, "INSERT 0 1, ready T")
		w.exchange("row 3, PortalSuspended, row 4, row 5, SELECT 2, SELECT 0, ready T",
			&pg.Execute{Portal: "p", MaxRows: 1}, &pg.Execute{Portal: "p", MaxRows: 3}, &pg.Execute{Portal: "p"}, &pg.Sync{})
		w.query(`COMMIT`, "COMMIT, ready I")
		w.exchange("ERROR 34000, ready I", &pg.Execute{Portal: "p"}, &pg.Sync{})
	},
	"a write under a row limit is done whole": func(w wire) {
		w.exchange("Parse, Bind, row 1, PortalSuspended, ready I", unnamed(`INSERT INTO t VALUES (1), (2), (3) RETURNING id`, &pg.Execute{MaxRows: 1}, &pg.Sync{})...)
		w.exchange("Parse, Bind, UPDATE 3, ready I", unnamed(`UPDATE t SET name = 'x'`, &pg.Execute{MaxRows: 1}, &pg.Sync{})...)
	},
	"results stream": func(w wire) {
		w.exchange("Parse, Bind, row 1, row 2, PortalSuspended, Close, ready I",
			unnamed(`SELECT generate_series(1, 1000000000000)`, &pg.Execute{MaxRows: 2}, &pg.Close{ObjectType: 'P'}, &pg.Sync{})...)
		w.query(`SELECT generate_series(1, 1000000000000) AS n`, "columns n:20/0, row 1, row 2")
	},
	"an error skips to Sync and undoes the pipeline": func(w wire) {
		insert := func(id string) messages {
			return messages{&pg.Bind{PreparedStatement: "s", Parameters: texts(id)}, &pg.Execute{}}
		}
		sent := messages{&pg.Parse{Name: "s", Query: `INSERT INTO t VALUES ($1)`}}
		for _, batch := range [][]string{{"1"}, {"2", "1", "3"}, {"x", "5"}, {"4"}} {
			for _, id := range batch {
				sent = append(sent, insert(id)...)
			}
			sent = append(sent, &pg.Sync{})
		}
		w.exchange("Parse, Bind, INSERT 0 1, ready I, Bind, INSERT 0 1, Bind, ERROR 23505, ready I, ERROR 22P02, ready I, Bind, INSERT 0 1, ready I", sent...)
		w.query(`SELECT id FROM t ORDER BY id`, "columns id:23/0, row 1, row 4, SELECT 2, ready I")
	},
	"Flush sends without ending the pipeline": func(w wire) {
		w.exchange("Parse, Bind, INSERT 0 1", unnamed(`INSERT INTO t VALUES (1)`, &pg.Execute{}, &pg.Flush{})...)
		w.exchange("ERROR 42703", &pg.Parse{Query: `SELECT nothing`}, &pg.Flush{})
		w.exchange("ready I", &pg.Execute{}, &pg.Sync{})
		w.query(`SELECT id FROM t`, "columns id:23/0, SELECT 0, ready I")
	},
	"a cancel request ends one statement": func(w wire) {
		w.query(`SELECT pg_backend_pid() AS id`, fmt.Sprintf("columns id:23/0, row %d, SELECT 1, ready I", w.PID()))
		w.query(`SELECT generate_series(1, 1000000000000) AS n`, "columns n:20/0, row 1")
		if err := w.CancelRequest(w.t.Context()); err != nil {
			w.t.Fatal(err)
		}
		last := w.next()
		for strings.HasPrefix(last, "row ") {
			last = w.next()
		}
		if last != "ERROR 57014" {
			w.t.Fatalf("the rows end with %s", last)
		}
		w.query(`DELETE FROM t`, "ready I, DELETE 0, ready I")
	},
	"statement_timeout counts each Execute alone": func(w wire) {
		w.query(`BEGIN; SET statement_timeout = 500`, "BEGIN, SET, ready T")
		w.exchange("Parse, Bind, row 1, PortalSuspended, ready T", &pg.Parse{Query: `SELECT generate_series(1, 5000)`},
			&pg.Bind{DestinationPortal: "p"}, &pg.Execute{Portal: "p", MaxRows: 1}, &pg.Sync{})
		// The portal waits for as long as another statement takes to time out.
		w.query(`SAVEPOINT s`, "SAVEPOINT, ready T")
		w.exchange("Parse, Bind, ERROR 57014, ready E", unnamed(longCount, &pg.Execute{}, &pg.Sync{})...)
		w.query(`ROLLBACK TO s; RESET statement_timeout`, "ROLLBACK, RESET, ready T")
		w.exchange("row 2", &pg.Execute{Portal: "p"}, &pg.Sync{})
		for n := 3; n <= 5000; n++ {
			w.exchange(fmt.Sprint("row ", n))
		}
		w.exchange("SELECT 4999, ready T")
	},
	"PREPARE and Parse share their names": func(w wire) {
		w.query(`PREPARE put (int8) AS INSERT INTO t VALUES ($1, $2)`, "PREPARE, ready I")
		w.query(`EXECUTE put (1 + 1, 'a' || 'b'); EXECUTE put ('3', 4)`, "INSERT 0 1, INSERT 0 1, ready I")
		w.exchange("params [20 1043], NoData, Bind, INSERT 0 1, ready I", &pg.Describe{ObjectType: 'S', Name: "put"},
			&pg.Bind{PreparedStatement: "put", Parameters: texts("5", "c")}, &pg.Execute{}, &pg.Sync{})
		w.exchange("Parse, ready I", &pg.Parse{Name: "get", Query: `SELECT name FROM t WHERE id = $1`}, &pg.Sync{})
		w.query(`EXECUTE get (2.4)`, "columns name:1043/0, row ab, SELECT 1, ready I")
		w.exchange("Parse, Bind, columns name:1043/0, row 4, SELECT 1, ready I", unnamed(`EXECUTE get (3)`, &pg.Describe{ObjectType: 'P'}, &pg.Execute{}, &pg.Sync{})...)
		w.exchange("Parse, Bind, PREPARE, ready I", unnamed(`PREPARE echo AS SELECT $1`, &pg.Execute{}, &pg.Sync{})...)
		for text, code := range map[string]string{
			`PREPARE get AS SELECT 1`: "42P05", `PREPARE x AS SELECT nothing`: "42703", `PREPARE x AS DROP TABLE t`: "42601", `EXECUTE x`: "26000",
			`EXECUTE get`: "42601", `EXECUTE get (1, 2)`: "42601", `EXECUTE get (true)`: "42804", `EXECUTE get ('x')`: "22P02", `EXECUTE get (id)`: "42703",
			`EXECUTE put (2, NULL)`: "23505", `DEALLOCATE x`: "26000",
		} {
			w.query(text, "ERROR "+code+", ready I")
		}
		w.query(`DEALLOCATE get; EXECUTE get (1)`, "DEALLOCATE, ERROR 26000, ready I")
	},
	"DISCARD ALL cleans a session": func(w wire) {
		w.query(`PREPARE s AS SELECT 1; SET TIME ZONE 'Asia/Tokyo'; SET app.tenant = 7`, "PREPARE, SET, SET, ready I")
		w.query(`BEGIN; DISCARD ALL`, "BEGIN, ERROR 25001, ready E")
		w.query(`ROLLBACK`, "ROLLBACK, ready I")
		w.query(`DISCARD ALL`, "DISCARD ALL, ready I")
		w.query(`SHOW TIME ZONE; SHOW app.tenant; EXECUTE s`, "columns TimeZone:25/0, row UTC, SHOW, columns app.tenant:25/0, row , SHOW, ERROR 26000, ready I")
		w.query(`SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; CLOSE ALL; UNLISTEN *; DISCARD PLANS; DISCARD SEQUENCES; DISCARD TEMPORARY`,
			"SET, RESET, RESET, CLOSE CURSOR ALL, UNLISTEN, DISCARD PLANS, DISCARD SEQUENCES, DISCARD TEMP, ready I")
	},
	"functions read and change settings": func(w wire) {
		value := func(expression, want string) {
			w.t.Helper()
			w.query("SELECT "+expression+" AS v", "columns v:25/0, row "+want+", SELECT 1, ready I")
		}
		value(`set_config('statement_timeout', '120000', false)`, "2min")
		value(`current_setting('Statement_Timeout')`, "2min")
		value(`(SELECT concat_ws(' ', setting, unit, reset_val) FROM pg_settings WHERE name = 'statement_timeout')`, "120000 ms 0")
		value(`set_config('statement_timeout', NULL, false)`, "0")
		value(`set_config('app.user', 'ada', true) || current_setting('app.user')`, "adaada")
		value(`current_setting('app.user') || coalesce(current_setting('app.other', true), 'none')`, "none")
		w.query(`SELECT set_config('timezone', 'Asia/Tokyo', false) AS v FROM t`, "columns v:25/0, SELECT 0, ready I")
		value(`(SELECT setting FROM pg_settings WHERE name = 'TimeZone')`, "UTC")
		value(`right(set_config('DateStyle', 'ISO, European', true), 3)`, "DMY")
		value(`pg_advisory_unlock_all()::text`, "")
		w.query(`SHOW app.other`, "ERROR 42704, ready I")
		w.query(`SET statement_timeout = '-1'`, "ERROR 22023, ready I")
	},
}

func runProtocolCases(t *testing.T, newServer func(*testing.T) string) {
	for name, run := range protocolCases {
		t.Run(name, func(t *testing.T) {
			conn, err := pgconn.Connect(t.Context(), newServer(t))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Conn().Close()
			if err := conn.Conn().SetDeadline(time.Now().Add(time.Minute)); err != nil {
				t.Fatal(err)
			}
			w := wire{t, conn}
			w.query(`CREATE TABLE t (id int PRIMARY KEY, name varchar(9), at timestamptz)`, "CREATE TABLE, ready I")
			run(w)
		})
	}
}

func TestProtocol(t *testing.T) {
	runProtocolCases(t, func(t *testing.T) string { return urlOf(startServer(t, server.Config{})) })
}

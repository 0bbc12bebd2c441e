package sqlgen

import "maps"

// Timed adds event time to Relational. A <timed> query has a fifth column, ts, which is never NULL.
// It reads the views "events" and "others", over the append-only tables log and lagging, and "drafts", over the keyed table revised.
// In a <change>, CLOCK stands for a timestamp that never goes back. A row is up to three seconds ahead of it.
var Timed = extend(Relational, Grammar{
	"start":   {"<timed>", "<timed>", "<timed>", "<query>"},
	"table":   {"events", "others", "bag", "keyed", "(<timed only>)", "(<timed only>)", "(<timed only>)"},
	"events":  {"events", "events", "others", "others", "drafts", "(<timed only>)", "(<timed only>)", "(<timed only>)", "(<timed only>)", "(<timed only>)"},
	"stamped": {"SELECT * FROM events", "SELECT * FROM others", "SELECT * FROM drafts", "<timed only>", "<timed only>", "<timed only>"},
	"timed": {
		"SELECT <select a>, @a.ts FROM <events> @a <where a>",
		"(<stamped>) UNION ALL (<stamped>)", "(<stamped>) <setop> (<stamped>)",
		"SELECT @a.id, @g.n AS k, @a.name, @a.price, @a.ts FROM <events> @a, <series a> AS @g (n)",
		"SELECT <all a>, @a.ts + <span> AS ts FROM <events> @a",
		"SELECT <select a b>, @a.ts FROM <events> @a LEFT JOIN <table> @b ON <on a b>",
		"<near>", "<near>", "<near>", "<near>", "<framing>", "<framing>", "<framing>", "<framing>", "<framing>", "<running>", "<running>", "<running>",
	},

	"span": {"INTERVAL '2 s'", "INTERVAL '1 s'", "INTERVAL '0 s'", "INTERVAL '5 s'"},
	"within": {"$1.ts BETWEEN $2.ts - <span> AND $2.ts + <span>", "$2.ts > $1.ts AND $2.ts < $1.ts + <span>", "$1.ts = $2.ts",
		"$1.ts >= $2.ts + <span> AND $1.ts - INTERVAL '6 s' <= $2.ts", "$1.ts < $2.ts - <span> AND $1.ts > $2.ts - INTERVAL '7 s'"},
	"match": {"<equal>", "<equal>", "<on>", "true"},
	"near": {
		"SELECT <select a b>, @a.ts FROM <events> @a JOIN <events> @b ON <within a b> AND <match a b> <where a b>",
		"SELECT <select a b>, @b.ts FROM <events> @a, <events> @b WHERE <within a b> AND <match a b>",
		"SELECT <select a b>, @a.ts FROM <events> @a LEFT JOIN <events> @b ON <within b a> AND <match a b> <where a b>",
		"SELECT <select a b>, @b.ts FROM <events> @a RIGHT JOIN <events> @b ON <within a b> AND <match a b> <where a b>",
		"SELECT <select a b>, coalesce(@a.ts, @b.ts) AS ts FROM <events> @a FULL JOIN <events> @b ON <within a b> AND <equal a b>",
		"SELECT <all a>, @a.ts FROM <events> @a WHERE <not>EXISTS (SELECT 1 FROM <events> @b WHERE <within a b> AND <match a b>)",
		"SELECT <all a>, @a.ts FROM <events> @a WHERE @a.k <member> (SELECT @b.id FROM <events> @b WHERE <within a b>)",
		"SELECT <intagg only b> AS id, @a.k, @a.name, @a.price, @a.ts FROM <events> @a LEFT JOIN <events> @b ON <within a b> GROUP BY 2, 3, 4, 5",
		"SELECT (SELECT <intagg only b> FROM <events> @b WHERE <within a b> AND <match a b>) AS id, @a.k, @a.name, @a.price, @a.ts FROM <events> @a",
	},

	// The window reads $1, the name of a WITH query.
	"window": {"TUMBLE($1, ts, INTERVAL '4 s')", "TUMBLE($1, ts, INTERVAL '4 s')", "TUMBLE($1, ts, INTERVAL '7 s')",
		"HOP($1, ts, INTERVAL '2 s', INTERVAL '4 s')", "HOP($1, ts, INTERVAL '3 s', INTERVAL '7 s')", "HOP($1, ts, INTERVAL '4 s', INTERVAL '3 s')",
		"CUMULATE($1, ts, INTERVAL '2 s', INTERVAL '4 s')", "CUMULATE($1, ts, INTERVAL '4 s', INTERVAL '12 s')",
		"SESSION(TABLE $1 PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2 s')", "SESSION(TABLE $1 PARTITION BY name, DESCRIPTOR(ts), INTERVAL '4 s')"},
	"pane":  {"$1.window_start, $1.window_end, $1.window_time"},
	"close": {"$1.window_time", "$1.window_time", "$1.window_time", "$1.window_end", "$1.window_start"},
	"same": {"$1.window_start = $2.window_start AND $1.window_end = $2.window_end", "$1.window_end = $2.window_end",
		"$1.window_start = $2.window_start", "$1.window_time = $2.window_time", "$1.window_end = $2.window_start"},
	"framing": {
		"WITH @w AS (<stamped>) SELECT <aggregates only a>, <close a> AS ts FROM <window w> @a <where a> GROUP BY <pane a> <having only a>",
		"WITH @w AS (<stamped>) SELECT <intagg only a> AS id, @a.k, min(@a.name) AS name, sum(@a.price) AS price, <close a> AS ts FROM <window w> @a GROUP BY <pane a>, @a.k",
		"WITH @w AS (<stamped>) SELECT <intagg only a> AS id, @a.k, @a.name, 1.00 AS price, <close a> AS ts FROM <window w> @a <where a> GROUP BY 5, <sets a>",
		"WITH @w AS (<stamped>) SELECT <aggregates only a>, max(@a.ts) AS ts FROM <window w> @a GROUP BY <close a>",
		"WITH @w AS (<stamped>) SELECT DISTINCT <few a>, <close a> AS ts FROM <window w> @a",
		"WITH @w AS (<stamped>) SELECT <all a>, <close a> AS ts FROM <window w> @a <where a>",
		"WITH @w AS (<stamped>) SELECT <all a>, @a.ts FROM <window w> @a WHERE @a.ts <compare> @a.window_start + <span>",
		`WITH @w AS (<stamped>), @v AS (<stamped>) SELECT <select a b>, <close a> AS ts
			FROM <window w> @a <keeping> <window v> @b ON <same a b> AND <match a b> <where a b>`,
		`WITH @w AS (<stamped>), @v AS (<stamped>) SELECT <select a b>, coalesce(@a.ts, @b.ts) AS ts
			FROM <window w> @a <join> <window v> @b ON <same a b> AND <equal a b>`,
		`WITH @w AS (<stamped>) SELECT <all a>, <close a> AS ts FROM <window w> @a
			WHERE <not>EXISTS (SELECT 1 FROM <window w> @b WHERE <same a b> AND <match a b>)`,
		`WITH @w AS (<stamped>) SELECT <select a b>, @a.ts FROM <window w> @a
			<keeping> (SELECT <aggregates only c>, <pane c> FROM <window w> @c GROUP BY <pane c>) @b ON <same a b>`,
		`WITH @w AS (<stamped>) SELECT <all b>, <close b> AS ts
			FROM (SELECT @a.*, <ranking> OVER (PARTITION BY <pane a> ORDER BY <total a>) AS place FROM <window w> @a) @b WHERE @b.place <top>`,
		`WITH @w AS (<stamped>) SELECT CAST(<framed only a> OVER (PARTITION BY <close a> ORDER BY <partial a>) AS INT) % 1000 AS id,
			@a.k, @a.name, @a.price, <close a> AS ts FROM <window w> @a`,
	},
	"ranking": {"row_number()", "rank()", "dense_rank()"},

	"past": {"UNBOUNDED PRECEDING", "<count> PRECEDING", "<count> PRECEDING", "BETWEEN 3 PRECEDING AND 1 PRECEDING", "<bounds>"},
	"since": {"UNBOUNDED PRECEDING", "<span> PRECEDING", "<span> PRECEDING", "BETWEEN INTERVAL '5 s' PRECEDING AND <span> PRECEDING",
		"BETWEEN CURRENT ROW AND <span> FOLLOWING"},
	"sofar": {"<framed> OVER (<partition> ORDER BY $1.ts RANGE <since>)", "<framed> OVER (<partition> ORDER BY $1.ts, <total> ROWS <past>)",
		"<pick> OVER (<partition> ORDER BY $1.ts, <total> ROWS <past>)", "<shift> OVER (<partition> ORDER BY $1.ts, <total>)",
		"<ranking> OVER (<partition> ORDER BY $1.ts, <total>)", "dense_rank() OVER (<partition> ORDER BY $1.ts)"},
	"running": {
		"SELECT CAST(<sofar only a> AS INT) % 1000 AS id, @a.k, @a.name, @a.price, @a.ts FROM <events> @a <where a>",
		`SELECT CAST(<sofar only a> AS INT) % 1000 AS id, @a.k, @a.name, sum(@a.price) OVER (<partition a> ORDER BY @a.ts RANGE <since>) AS price, @a.ts
			FROM <events> @a`,
		`SELECT <all b>, @b.ts FROM (SELECT @a.*, <ranking> OVER (<partition a> ORDER BY @a.ts<direction>, <total a>) AS place FROM <events> @a) @b
			WHERE @b.place <top>`,
		"SELECT DISTINCT ON (@a.k, @a.name) <all a>, @a.ts FROM <events> @a ORDER BY @a.k, @a.name, @a.ts<direction>, <total a>",
		"SELECT <all a>, @a.ts FROM <events> @a ORDER BY @a.ts<direction>, <total a> <limit>",
	},

	"event": {"(<row>, CLOCK + <ahead> * INTERVAL '1 s')"},
	"ahead": {"0", "0", "1", "2", "3", "3", "0.999"},
	"change": {
		"INSERT INTO log VALUES <event>", "INSERT INTO log VALUES <event>, <event>", "INSERT INTO lagging VALUES <event>, <event>",
		"INSERT INTO lagging VALUES <event>",
		"INSERT INTO bag VALUES (<row>), (<row>)", "INSERT INTO keyed VALUES (<row>), (<row>) ON CONFLICT DO NOTHING",
		"DELETE FROM <changing> WHERE <some>", "DELETE FROM revised WHERE <some>",
		"INSERT INTO revised VALUES <event>, <event>, <event> ON CONFLICT DO NOTHING", "INSERT INTO revised VALUES <event>, <event> ON CONFLICT DO NOTHING",
		"UPDATE revised SET k = <k>, ts = ts + <span> WHERE <some>",
	},
})

func extend(base, more Grammar) Grammar {
	all := maps.Clone(base)
	maps.Copy(all, more)
	return all
}

package server_test

import (
	"math/rand/v2"

	"github.com/millrace-sql/millrace/server/internal/sqlgen"
)

// The random tests change two tables with these columns. Values are few, so that groups fill, empty and tie.
const randomColumns = "k INT, name TEXT, big BIGINT, price NUMERIC(10,2), ratio DOUBLE PRECISION, flag BOOLEAN, day DATE, ts TIMESTAMP"

var randomTables = []string{
	"CREATE TABLE keyed (id INT PRIMARY KEY, " + randomColumns + ")",
	"CREATE TABLE bag (id INT, " + randomColumns + ")",
}

// grammar writes queries of one table, over many types.
// Floats are sums of quarters and numerics keep one scale, so no answer depends on the order of the rows.
var grammar = sqlgen.Grammar{
	"id":    {"<digit>", "1<digit>"},
	"digit": {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"},
	"table": {"keyed", "bag"},
	"small": {"0", "1", "2", "3", "-2"},
	"row":   {"(<id>, <k>, <name>, <big>, <price>, <ratio>, <flag>, <day>, <ts>)"},
	"k":     {"<small>", "<small>", "<small>", "NULL"},
	"name":  {"'ada'", "'Bo'", "'cy cy'", "''", "'a name that is longer than the others'", "'żółw'", "NULL"},
	"big":   {"7", "-7", "0", "4000000000000000000", "-4000000000000000000", "123456789", "NULL"},
	"price": {"0", "0.01", "19.99", "-5.5", "99999.99", "NULL"},
	"ratio": {"0", "0.25", "-1.5", "1024", "NULL"},
	"flag":  {"true", "false", "NULL"},
	"day":   {"DATE '1969-12-31'", "DATE '2024-02-29'", "DATE '2024-03-01'", "NULL"},
	"ts":    {"TIMESTAMP '2024-02-29 23:59:59.5'", "TIMESTAMP '2024-03-01'", "TIMESTAMP '1900-01-01 12:00'", "NULL"},

	"int": {"k", "k", "(id % 4)", "(<int> + <small>)", "(<int> - <int>)", "(k * <small>)", "coalesce(<int>, 0)", "abs(<int>)",
		"length(<text>)", "CASE WHEN <bool> THEN <int> ELSE <int> END", "nullif(<int>, 1)"},
	"text":    {"name", "name", "(<text> || 'x')", "coalesce(<text>, 'none')", "CAST(<int> AS TEXT)", "CASE WHEN <bool> THEN <text> END"},
	"numeric": {"price", "price", "(<numeric> + <int>)", "(price * <small>)", "(<numeric> - price)"},
	"float":   {"ratio", "(<float> + ratio)", "(<float> + <int>)"},
	"bool": {"flag", "(<int> < <int>)", "(<int> >= <small>)", "(<int> IN (0, 2, NULL))", "(<text> > 'b')", "(<text> LIKE 'a%')",
		"(<numeric> BETWEEN 0 AND 20)", "(<value> IS NULL)", "(<value> IS NOT NULL)", "(<bool> AND <bool>)", "(<bool> OR <bool>)",
		"(NOT <bool>)", "(k IS DISTINCT FROM <k>)", "(day < ts)"},
	"ordered": {"big", "<int>", "<text>", "<numeric>", "<float>", "day", "ts", "(ts - day)"},
	"value":   {"k", "<ordered>", "<ordered>", "<bool>"},
	"where":   {"", "WHERE <bool>"},

	"filter":   {"", "", " FILTER (WHERE <bool>)"},
	"distinct": {"", "", "DISTINCT "},
	"count":    {"count(*)<filter>", "count(<distinct><value>)<filter>", "sum(<distinct><int>)<filter>", "max(<int>)<filter>"},
	"aggregate": {"<count>", "sum(<distinct>big)<filter>", "sum(<distinct><numeric>)<filter>", "sum(<float>)<filter>",
		"avg(<distinct><int>)<filter>", "avg(<numeric>)<filter>", "avg(<float>)<filter>",
		"min(<ordered>)<filter>", "max(<ordered>)<filter>", "bool_and(<bool>)<filter>", "bool_or(<bool>)<filter>"},
	"having": {"", "", "HAVING <count> > <small>"},

	"rows": {"<table>", "<table>", "(SELECT * FROM <rows> WHERE <bool>) AS kept",
		"(SELECT DISTINCT id % 3 AS id, k, name, big, price, ratio, flag, day, ts FROM <table>) AS different",
		"(<groups>) AS groups"},
	// A result of <groups> has a table's columns, so that anything can be stacked on it.
	"groups": {`SELECT CAST(count(*) AS INT) AS id, <int> AS k, min(name) AS name, max(big) AS big, sum(price) AS price, sum(ratio) AS ratio,
		bool_or(flag) AS flag, min(day) AS day, max(ts) AS ts FROM <table> <where> GROUP BY 2 <having>`},
	"select": {
		"SELECT <value> AS a, <value> AS b FROM <rows> <where>",
		"SELECT id, <value> AS a FROM <rows> <where>",
		"SELECT DISTINCT <value> AS a, <value> AS b FROM <rows> <where>",
		"SELECT <aggregate> AS a, <aggregate> AS b FROM <rows> <where> <having>",
		"SELECT <value> AS a, <aggregate> AS b, <aggregate> AS c FROM <rows> <where> GROUP BY 1 <having>",
		"SELECT <value> AS a, <value> AS b, <aggregate> AS c FROM <rows> <where> GROUP BY 1, 2 <having>",
		"SELECT <aggregate> AS a FROM <rows> GROUP BY name, flag",
		"WITH g AS (<groups>) SELECT id, <aggregate> AS a FROM g <where> GROUP BY id",
	},

	"assignment": {"k = <k>", "k = k + 1", "name = <name>, big = <big>", "price = <price>, flag = NOT flag", "ratio = <ratio>, day = <day>, ts = <ts>"},
	"some":       {"id = <id>", "id = <id>", "<bool>"},
	"change": {
		"INSERT INTO bag VALUES <row>, <row>, <row>, <row>",
		"INSERT INTO bag SELECT * FROM keyed WHERE <some>",
		"INSERT INTO keyed VALUES <row>, <row>, <row>, <row> ON CONFLICT DO NOTHING",
		"INSERT INTO keyed VALUES <row> ON CONFLICT (id) DO UPDATE SET k = excluded.k, price = keyed.price + 1",
		"UPDATE <table> SET <assignment> WHERE <some>",
		"UPDATE <table> SET <assignment>",
		"DELETE FROM <table> WHERE <some>",
	},
}

// expand replaces each <symbol> in text by a random alternative.
func expand(rng *rand.Rand, text string) string { return grammar.Expand(rng, text, 4).String() }

// A randomQuery is a streaming query, and the ad-hoc statements that say what it must hold.
type randomQuery struct {
	streaming, batch string
	// rejections counts the rows that it must have rejected.
	rejections string
}

func infallible(query string) randomQuery { return randomQuery{query, query, "SELECT 0"} }

// newRandomQuery now and then returns a query with an expression that fails on some rows.
// Its batch form steps around those, since an ad-hoc statement would fail on them.
func newRandomQuery(rng *rand.Rand) randomQuery {
	table, divisor, condition := expand(rng, "<table>"), expand(rng, "<int>"), expand(rng, "<bool>")
	var head, from, tail string
	switch rng.IntN(12) {
	case 0:
		head, from = "SELECT id, 60 / "+divisor+" AS q", table
	case 1:
		head, from, tail = "SELECT name, sum(60 / "+divisor+") AS q, count(*) AS n", table, " GROUP BY name"
	case 2:
		head, from = "SELECT k, 60 / "+divisor+" AS q", expand(rng, "(<groups>) AS groups")
	default:
		return infallible(expand(rng, "<select>"))
	}
	rows := " FROM " + from + " WHERE " + condition
	return randomQuery{
		streaming:  head + rows + tail,
		batch:      head + rows + " AND " + divisor + " IS DISTINCT FROM 0" + tail,
		rejections: "SELECT count(*)" + rows + " AND " + divisor + " = 0",
	}
}

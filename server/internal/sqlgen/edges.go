package sqlgen

import "slices"

// withEdges adds the forms where a plan is most easily wrong: keys of other types, values that are equal but
// stored differently, and expressions that would fail on the rows that a condition keeps from them.
func withEdges(g Grammar) Grammar {
	for symbol, alternatives := range edges {
		g[symbol] = slices.Concat(g[symbol], alternatives)
	}
	return g
}

var edges = Grammar{
	// A <twin> is never shown, since either of two equal values may stand for both.
	"twin":     {"<decimal>", "<float>", "<period>", "<list>", "<document>", "<moment>", "ROW(<decimal>, $1.name)", "CAST($1.name AS BYTEA)", "($1.k > 1)"},
	"decimal":  {"CASE WHEN $1.id < 4 THEN $1.k * 1.0 ELSE $1.k * 1.000 END", "$1.price", "CAST($1.k AS SMALLINT)", "$1.k * 10000000000000000000000.0"},
	"float":    {"(CAST($1.k - 1 AS FLOAT8) * 0)", "CASE WHEN $1.k = 2 THEN CAST('NaN' AS FLOAT8) ELSE $1.k END", "CAST($1.price AS REAL)"},
	"period":   {"CASE WHEN $1.id < 4 THEN $1.k * INTERVAL '1 day' ELSE $1.k * INTERVAL '24 hours' END", "($1.k * INTERVAL '12 hours')"},
	"list":     {"ARRAY[$1.k, NULL]", "ARRAY[$1.k % 2, $1.id % 2]"},
	"document": {"to_jsonb(<decimal>)", "jsonb_build_object('k', <decimal>)"},
	"moment":   {"(DATE '2024-02-28' + $1.k)", "(TIMESTAMP '2024-02-28' + <period>)", "(TIMESTAMPTZ '2024-02-28' + <period>)"},
	"twins": {"<decimal> = <decimal swap>", "<float> = <float swap>", "<decimal> = <float swap>", "<period> = <period swap>",
		"<list> = <list swap>", "<document> = <document swap>", "<moment> = <moment swap>"},

	"equal":     {"<twins>", "<twins>", "($1.k, $1.name) = ($2.k, $2.name)"},
	"partition": {"PARTITION BY <twin>"},
	"partial":   {"<twin><direction>"},
	"intagg": {"CAST(count(DISTINCT <twin>) AS INT)", "CAST(sum(6 / $1.k) FILTER (WHERE $1.k <> 0) % 1000 AS INT)",
		"CAST(extract(epoch FROM max(<period>)) / 3600 AS INT)"},
	"int": {"CASE WHEN $1.k <> 0 THEN 6 / $1.k END", "CASE WHEN $1.k = 99 THEN <scalar> / 0 ELSE $1.id END"},
	"scalar": {
		"(SELECT max(6 / @s.k) FROM <rows> @s WHERE @s.k > abs($.k))",
		"(SELECT max(6 / @s.k) FROM <rows> @s WHERE @s.k = nullif($.k, 0))",
		"(SELECT 6 / @s.k FROM <rows> @s WHERE @s.k = nullif($.k, 0) LIMIT 1)",
		"(SELECT DISTINCT @s.k FROM <rows> @s WHERE @s.k = $.id)",
		"CASE WHEN $1.k = 99 THEN (SELECT @s.k FROM <rows> @s WHERE @s.id <> $1.id) END",
		"CASE WHEN $1.k <> 0 THEN (SELECT max(@s.id / $1.k) FROM <rows> @s) END",
		"coalesce($1.id, $1.k, 0, (SELECT @s.k FROM <rows> @s WHERE @s.id <> $1.id))",
	},
	"test": {
		"<decimal> <member> (SELECT <decimal s> FROM <rows> @s <correlated s>)",
		"<period> <compare> <quantifier> (SELECT <period s> FROM <rows> @s)",
		"<list> <member> (SELECT <list s> FROM <rows> @s)",
		"CASE WHEN $1.k <> 0 THEN 6 / $1.k <member> (SELECT @s.id FROM <rows> @s) END",
		"CASE WHEN $1.k = 0 THEN false ELSE EXISTS (SELECT 1 FROM <rows> @s WHERE @s.id = 6 / $1.k) END",
		"($.k, $.id) <compare> <quantifier> (SELECT @s.id, @s.k FROM <rows> @s <correlated s>)",
	},
	"joined": {
		"SELECT @a.id, 6 / @b.k AS k, @a.name, @b.price FROM <rows> @a <keeping> <rows> @b ON @b.k = nullif(@a.k, 0)",
		"SELECT * FROM (SELECT <select a> FROM <rows> @a) @b NATURAL <join> (SELECT <select c> FROM <rows> @c) @d",
		"SELECT @a.id, k, @b.name, @c.price FROM <rows> @a <join> <table> @b USING (k) <join> <table> @c USING (k)",
	},
	"query": {
		`SELECT * FROM (SELECT @a.id, <scalar a> AS k, @a.name, @a.price FROM <rows> @a) @b
			WHERE CASE WHEN @b.id <compare> <id> THEN @b.k > 0 ELSE true END`,
	},
	"keeping": {"JOIN", "LEFT JOIN"},
	"grouped": {
		"SELECT <aggregates only a> FROM <rows> @a <where a> GROUP BY <twin a>",
		"SELECT <aggregates only a> FROM <rows> @a GROUP BY ROLLUP (<twin a>, @a.id % 2)",
	},
	"combined": {
		`SELECT 0 AS id, CAST(count(*) AS INT) AS k, 'x'::text AS name, 1.00 AS price
			FROM (SELECT <decimal a>, <period a> FROM <rows> @a <setop> SELECT <decimal b>, <period b> FROM <rows> @b) @c (n, span)`,
	},
	"lateral": {
		"SELECT @a.id, @g.n AS k, @a.name, @a.price FROM <rows> @a, jsonb_array_elements(jsonb_build_array(@a.k, 1)) @e (v), unnest(ARRAY[length(@e.v::text)]) @g (n)",
	},
}

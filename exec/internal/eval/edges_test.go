package eval_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const pair = "row(price numeric, b text)"

// edges holds the values of each type at which functions tend to go wrong.
var edges = map[string][]string{
	"boolean":  list("t|f"),
	"smallint": list("0|1|-1|2|-3|7|17|182|32767|-32768"),
	"integer":  list("0|1|-1|2|-2|3|5|-7|33|46341|16777217|2147483647|-2147483648"),
	"bigint":   list("0|1|-1|2|-7|123|4294967295|4294967296|3037000500|9007199254740993|9223372036854775807|-9223372036854775808"),
	"oid":      list("0|1|2147483648|4294967295"),
	"real":     list("0|-0|1|-1.5|2.5|0.1|0.0001|123456.7|1e6|3.3554448e7|2147483648|1e-45|3e38|NaN|Infinity|-Infinity"),
	"double precision": list("0|-0|1|-1|-1.5|2|2.5|3|0.1|1.1|10|1000|1e-5|1e15|1e23|32767.5|1700000000.1234567|9.223372036854775807e18|" +
		"5e-324|1.7e308|NaN|Infinity|-Infinity"),
	"numeric": list("0|0.00|1|-1|2|3|1.50|-2.5|0.5|0.908|1.0001|10|42.50|99.995|9999|10000|0.00001234|-123456789.987654321|" +
		"9223372036854775807.5|12345678901234567890123.456"),
	"text":              list(`|a|A|b|abc|aXbXXc|X|  a b |héllo wörld|É|%|_|a%|%b%|_b_|%X_%c|%l_o%d|a\%|\|^a.*c$|[a-c]+\y|(|a` + "\nc"),
	"character varying": list("|ab|abc  |héllo"),
	"date":              list("0001-01-01|1969-12-31|1970-01-01|2000-02-29|2021-01-03|2024-12-30|2026-01-31|9999-12-31"),
	"timestamp without time zone": list("0001-01-01 00:00|1969-12-31 23:59:59.9995|1999-12-31 23:59:59.5|2000-02-29 12:34:56.789012|" +
		"2026-01-31 00:00|2026-03-08 02:30|2026-11-01 01:30|9999-12-31 23:59:59.999999"),
	"timestamp with time zone": list("0001-01-01 00:00Z|1883-01-01 00:00Z|1969-12-31 23:59:59.0005Z|2000-02-29 12:34:56.789012+05:30|" +
		"2026-03-08 07:00Z|2100-07-01 00:00Z|9999-12-31 23:59:59.999999Z"),
	"interval": list("0|1 us|15 min|-90 min|24 h|1 day|30 days|1 mon|-1 mon 1 day -00:00:01.5|-7 mons|1234 years 5 mons 6 days 07:08:09.123456|" +
		"2147483647 mons|-2147483648 days|2562047788:00:54"),
	"time without time zone": list("00:00|00:00:00.0005|09:05:07.25|12:00|23:59:59.999999|24:00"),
	"bytea":                  list(`|a|abc|\x00ff5c|\xc3a9|\xc3|` + strings.Repeat("0123456789", 12)[:114]),
	"uuid":                   list("00000000-0000-0000-0000-000000000000|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|ff000000-0000-0000-0000-000000000001"),
	"jsonb": list(`null|true|false|0|1|1.0|-2.5|-10|12|4e4|"a"|""|"é\n\"\u0001"|[]|{}|[1]|[1.00]|[null]|[[]]|["a", "b", 1]|[1, [2, {"a": null}], "a"]|` +
		`{"a": 1}|{"a": 1.0, "b": null}|{"aa": 1}|{"b": [1, 2]}|{"b": [2], "a": {"b": "c", "1": null}, "": {}}|[{"a": 1, "b": 2}]|[{"a": 1}]`),
	"numeric[]":                  list("{}|{1}|{1.0}|{1.50,1}|{NULL}|{1,NULL,1.00,3}|{-2.5,0,2,10}|{3,2}|{1,2}"),
	"integer[]":                  list("{}|{1}|{2,NULL,-7}"),
	"text[]":                     list(`{}|{a}|{b}|{0}|{-1}|{9}|{-9}|{a,b}|{b,0}|{b,5}|{1,1,a}|{a,c}|{c,d}|{NULL}|{a,NULL}|{"","NULL","x, \"y\\"}`),
	"timestamp with time zone[]": list(`{}|{"2026-03-04 05:06:07.5+02",NULL}`),
	pair:                         list(`(,)|(1,)|(1.0,a)|(1.00,a)|(1,"")|(,b)|(2,"x ""y"" \\")`),
}

func sampledTypes() (all []types.Type) {
	for _, name := range slices.Sorted(maps.Keys(edges)) {
		all = append(all, typeNamed(name))
	}
	return all
}

var (
	units = list("microseconds|ms|second|MINUTE|hour|day|week|month|quarter|year|decade|century|millennium|" +
		"dow|isodow|doy|isoyear|epoch|timezone|fortnight")
	zones     = list("UTC|America/New_York|asia/kolkata|Australia/Lord_Howe|CET|pst|UTC+3|-05:30|Mars/Olympus|Local")
	encodings = list("hex|BASE64|escape|rot13")
	counts    = list("-1|0|1|1|1|2|3|7")
	subjects  = list("|abc|aXbXXc|héllo wörld|foobarbaz|<a><b>|a1, b22,c|a\nb\n")
	patterns  = []string{
		"", "b*", "X+", "x", `\w+?,`, `\y.`, "^.", ".$", "(a)|(b)", "a|ab|abc", "(foo|foobar)(.*)", "<(.*?)>", `([a-z])(\d+)?`,
		"[^a]+", `\s*`, "ö|l+", "(", null,
	}
	flags        = list("||g|i|gi|n|ic|z")
	timePatterns = list(`|YYYY-MM-DD HH24:MI:SS.US TZ|yyyy-mm-dd"T"hh24:mi:ss.msOF|FMMonth FMDDth, YYYY|Day, DD Mon YY HH12:MI AM|DY day MONTH mon p.m. BC|` +
		`IYYY-IW-ID IDDD IYY IY I|Q W WW D DDD CC J YYY Y|FMHH:FMMI:FMSS FMMS SSSS FF1 FF4|HH24TH \"x\" "a\"b" é|TZH:TZM tz|HH24:MI`)
	numberPatterns = list(`|9|0|999|000|9099|FM999|999.99|990.00|FM999.99|FM990.09|FM9.00|9,999,999.99|FM9G999G990D00|0,000|S999.9|FMS990|$999.99%|"No. "999|9.9.9`)
	writtenTimes   = map[string]string{
		"YYYY-MM-DD":                       "2026-03-04|2026/3/4|  2026 - 03 - 04|2026-02-30|2026-13-01|2026-00-00|2026|26-3-4|2026-03-04 junk|x|99999999999-1-1",
		"YYYYMMDDHH24MISS":                 "20260304050607|20260304|2026030|202603 4|20260304250000",
		"DD Mon YY":                        "04 Mar 26|4 MAR 70|04mar2026|04 March 26|04 Mar 520",
		"FMDay, Month DDth YYYY":           "Wednesday, March 4th 2026|Monday, May 21st 2026|Wed, March 4th 2026",
		"MM/DD/YYYY HH12:MI AM":            "03/04/2026 12:30 am|03/04/2026 1:05PM|03/04/2026 13:00 PM|03/04/2026",
		`YYYY-MM-DD"T"HH24:MI:SS.MS`:       "2026-03-04T05:06:07.5|2026-03-04 05:06:07.123|2026-03-04T05:06:07.1234|2026-03-04T05:60:00",
		"YYYY-MM-DD HH24:MI:SS.US TZH:TZM": "2026-03-04 05:06:07.25 -03:30|2026-03-04 05:06:07.000001+02|2026-03-04 05:06:07.0-02:00|2026-03-04 05:06:07.0 +16",
		"YYYY MM MM":                       "2026 3 3|2026 3 4",
	}
)

// particular has the samples for the arguments, by position, that mean more than their type says. nil keeps the edges.
var particular = map[scalar.Op][][]string{
	"extract": {units}, "date_part": {units}, "date_trunc": {units, nil, zones}, "timezone": {zones},
	"lpad": {nil, counts}, "rpad": {nil, counts}, "repeat": {nil, counts}, "chr": {list("-1|0|65|233|55296|128512|1114112")},
	"quote_ident": {list(`|a|A|a1_|1a|select|name|int|a"b|é`)}, "quote_literal": {list(`|it's|a\b`)},
	"format": {list("|%s|%s and %I|%L %%|%2$s %1$s %s|%5s.%-5L.|%3$s|%0$s|%d|%|%1$3I")},
	"encode": {nil, encodings}, "decode": {list(`|61 62|6|zz|YWJj|YQ==|YQ|YW Jj|a\\b\001|\x`), encodings},
	"convert_to": {nil, list("UTF8|utf-8")}, "convert_from": {nil, list("UTF8")},
	"similar_to_escape": {{"", "a%(b|c)_", `[%_]%.^$`, `#"a#"\%`, `a#"b#"c#"`, "[]%]_", null}, list("|#|##")},
	"regexp_like":       {subjects, patterns, flags}, "regexp_match": {subjects, patterns, flags}, "regexp_split_to_array": {subjects, patterns, flags},
	"regexp_count": {subjects, patterns, counts, flags}, "regexp_substr": {subjects, patterns, counts, counts, flags, counts},
	"regexp_replace": {subjects, patterns, list(`|-|[\&]|\2\1|\\\x\`), nil, counts, flags},
	"to_date":        {nil, list("YYYY|Mon")}, "to_timestamp": {nil, list("YYYY|Mon")},
	"make_date": {years, months, days}, "make_time": {hours, minutes, seconds},
	"make_timestamp": {years, months, days, hours, minutes, seconds}, "make_timestamptz": {years, months, days, hours, minutes, seconds, zones},
	"make_interval": {counts, counts, counts, counts, counts, counts, seconds},
}

var (
	years, months, days     = list("2024|2026|2026|1|9999|0"), list("1|2|3|11|12|13"), list("1|8|8|29|31|0")
	hours, minutes, seconds = list("0|2|2|23|24|-1"), list("0|0|30|59|60"), list("0|0|7.25|59.9999999|60|-1")
)

func argumentSamples(s scalar.Signature, i int, t types.Type) []string {
	byPosition := particular[s.Name]
	switch {
	case s.Name == "to_char" && i == 1 && (s.Args[0] == types.Timestamp || s.Args[0] == types.Timestamptz || s.Args[0] == types.Interval):
		return timePatterns
	case s.Name == "to_char" && i == 1:
		return numberPatterns
	case s.Name == "substring" && s.Args[1] == types.Text:
		return [][]string{subjects, patterns}[i]
	case s.Name == "regexp_replace" && i == 3 && t.Kind == types.Text:
		return flags
	case s.Name == "regexp_replace" && i == 3:
		return counts
	case i < len(byPosition) && byPosition[i] != nil && t.Kind != types.Interval:
		return byPosition[i]
	default:
		return edges[t.String()]
	}
}

//go:build integration

package eval_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// An oracle asks PostgreSQL 15 what expressions come to.
type oracle struct {
	*testing.T
	conn *pgx.Conn
}

func connect(t *testing.T) oracle {
	url := os.Getenv("MILLRACE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL 15 server")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(t.Context()) })
	_, err = conn.Exec(t.Context(), `
		SET timezone = 'UTC';
		CREATE TYPE pg_temp.pair AS (price numeric, b text);
		CREATE FUNCTION pg_temp.attempt(expression text) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE result text;
		BEGIN
			EXECUTE 'SELECT CASE WHEN num_nulls(v) = 1 THEN ''NULL'' ELSE concat(v) END FROM (SELECT ' || expression || ' AS v) AS q' INTO result;
			RETURN result;
		EXCEPTION WHEN OTHERS THEN RETURN '!' || SQLSTATE;
		END $$`)
	if err != nil {
		t.Fatal(err)
	}
	return oracle{t, conn}
}

func (o oracle) ask(expressions []string) []string {
	const query = `SELECT array_agg(pg_temp.attempt(e) ORDER BY n) FROM unnest($1::text[]) WITH ORDINALITY AS q(e, n)`
	var answers []string
	if err := o.conn.QueryRow(o.Context(), query, expressions).Scan(&answers); err != nil {
		o.Fatal(err)
	}
	return answers
}

func literal(t types.Type, text string) string {
	if text != null {
		text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	if t.Kind == types.Unknown {
		return text
	}
	return "(" + text + "::" + postgresName(t) + ")"
}

func postgresName(t types.Type) string { return strings.ReplaceAll(t.String(), pair, "pg_temp.pair") }

// spell writes e for PostgreSQL, with the given SQL in place of its columns.
func spell(e scalar.Expr, columns []string) string {
	text := strings.ReplaceAll(e.Format(func(i int) string { return columns[i] }), pair, "pg_temp.pair")
	if e.Op == "extract" || e.Op == "substring" || e.Op == "overlay" {
		return "pg_catalog." + text
	}
	return "(" + text + ")"
}

// compare evaluates e over the table on both sides.
func (o oracle) compare(e scalar.Expr, tb table) {
	questions := make([]string, len(tb.rows))
	for i, row := range tb.rows {
		columns := make([]string, len(row))
		for j, text := range row {
			columns[j] = literal(tb.columns[j], text)
			if slices.Contains([]scalar.Op{"lower", "upper", "initcap", scalar.OpILike, scalar.OpNotILike, "~*", "!~*"}, e.Op) {
				columns[j] = "(" + columns[j] + ` COLLATE "C.utf8")`
			}
		}
		questions[i] = spell(e, columns)
	}
	got, wrong := tb.eval(o.T, e), 0
	for i, want := range o.ask(questions) {
		if got[i] != want && !isStatedLimit(e, tb.rows[i], got[i], want) {
			if wrong++; wrong <= 5 {
				o.Errorf("%s = %.60q, want %.60q", questions[i], got[i], want)
			}
		}
	}
}

var farYear = regexp.MustCompile(`^\d{5,}-| BC$|infinity`)

// isStatedLimit accepts the differences that docs/functions.md lists.
func isStatedLimit(e scalar.Expr, row []string, got, want string) bool {
	switch kind := e.Type.Kind; {
	case e.Op == "right" && row[1] == "-2147483648", e.Op == "timezone" && row[0] == "2562047788:00:54":
		return true // PostgreSQL's own arithmetic wraps around.
	case e.Type.Kind == types.Time && slices.Contains(row, "2562047788:00:54") && e.Op == "+":
		return true // And here.
	case got == "!2201B" && want == "!22023", got == "!22007" && (want == "!22008" || want == "!22023") && e.Op == scalar.OpCast && (kind == types.Time || kind == types.Array):
		return true // The input has two faults, or is nonsense that PostgreSQL takes for a zone or a field.
	case e.Op == "to_char":
		from := e.Args[0].Type
		return got == "!0A000" && (want[0] == '!' || from.Layout() == types.FloatLayout || from.Kind == types.Interval)
	case e.Op == "width_bucket" && len(row) == 4:
		return got == row[3] && !slices.Contains(row, null) || want == "-2147483648" // PostgreSQL 15 rounds past the last bucket.
	case e.Op == "date_trunc" && len(row) == 3 && got == "!22008":
		return strings.HasPrefix(row[1], "9999") || strings.HasPrefix(row[1], "0001") // Local time is out of range.
	case slices.Contains([]scalar.Op{"cbrt", "sin", "cos", "tan", "cot"}, e.Op):
		x, _ := strconv.ParseFloat(row[0], 64)
		a, _ := strconv.ParseFloat(got, 64)
		b, err := strconv.ParseFloat(want, 64)
		return err == nil && (math.Abs(a/b-1) < 6e-16 || math.Abs(x) > 1<<52 && math.Abs(a/b-1) < 1e-13)
	case strings.HasSuffix(string(e.Op), "like") && e.Op != "regexp_like":
		// PostgreSQL checks the escape even for a NULL, and a trailing one only if matching gets that far.
		escape := append(slices.Clone(row), `\`)[2]
		return got == "!22025" && strings.HasSuffix(row[1], escape) || want == "!22025" && row[0] == null
	case kind == types.Date || kind == types.Timestamp || kind == types.Timestamptz:
		return farYear.MatchString(want) && (got == "!22008" || got == "!0A000")
	case kind == types.Numeric:
		return isNumericLimit(got, want)
	case kind == types.Float8 && (e.Op == "log" || e.Op == "^" || e.Op == "date_part" && e.Args[1].Type.Kind == types.Interval):
		a, _ := strconv.ParseFloat(got, 64)
		b, err := strconv.ParseFloat(want, 64)
		return err == nil && math.Nextafter(a, b) == b
	}
	return false
}

func isNumericLimit(got, want string) bool {
	if want == "NaN" || strings.HasSuffix(want, "Infinity") {
		return got == "!0A000"
	}
	_, fraction, _ := strings.Cut(want, ".")
	digits := strings.TrimLeft(strings.Replace(want, ".", "", 1), "-0")
	if len(digits) <= types.MaxDigits && len(fraction) <= types.MaxDigits {
		return got == "!0A000" && want == "!22003"
	}
	_, kept, _ := strings.Cut(got, ".")
	exact, _ := new(big.Rat).SetString(want)
	return got == "!22003" || strings.TrimPrefix(got, "-") == strings.TrimPrefix(exact.FloatString(len(kept)), "-")
}

func TestSignaturesAgainstPostgres(t *testing.T) {
	o := connect(t)
	for _, s := range scalar.Signatures() {
		if !s.Volatile && s.Name != "regexp_extract" && s.Name != "split_index" && s.Name != "array_subscripts" {
			tb := samplesFor(s)
			o.compare(must(scalar.Call(string(s.Name), tb.args()...)), tb)
		}
	}
}

func TestCastsAgainstPostgres(t *testing.T) {
	o := connect(t)
	for _, from := range sampledTypes() {
		tb := tableOf(from)
		for _, to := range castTargets {
			e, err := scalar.Cast(tb.args()[0], to, scalar.Explicit)
			if err == nil {
				o.compare(e, tb)
			} else if want := o.ask([]string{literal(tb.columns[0], null) + "::" + postgresName(to)})[0]; want != "!42846" {
				t.Errorf("%s to %s: %v, but PostgreSQL gives %s", from, to, err, want)
			}
		}
	}
}

var inputForms = map[string]string{
	"boolean":      " TRUE |ye|of|o|2|",
	"integer":      " 12 |+5|-0|1.0|1e3|1_000|0x10|2147483648|-2147483649|- 1|",
	"real":         "1e39|1e-46|0e9|.5|5.|inf|-INFINITY|nan|1_0|1e|",
	"numeric":      "1e3|1.50e1|1.5E-3|.5|5.|-0.00|+007.10|.|e5|1e|1.2.3|1 2|0e5|0e-5|1e37|1e-38|",
	"numeric(4,2)": "99.994|99.995|-0.005|0.004999999999999999999999999999999999999999999|1e-999|1e2",
	"date": "2026-03-04|2026/3/4|20260304|2026.03.04|Mar 4 2026|4 march 2026|March 4, 2026|2026-Mar-04|04-Mar-2026|2026-02-29|2026-13-01|" +
		"0000-01-01|2026-03-04 23:59|2026-03-04T24:00:00|2026-03|epoch|x|",
	"timestamp": "2026-03-04|2026-03-04T05:06|2026-03-04 5:6:7|2026-03-04 05:06:07.1234565|2026-03-04 05:06:07.9999999|2026-03-04 24:00:00|" +
		"2026-03-04 24:00:01|2026-03-04 23:59:60|2026-03-04 05:60|20260304T050607|2026-03-04 12:30 AM|2026-03-04 1:30pm|" +
		"2026-03-04 13:30 PM|2026-03-04 05:06:07+09|2026-03-04 05|2026-03-04 05:06 soon",
	"timestamptz": "2026-03-04T05:06:07Z|2026-03-04t05:06:07z|2026-03-04 05:06+05|2026-03-04 05:06 -0530|2026-03-04 05:06:07+05:30:15|" +
		"2026-03-04 05:06+16|2026-07-04 05:06 CET|2026-07-04 05:06 Europe/Paris|2026-03-08 02:30 America/New_York|" +
		"2026-11-01 01:30 america/new_york|2026-03-04 05:06 UTC+3|2026-03-04 05:06 Mars/Olympus|2026-03-04 UTC|2026-03-04 05:06 America/Lima",
	"time":    "4:05|04:05:06.7891234|040506|0405|T04:05|4:05 PM|12:00 am|04:05:06+02|04:05 UTC|2026-03-04 04:05:06|2026-03-04|24:00:01|23:59:60|25:00|4|x|",
	"time(1)": "23:59:59.96|00:00:00.05",
	"uuid":    "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11|{a0eebc999c0b4ef8bb6d6bb9bd380a11}|a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1|{a0eebc999c0b4ef8bb6d6bb9bd380a11|a0eebc999c0b4ef8bb6d6bb9bd380a11-|",
	"bytea":   `\x|\xDE ad|\xd ead|\xabc|\xzz|a\\b\000|\400|\12|\|é`,
	"jsonb": ` [ 1 , 2 ] |{"b":1,"a":2,"b":3,"aa":4}|1e2|1.50E+1|12e-4|-0|-0.0e-1|0.00e5|0.012e2|1e200000|01|1.|.5|-|+1|"\ud83d\ude00\/"|"\ud83d"|"\ude00"|"\u0000"|"\u12"|"\x"|` +
		"\"\t\"|[1,]|[1 2]|{\"a\"}|{a:1}|{\"a\":1,}|nul|nulls|TRUE|[|1 1|",
	"text[]":    ` { a , b c ,"d ", "" } |{null,"null",nu\ll}|{a\,b,\ c\ }|{ }|{a,}|{,}|{a"b"}|{"a"b}|{a}x|{a|{"a}|a|{a{b}|{a\|`,
	"integer[]": "{1, 2}|{1.5}|{\"3\"}",
	pair:        ` (1, a ) |(1,"a"b"c")|(1,a\,b)|("1",""",")|(1)|(1,2,3)|(1,a)x|1,a|(1,"a)|(x,a)|()|`,
	"interval": "5|1.5|1 day|1d2h|1h 30m|1.5 years|1.55 mons|1.5 weeks|0.1 days|-1.5 hours|1 day ago|@ 1 year 2 mons|1-2|-1-2|1-12|3 4:05:06|" +
		"-3 -4:05|1-2 3 4:05:06.5|1:02.5|1:60|100:00|1 day, 2 hours|1 day 5|1 day 1 day|1 hour 2:00|1 century 2 decades|0.5 us|1.5 us|" +
		"1 fortnight|1 quarter|day|- 1 day|+1 day -2 hours|2147483648 days|179000000 years|9223372036854775808 us|" +
		"P1Y2M3DT4H5M6.5S|P1W|PT-1.5H|P0.5M|P0001-02-03T04:05:06|P|P1H|",
}

func TestInputFormsAgainstPostgres(t *testing.T) {
	o := connect(t)
	for name, forms := range inputForms {
		tb := table{[]types.Type{types.Of(types.Text)}, combinations([][]string{list(forms)})}
		o.compare(must(scalar.Cast(tb.args()[0], typeNamed(name), scalar.Explicit)), tb)
	}
}

func TestWrittenTimesAgainstPostgres(t *testing.T) {
	o := connect(t)
	for pattern, texts := range writtenTimes {
		tb := table{[]types.Type{text, text}, combinations([][]string{list(texts), {pattern}})}
		o.compare(call("to_timestamp", tb.args()...), tb)
		o.compare(call("to_date", tb.args()...), tb)
	}
}

func TestFormsAgainstPostgres(t *testing.T) {
	o := connect(t)
	eachForm(func(e scalar.Expr, tb table) {
		if e.Op != scalar.OpTryCast {
			o.compare(e, tb)
		}
	})
}

func TestRandomNumbersAgainstPostgres(t *testing.T) {
	o, random := connect(t), rand.New(rand.NewPCG(3, 4))
	number := func() string {
		return fmt.Sprintf("%de%d", random.Int64N(int64(math.Pow10(1+random.IntN(12)))), random.IntN(12)-10)
	}
	for _, s := range scalar.Signatures() {
		isOther := func(k types.Kind) bool { return k != types.Numeric && k != types.Float8 && k != types.Interval }
		if s.Volatile || s.Variadic || s.Result == types.Bool || len(s.Args) == 0 || slices.ContainsFunc(s.Args, isOther) {
			continue
		}
		tb := table{columns: samplesFor(s).columns, rows: make([][]string, 150)}
		for i := range tb.rows {
			for j, kind := range s.Args {
				text := number()
				if kind == types.Interval {
					text = fmt.Sprintf("%d mons %d days %d us", random.IntN(99)-49, random.IntN(99)-49, random.Int64N(1e11))
				} else if s.Name == "asin" || s.Name == "acos" {
					text = fmt.Sprint(math.Sin(random.Float64() * 7))
				} else if s.Name == "exp" || s.Name == "^" && j == 1 {
					text = fmt.Sprintf("%.*f", random.IntN(3), random.Float64()*12-6)
				}
				tb.rows[i] = append(tb.rows[i], text)
			}
		}
		o.compare(must(scalar.Call(string(s.Name), tb.args()...)), tb)
	}
}

// TestResolutionAgainstPostgres checks the result type of every call of one or two arguments of any kinds.
func TestResolutionAgainstPostgres(t *testing.T) {
	o, seen := connect(t), map[string]bool{}
	candidates := slices.DeleteFunc(append(sampledTypes(), types.Type{}), func(t types.Type) bool { return t.Elem().Kind == types.Timestamptz })
	for _, s := range scalar.Signatures() {
		count := len(samplesFor(s).columns)
		key := fmt.Sprint(s.Name, count)
		if seen[key] || count == 0 || count > 2 || slices.Contains([]scalar.Op{"regexp_extract", "pg_typeof", "jsonb_build_object"}, s.Name) {
			continue
		}
		seen[key] = true
		var questions, got []string
		for choice := range int(math.Pow(float64(len(candidates)), float64(count))) {
			call, args, columns := scalar.Expr{Op: s.Name}, []scalar.Expr{}, []string{}
			for i := range count {
				of := candidates[choice%len(candidates)]
				choice /= len(candidates)
				call.Args, args = append(call.Args, scalar.Column(i, of)), append(args, scalar.Null(of))
				columns = append(columns, literal(of, null))
			}
			questions = append(questions, "pg_typeof("+spell(call, columns)+")")
			if e, err := scalar.Call(string(s.Name), args...); err != nil {
				got = append(got, "!"+string(sql.AsError(err).Code))
			} else {
				got = append(got, strings.ReplaceAll(e.Type.String(), pair, "pair"))
			}
		}
		for i, want := range o.ask(questions) {
			// PostgreSQL's other types make some calls valid or ambiguous. What matters is never to give another type.
			wantsOurs := slices.ContainsFunc(castTargets, func(t types.Type) bool { return t.String() == want })
			// Arrays of two types meet at the wider, and a bare literal is an array of text, where PostgreSQL wants a cast.
			lenient := want == "!42804" || want == "!42883" && strings.Count(questions[i], "[]") == 2 || want == "record"
			if got[i] != want && got[i] != "!0A000" && want != "!42725" && !lenient && (got[i][0] != '!' || wantsOurs) {
				t.Errorf("%s = %s, want %s", questions[i], got[i], want)
			}
		}
	}
}

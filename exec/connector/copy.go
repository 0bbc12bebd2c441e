package connector

import (
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/format/codec"
	"github.com/millrace-sql/millrace/exec/internal/format/pgcopy"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

var (
	copyKeys    = []string{"format", "delimiter", "null", "header", "quote", "escape", "force_null", "force_not_null", "force_quote", "encoding", "freeze"}
	copyCSVKeys = []string{"quote", "escape", "force_quote", "force_not_null", "force_null"}
)

// NewCopyReader reads all the columns of input from the data of COPY FROM STDIN, by PostgreSQL's rules.
// It checks the options and reads nothing yet. The first bad record is an error whose detail gives the line and column.
func NewCopyReader(in io.Reader, input *catalog.Table, written []statement.Option, zone types.Zone) (table.Reader, error) {
	c, charset, err := readCopyOptions(input, written, "FROM")
	if err != nil {
		return nil, err
	}
	if charset != nil {
		in = charset.NewDecoder().Reader(in)
	}
	c.Zone = zone
	return pgcopy.NewReader(in, input, c), nil
}

// A CopyWriter writes the data of COPY TO STDOUT.
type CopyWriter interface {
	// Write borrows b, and makes one call of the io.Writer for each row.
	Write(b *batch.Batch) error
	// Finish writes what follows the last row.
	Finish() error
}

// NewCopyWriter writes rows with the columns of output as PostgreSQL does. It checks the options and writes nothing yet.
func NewCopyWriter(out io.Writer, output *catalog.Table, written []statement.Option, zone types.Zone) (CopyWriter, error) {
	c, charset, err := readCopyOptions(output, written, "TO")
	if err != nil {
		return nil, err
	}
	c.Zone = zone
	return pgcopy.NewWriter(out, output, c, charset), nil
}

// readCopyOptions returns no encoding for UTF-8. direction is FROM or TO.
func readCopyOptions(t *catalog.Table, written []statement.Option, direction string) (c pgcopy.Options, _ encoding.Encoding, _ error) {
	o := option.NewSet(map[string]string{}, written)
	for _, given := range written {
		if !slices.Contains(copyKeys, given.Key) {
			err := sql.Errorf(sql.SyntaxError, `option "%s" not recognized`, given.Key).At(given.Pos)
			err.Hint = strings.TrimSpace(option.Suggestion(given.Key, copyKeys))
			return c, nil, err
		}
		o.Values[given.Key] = given.Value
	}
	c = copyOptions(o, t, direction)
	checkCopyCharacters(o, c)
	name := codec.Encoding(o)
	if err := o.Failure(); err != nil || name == "" || c.Format == pgcopy.Binary {
		return c, nil, err
	}
	// The web's standard reads this name as windows-1252, and PostgreSQL does not.
	if strings.EqualFold(o.Values["encoding"], "latin1") {
		return c, charmap.ISO8859_1, nil
	}
	charset, err := htmlindex.Get(name)
	return c, charset, err
}

func copyOptions(o *option.Set, input *catalog.Table, direction string) pgcopy.Options {
	c := pgcopy.Options{Format: pgcopy.Format(strings.ToLower(o.Text("format", string(pgcopy.Text))))}
	delimiter, null := "\t", `\N`
	switch c.Format {
	case pgcopy.Text:
	case pgcopy.CSV:
		delimiter, null = ",", ""
	case pgcopy.Binary:
		for _, key := range []string{"delimiter", "null"} {
			if o.Has(key) {
				o.Fail(key, sql.Errorf(sql.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(key)))
			}
		}
	default:
		o.Fail("format", sql.Errorf(sql.InvalidParameterValue, `COPY format "%s" not recognized`, c.Format).WithHint("The formats are text, csv and binary."))
	}
	c.MatchHeader = strings.EqualFold(o.Values["header"], "match")
	if c.Header = c.MatchHeader || o.Flag("header", false); c.Header && c.Format == pgcopy.Binary {
		o.Fail("header", sql.Errorf(sql.FeatureNotSupported, "cannot specify HEADER in BINARY mode"))
	}
	for _, key := range copyCSVKeys {
		if o.Has(key) && c.Format != pgcopy.CSV {
			o.Fail(key, sql.Errorf(sql.FeatureNotSupported, "COPY %s available only in CSV mode", strings.ReplaceAll(key, "_", " ")))
		}
	}
	for _, only := range []struct{ key, direction string }{{"force_quote", "TO"}, {"force_not_null", "FROM"}, {"force_null", "FROM"}} {
		if o.Has(only.key) && direction != only.direction {
			o.Fail(only.key, sql.Errorf(sql.FeatureNotSupported, "COPY %s only available using COPY %s", strings.ReplaceAll(only.key, "_", " "), only.direction))
		}
	}
	if c.MatchHeader && direction == "TO" {
		o.Fail("header", sql.Errorf(sql.FeatureNotSupported, `cannot use "match" with HEADER in COPY TO`))
	}
	c.Null, c.Delimiter, c.Quote = o.Text("null", null), copyCharacter(o, "delimiter", delimiter[0]), copyCharacter(o, "quote", '"')
	c.Escape = copyCharacter(o, "escape", c.Quote)
	c.ForceNull, c.ForceNotNull = copyColumns(o, "force_null", input), copyColumns(o, "force_not_null", input)
	c.ForceQuote = copyColumns(o, "force_quote", input)
	return c
}

func copyCharacter(o *option.Set, key string, fallback byte) byte {
	value := o.Text(key, string(fallback))
	if len(value) != 1 {
		o.Fail(key, sql.Errorf(sql.FeatureNotSupported, "COPY %s must be a single one-byte character", key))
		return fallback
	}
	return value[0]
}

func copyColumns(o *option.Set, key string, input *catalog.Table) map[int]bool {
	if !o.Has(key) {
		return nil
	}
	chosen, names := map[int]bool{}, strings.Split(o.Values[key], statement.NameSeparator)
	for i, column := range input.Columns {
		chosen[i] = slices.Contains(names, column.Name) || names[0] == "*"
	}
	for _, name := range names {
		if name != "*" && input.ColumnIndex(name) < 0 {
			o.Fail(key, sql.Errorf(sql.UndefinedColumn, `%s column "%s" not referenced by COPY`, strings.ToUpper(key), name))
		}
	}
	return chosen
}

// checkCopyCharacters refuses characters that would make the data mean two things.
func checkCopyCharacters(o *option.Set, c pgcopy.Options) {
	const escapeCharacters = `\.abcdefghijklmnopqrstuvwxyz0123456789`
	isCSV := c.Format == pgcopy.CSV
	switch {
	case c.Delimiter == '\n' || c.Delimiter == '\r':
		o.Fail("delimiter", sql.Errorf(sql.InvalidParameterValue, "COPY delimiter cannot be newline or carriage return"))
	case strings.ContainsAny(c.Null, "\r\n"):
		o.Fail("null", sql.Errorf(sql.InvalidParameterValue, "COPY null representation cannot use newline or carriage return"))
	case !isCSV && strings.IndexByte(escapeCharacters, c.Delimiter) >= 0:
		o.Fail("delimiter", sql.Errorf(sql.InvalidParameterValue, `COPY delimiter cannot be "%c"`, c.Delimiter))
	case isCSV && c.Delimiter == c.Quote:
		o.Fail("delimiter", sql.Errorf(sql.InvalidParameterValue, "COPY delimiter and quote must be different"))
	case strings.IndexByte(c.Null, c.Delimiter) >= 0:
		o.Fail("null", sql.Errorf(sql.FeatureNotSupported, "COPY delimiter must not appear in the NULL specification"))
	case isCSV && strings.IndexByte(c.Null, c.Quote) >= 0:
		o.Fail("null", sql.Errorf(sql.FeatureNotSupported, "CSV quote character must not appear in the NULL specification"))
	}
}

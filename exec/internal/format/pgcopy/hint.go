package pgcopy

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/exec/internal/format"
)

// untidyLines is how far into the data a fault more likely lies with the file's layout than with one record.
const untidyLines = 3

const connectorHint = "COPY takes fields by position, spelled as in PostgreSQL. " +
	"A table with connector = 'file' also reads what spreadsheets save, and INSERT … SELECT loads it."

var delimiterNames = []struct{ delimiter, literal string }{{",", "','"}, {";", "';'"}, {"\t", `E'\t'`}, {"|", "'|'"}}

// hint says why the record at hand may be bad, or returns "".
func (t *textRows) hint() string {
	switch {
	case !utf8.Valid(t.text):
		return "If the data is not UTF-8, name its encoding, as in ENCODING 'WIN1252'."
	case len(bytes.Trim(t.text, " ")) == 0:
		return "Remove the blank line, which COPY takes for a record."
	case t.line > untidyLines:
		return ""
	}
	columns := len(t.table.Columns)
	for _, other := range delimiterNames {
		if !strings.Contains(t.firstLine, string(t.options.Delimiter)) && columns > 1 && strings.Count(t.firstLine, other.delimiter) >= columns-1 {
			return fmt.Sprintf("The first line suggests the option DELIMITER %s.", other.literal)
		}
	}
	switch order := t.namedColumns(); {
	case order != nil && !t.options.Header && t.line == 1:
		return "The first line names the columns. Add the option HEADER."
	case !slices.IsSorted(order):
		return "COPY takes fields by position. List the columns after the table's name, in the order of the header."
	default:
		return connectorHint
	}
}

// namedColumns returns the column of each field of the first line, or nil unless every one is a column's name.
func (t *textRows) namedColumns() (order []int) {
	names := format.NewNames(t.table)
	for name := range strings.SplitSeq(t.firstLine, string(t.options.Delimiter)) {
		column, _ := names.Find([]byte(strings.Trim(name, `"`)))
		if column == format.NoColumn {
			return nil
		}
		order = append(order, column)
	}
	return order
}

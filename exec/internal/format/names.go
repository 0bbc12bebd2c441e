package format

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// NoColumn stands for a field that belongs to no declared column.
const NoColumn = -1

// ByteOrderMark may start a file, and so may start a line of files that were joined.
const ByteOrderMark = "\uFEFF"

// Names finds the column that a header's name or a key means.
type Names struct {
	table         *catalog.Table
	exact, folded map[string]int
	scratch       []byte
}

// NewNames indexes all of a table's columns, so that a name means the same whichever of them are read.
func NewNames(table *catalog.Table) *Names {
	n := &Names{table: table, exact: map[string]int{}, folded: map[string]int{}}
	for i, c := range table.Columns {
		n.exact[c.Name] = i
		folded := string(fold(nil, c.Name))
		if _, taken := n.folded[folded]; taken {
			i = NoColumn
		}
		n.folded[folded] = i
	}
	return n
}

// Find returns a column or NoColumn. A match that is not exact differs in case, in the spaces around it,
// or by a space or hyphen for an underscore.
func (n *Names) Find(name []byte) (column int, exact bool) {
	if column, ok := n.exact[string(name)]; ok {
		return column, true
	}
	n.scratch = fold(n.scratch[:0], View(name))
	if column, ok := n.folded[string(n.scratch)]; ok {
		return column, false
	}
	return NoColumn, false
}

func fold(dst []byte, name string) []byte {
	for _, r := range strings.TrimSpace(strings.TrimPrefix(name, ByteOrderMark)) {
		if r == '-' || unicode.IsSpace(r) {
			r = '_'
		}
		dst = utf8.AppendRune(dst, unicode.ToLower(r))
	}
	return dst
}

// NoneFound is the error for text in which no name means a column. remedy is the format's own advice.
func (n *Names) NoneFound(text []byte, remedy string) *sql.Error {
	declared := make([]string, len(n.table.Columns))
	for i, c := range n.table.Columns {
		declared[i] = c.Name
	}
	first, _, _ := strings.Cut(strings.TrimSpace(View(text)), "\n")
	err := sql.Errorf(sql.UndefinedColumn, "none of the declared columns was found").
		WithDetail("Table %q declares %s. The first line is: %s", n.table.Name,
			Printable(strings.Join(declared, ", "), 2*maxShownBytes), Printable(strings.TrimSpace(first), 2*maxShownBytes))
	if !utf8.ValidString(first) || strings.Contains(first, "\x00") {
		err.Message += "; a file that is not UTF-8 needs the option encoding"
		return err.WithHint("Name the file's encoding, as in encoding = 'windows-1252' or 'utf-16le'.")
	}
	return err.WithHint("%s", remedy)
}

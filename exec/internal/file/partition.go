package file

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/file/place"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	// nullFolder is how Hive, and all who read its folders, spell NULL.
	nullFolder = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderBytes is the longest name that common file systems take.
	maxFolderBytes = 255
)

// appendFolder appends "name=value/" for a value that is given in its text form.
func appendFolder(dst []byte, name string, value []byte, null bool) ([]byte, error) {
	start := len(dst)
	dst = append(appendEscaped(dst, name, name[0] == '.' || name[0] == '_'), '=')
	if text := format.View(value); null {
		dst = append(dst, nullFolder...)
	} else {
		// Some readers take the word NULL for the value.
		dst = appendEscaped(dst, text, text == nullFolder || strings.EqualFold(text, "null"))
	}
	if len(dst)-start > maxFolderBytes {
		return nil, sql.Errorf(sql.NameTooLong, `column %q: the value "%s" is too long to name a folder`, name, format.Printable(format.View(value), 100)).
			WithHint("A folder's name has at most %d bytes. Partition by a shorter value.", maxFolderBytes)
	}
	return append(dst, '/'), nil
}

// appendEscaped writes as %XX all that means something in a path, a pattern or a URL.
func appendEscaped(dst []byte, text string, alsoFirst bool) []byte {
	for i, c := range []byte(text) {
		// Windows drops a period from the end of a name, and readers skip a name with an ending such as .tmp.
		endsBadly := c == '.' && (i == len(text)-1 || slices.Contains(place.UnfinishedEndings, text[i:]))
		if c <= ' ' || strings.IndexByte("\"#%&'*+/:<=>?[\\]^{|}\x7f", c) >= 0 || i == 0 && alsoFirst || endsBadly {
			dst = fmt.Appendf(dst, "%%%02X", c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func unescaped(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text // Whoever named the folder escapes nothing.
}

// partitionOf returns the columns to which a file's folders give values, and those values as they are written.
// A folder that the option path spells out counts only for a column in PARTITIONED BY.
func (c *Config) partitionOf(name string) map[int]string {
	if c.Format == Debezium {
		return nil // An event holds whole rows, and may move one to another partition.
	}
	var values map[int]string
	names := format.NewNames(c.Table)
	split := func(path string) []string { return strings.Split(filepath.ToSlash(filepath.Clean(path)), "/") }
	parts, spelled := split(name), 0
	if fixed := filepath.Clean(place.Fixed(c.Path)); fixed != "." {
		spelled = len(split(fixed))
	}
	for depth, folder := range parts[:len(parts)-1] {
		key, value, isPair := strings.Cut(folder, "=")
		column, _ := names.Find([]byte(unescaped(key)))
		if !isPair || column == format.NoColumn || depth < spelled && !slices.Contains(c.Table.PartitionedBy, column) {
			continue
		}
		if values == nil {
			values = map[int]string{}
		}
		values[column] = value
	}
	return values
}

// stored returns the columns of a table that lie in the file itself, and the places among them of the columns read.
func (r *Range) stored(table *catalog.Table, read []int) (*catalog.Table, []int) {
	inner, places := &catalog.Table{Name: table.Name}, map[int]int{}
	for position, column := range table.Columns {
		if _, inFolder := r.Partition[position]; !inFolder {
			places[position], inner.Columns = len(inner.Columns), append(inner.Columns, column)
		}
	}
	var innerRead []int
	for _, position := range read {
		if at, isStored := places[position]; isStored {
			innerRead = append(innerRead, at)
		}
	}
	return inner, innerRead
}

// A widener adds the values of a file's folders to its rows.
type widener struct {
	// values has an entry for each column read. It is nil for one that lies in the file.
	values []*types.Value
	out    batch.Batch
}

func (c *Config) newWidener(r *Range, read []int) (*widener, error) {
	w := &widener{values: make([]*types.Value, len(read)), out: batch.Batch{Cols: make([]*batch.Vector, len(read))}}
	for i, position := range read {
		text, inFolder := r.Partition[position]
		if !inFolder {
			continue
		}
		// Folders spell numbers one way, whatever their files do.
		values := format.NewValues(&c.Table.Columns[position], format.Spelling{DateOrder: c.Spelling.DateOrder, EpochUnit: c.Spelling.EpochUnit})
		value, fault := values.Null()
		if text != nullFolder {
			value, fault = values.FromText([]byte(unescaped(text)))
		}
		if fault != nil {
			fault.Message = fmt.Sprintf(`cannot read the folders of file "%s": %s`, r.Name, fault.Message)
			return nil, fault
		}
		w.values[i], w.out.Cols[i] = &value, batch.NewVector(c.Table.Columns[position].Type)
	}
	return w, nil
}

func (w *widener) widen(rows *batch.Batch) *batch.Batch {
	stored := rows.Cols
	for i, value := range w.values {
		if value == nil {
			w.out.Cols[i], stored = stored[0], stored[1:]
			continue
		}
		v := w.out.Cols[i]
		for v.Len() < rows.Len {
			v.AppendValue(*value)
		}
		v.Truncate(rows.Len)
	}
	w.out.Len, w.out.Positions = rows.Len, rows.Positions
	return &w.out
}

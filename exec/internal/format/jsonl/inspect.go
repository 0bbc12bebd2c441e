package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-faster/jx"

	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Inspect checks that the start of a file is JSON Lines with a key of the table's.
// whole reports that head is all of the file. An error with the code sql.UndefinedColumn may go away with a longer head.
func Inspect(table *catalog.Table, head []byte, whole bool) *sql.Error {
	head = bytes.TrimLeft(head, whitespace)
	if len(head) == 0 && whole {
		return nil
	}
	names := format.NewNames(table)
	var first json.RawMessage
	err := json.NewDecoder(bytes.NewReader(head)).Decode(&first)
	if errors.Is(err, io.ErrUnexpectedEOF) && !whole {
		first = bytes.TrimRight(head, whitespace)
	}
	spansLines := bytes.IndexByte(first, '\n') >= 0
	switch {
	case !spansLines && hasColumn(names, head):
		return nil
	case bytes.HasPrefix(first, []byte("[")):
		return sql.Errorf(sql.BadCopyFileFormat, "it is a JSON array, but format json reads one object on each line").
			WithHint("Convert it to JSON Lines, as jq -c '.[]' does.")
	case spansLines:
		return sql.Errorf(sql.BadCopyFileFormat, "it is pretty-printed JSON, but format json reads one object on each line").
			WithHint("Convert it to JSON Lines, as jq -c . does.")
	default:
		return names.NoneFound(head, "Name the columns after the keys of the object on each line, or set another format.")
	}
}

// hasColumn counts a key even on a line that later goes wrong, since that is only a bad record.
func hasColumn(names *format.Names, head []byte) (found bool) {
	var parser jx.Decoder
	for line := range bytes.Lines(head) {
		parser.ResetBytes(line)
		_ = parser.ObjBytes(func(parser *jx.Decoder, key []byte) error {
			column, _ := names.Find(key)
			found = found || column != format.NoColumn
			return parser.Skip()
		})
		if found {
			break
		}
	}
	return found
}

// syntaxFault says what keeps a line from being an object. The standard library words it better than jx.
func syntaxFault(line []byte) string {
	var syntax *json.SyntaxError
	if err := json.Unmarshal(bytes.TrimRight(line, whitespace), new(json.RawMessage)); errors.As(err, &syntax) {
		return fmt.Sprintf("%s at byte %d of the line", syntax, syntax.Offset)
	}
	return "the line is not an object"
}

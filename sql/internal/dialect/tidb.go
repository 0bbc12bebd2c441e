package dialect

import (
	"fmt"
	"io"
	"sync"

	tidbparser "github.com/pingcap/tidb/pkg/parser"
	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// A parser holds on to its last tree, so one that has read a longer skeleton than this is not kept.
const maxPooledSkeleton = 64 << 10

var parsers = sync.Pool{New: func() any { return tidbparser.New() }}

// parseFragments has TiDB parse each fragment, and reads the trees. Inner fragments come before outer ones.
// It runs even if the rewriter has failed, as TiDB may find an error that stands earlier in the text.
func parseFragments(c *lexer.Cursor, fragments []*fragment, markers []any) {
	if err := c.Err(); err != nil && err.Code == sql.StatementTooComplex {
		return
	}
	parser := parsers.Get().(*tidbparser.Parser)
	rd := &reader{cursor: c, markers: markers}
	longest := 0
	for _, f := range fragments {
		longest = max(longest, len(f.skeleton))
		statements, _, err := parser.ParseSQL(string(f.skeleton))
		if err != nil {
			f.blame(c, err)
		} else if c.Err() == nil {
			f.read(rd, statements[0])
		}
	}
	if longest <= maxPooledSkeleton {
		parsers.Put(parser)
	}
}

// blame fails c at the token that TiDB's error points to.
func (f *fragment) blame(c *lexer.Cursor, err error) {
	var line int
	_, scanErr := fmt.Sscanf(err.Error(), "line %d", &line)
	switch {
	case scanErr != nil:
		c.Fail(sql.Errorf(sql.InternalError, "the TiDB parser refused a rewritten statement: %v", err))
	case line <= len(f.lines):
		c.FailEarlier(c.SyntaxError(f.lines[line-1]))
	case f.end != nil:
		c.FailEarlier(c.SyntaxError(f.end))
	}
}

// TiDB leaves its constants to a driver, which it takes through these variables. The only constants in a skeleton
// are the numbers of markers, where MySQL allows nothing but a number.
func init() {
	tidb.NewValueExpr = func(value any, _, _ string) tidb.ValueExpr {
		if n, ok := value.(*number); ok {
			return n
		}
		return &number{value: value}
	}
	tidb.NewParamMarkerExpr = func(int) tidb.ParamMarkerExpr { return nil }
	tidb.NewDecimal = func(text string) (any, error) { return text, nil }
	tidb.NewHexLiteral = tidb.NewDecimal
	tidb.NewBitLiteral = tidb.NewDecimal
}

// A number is a constant in TiDB's tree.
type number struct {
	tidb.TexprNode
	value any
}

func (n *number) SetValue(value any)       { n.value = value }
func (n *number) GetValue() any            { return n.value }
func (n *number) GetString() string        { return fmt.Sprint(n.value) }
func (n *number) GetDatumString() string   { return n.GetString() }
func (n *number) GetProjectionOffset() int { return -1 }
func (n *number) SetProjectionOffset(int)  {}
func (n *number) Format(w io.Writer)       { fmt.Fprint(w, n.value) }

func (n *number) Restore(ctx *format.RestoreCtx) error {
	ctx.WritePlain(n.GetString())
	return nil
}

func (n *number) Accept(v tidb.Visitor) (tidb.Node, bool) {
	entered, _ := v.Enter(n)
	return v.Leave(entered)
}

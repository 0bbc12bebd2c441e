package dialect

import (
	"strconv"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// A rewriter turns tokens into skeletons. It blames each word that it emits on the next token, so it emits a word
// that TiDB may refuse before it reads the token that the word stands for.
type rewriter struct {
	*lexer.Cursor
	markers []any
	// out is the fragment being written, and fragments are those already written.
	out       *fragment
	fragments []*fragment
	// depth counts the constructs that are open. height is that of the tallest one closed inside the innermost.
	depth, height int
	// notQueryUpTo is the position of a parenthesis that is known not to open a query, like the run before it.
	notQueryUpTo int
}

// A fragment is one statement for TiDB.
type fragment struct {
	skeleton []byte
	// lines has the token that each line of the skeleton stands for.
	lines []*lexer.Token
	// end is the token after the fragment, or nil if an error cut it short.
	end *lexer.Token
	// read puts what TiDB made of the skeleton in its place in our tree.
	read func(*reader, tidb.StmtNode)
}

// fragment diverts all that write emits into a statement of its own.
func (r *rewriter) fragment(write func(), read func(*reader, tidb.StmtNode)) {
	outer := r.out
	r.out = &fragment{read: read}
	write()
	if r.Err() == nil {
		if len(r.out.lines) == 0 {
			r.Unexpected()
		}
		r.out.end = r.Peek()
	}
	r.fragments = append(r.fragments, r.out)
	r.out = outer
}

// listFragment has the list of expressions that write emits stored in result.
func (r *rewriter) listFragment(result *[]ast.Expr, write func()) {
	r.fragment(
		func() { r.emit("DO"); write() },
		func(rd *reader, s tidb.StmtNode) { *result = rd.exprs(s.(*tidb.DoStmt).Exprs) })
}

// exprFragment has the next expression stored in result.
func (r *rewriter) exprFragment(result *ast.Expr, ops operatorSet) {
	r.fragment(
		func() { r.emit("DO"); r.chain(ops) },
		func(rd *reader, s tidb.StmtNode) { *result = rd.expr(s.(*tidb.DoStmt).Exprs[0]) })
}

// queryFragment has the next query stored in result.
func (r *rewriter) queryFragment(result **ast.Query) {
	r.fragment(r.query, func(rd *reader, s tidb.StmtNode) { *result = rd.query(s) })
}

func (r *rewriter) emit(words ...string) {
	for _, word := range words {
		if r.Err() == nil {
			r.out.skeleton = append(append(r.out.skeleton, word...), '\n')
			r.out.lines = append(r.out.lines, r.Peek())
		}
	}
}

// pass copies sequence to the skeleton if it is next.
func (r *rewriter) pass(sequence ...string) bool {
	if !r.At(sequence...) {
		return false
	}
	r.require(sequence...)
	return true
}

// require copies sequence to the skeleton, and fails if it is not next.
func (r *rewriter) require(sequence ...string) {
	for _, word := range sequence {
		if r.At(word) {
			r.emit(word)
		}
		r.Expect(word)
	}
}

// mark emits a marker for value, as a name.
func (r *rewriter) mark(value any) {
	if r.Err() == nil {
		r.out.skeleton = append(r.out.skeleton, 'm')
		r.markNumber(value)
	}
}

// markNumber emits a marker for value, as a number.
func (r *rewriter) markNumber(value any) {
	r.emit(strconv.Itoa(len(r.markers)))
	r.markers = append(r.markers, value)
}

// apply emits a marker for value, called with the arguments that write emits.
func (r *rewriter) apply(value any, write func()) {
	r.mark(value)
	r.emit("(")
	write()
	r.emit(")")
}

// separate emits a comma, unless a list has just been opened.
func (r *rewriter) separate() {
	if n := len(r.out.skeleton); n >= 2 && r.out.skeleton[n-2] != '(' {
		r.emit(",")
	}
}

// list rewrites one or more items between commas.
func (r *rewriter) list(item func()) {
	for item(); r.pass(","); {
		item()
	}
}

// inParentheses reads a pair of parentheses, and emits only what write does between them.
func (r *rewriter) inParentheses(write func()) {
	r.Expect("(")
	write()
	r.Expect(")")
}

// nested guards a construct that can hold others. write returns how many levels its own operators can add to the
// tree: a + b + c nests with no recursion here, but whoever walks the tree recurses.
func (r *rewriter) nested(write func() (levels int)) {
	pos, siblings := r.Pos(), r.height
	r.height = 0
	if r.depth++; r.depth <= ast.MaxDepth {
		levels := write()
		r.height += 1 + levels
	}
	if max(r.depth, r.height) > ast.MaxDepth {
		r.Fail(sql.Errorf(sql.StatementTooComplex, "statement is too complex").At(pos).
			WithDetail("Operators, joins, set operations and parentheses may nest %d deep.", ast.MaxDepth))
	}
	r.depth--
	r.height = max(r.height, siblings)
}

// refuseWithHint is Refuse for a construct that can be written another way.
func refuseWithHint(c *lexer.Cursor, construct, hint string) {
	c.Fail(sql.Unsupported(construct).At(c.Pos()).WithHint("%s", hint))
}

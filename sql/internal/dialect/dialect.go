// Package dialect parses queries, INSERT, UPDATE and DELETE with the TiDB parser, and is the only package to import it.
//
// TiDB speaks MySQL, and silently misreads much of PostgreSQL's SQL, so it never sees a user's text. There are three steps:
//
//  1. A rewriter turns the tokens into a skeleton. Keywords of structure pass through. Each name, constant, type and
//     operator becomes a marker mN, which indexes a table of unfinished nodes of our own tree.
//  2. TiDB parses the skeleton: the order of clauses, the nesting of joins, set operations, CTEs, CASE, windows
//     and subqueries. The skeleton has one token a line, so the line of an error names the user's token.
//  3. A reader walks TiDB's tree and joins the nodes up.
//
// An expression goes out as a flat row of operands and operators, which the reader groups by PostgreSQL's precedence:
//
//	SELECT -a + f(b) AS c FROM t CROSS JOIN u
//	SELECT m0, (m1, m2, m3, m4((m5))) AS m6 FROM m7 JOIN m8 ON m9
//
// What MySQL has no place for, such as an expression after LIMIT, goes into a fragment: a statement of its own.
//
// Each function reads as far as its construct goes, and leaves any error in the cursor, in which case its result
// means nothing. They are safe for concurrent use on different cursors.
package dialect

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// AtStatement reports whether a query, an INSERT, an UPDATE or a DELETE is next.
func AtStatement(c *lexer.Cursor) bool {
	return c.At("(") || c.Peek().In(queryStarts) || c.Peek().In(writeStarts)
}

// Statement reads a query, an INSERT, an UPDATE or a DELETE. It leaves the Source empty.
func Statement(c *lexer.Cursor) ast.Statement {
	return translate(c, func(r *rewriter, result *ast.Statement) { r.statement(result) })
}

// Query reads a query.
func Query(c *lexer.Cursor) *ast.Query { return translate(c, (*rewriter).queryFragment) }

// Expr reads an expression.
func Expr(c *lexer.Cursor) ast.Expr {
	return translate(c, func(r *rewriter, result *ast.Expr) { r.exprFragment(result, allOperators) })
}

// SimpleExpr reads an expression that ends before any operator spelled as a word, as a column's DEFAULT does.
func SimpleExpr(c *lexer.Cursor) ast.Expr {
	return translate(c, func(r *rewriter, result *ast.Expr) { r.exprFragment(result, symbolOperators) })
}

func translate[T any](c *lexer.Cursor, rewrite func(*rewriter, *T)) T {
	var result T
	r := &rewriter{Cursor: c}
	rewrite(r, &result)
	parseFragments(c, r.fragments, r.markers)
	return result
}

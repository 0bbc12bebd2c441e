package dialect

import (
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

var frameUnits = lexer.Words("rows range groups")

// over rewrites what follows OVER. MySQL has OVER only for functions that it knows, so one of those carries it.
func (r *rewriter) over() {
	r.emit("RANK", "(", ")", "OVER")
	if r.At("(") {
		r.window()
		return
	}
	r.emit("(")
	r.mark(&ast.Window{Pos: r.Pos(), Base: r.Ident(), Bare: true})
	r.emit(")")
}

// window rewrites a window in parentheses. Its marker stands where the name of a window to extend would.
func (r *rewriter) window() {
	window := &ast.Window{Pos: r.Pos()}
	r.require("(")
	if next := r.Peek(); next.IsName() && !next.Is("partition") && !next.In(frameUnits) {
		window.Base = r.Ident()
	}
	r.mark(window)
	for {
		switch next := r.Peek(); {
		case r.pass("partition"):
			r.require("by")
			r.list(r.expr)
		case r.pass("order"):
			r.require("by")
			r.list(r.orderItem)
		case next.In(frameUnits):
			window.Frame = &ast.Frame{Pos: next.Pos}
			r.require(next.Text)
			r.frame()
		default:
			r.require(")")
			return
		}
	}
}

func (r *rewriter) frame() {
	r.emit("BETWEEN")
	if r.Accept("between") {
		r.bound()
		r.require("and")
		r.bound()
	} else {
		r.bound()
		r.emit("AND", "CURRENT", "ROW")
	}
	if !r.Accept("exclude", "no", "others") {
		r.RefuseAt("EXCLUDE in a window frame", "exclude")
	}
}

func (r *rewriter) bound() {
	if r.pass("current", "row") {
		return
	}
	if !r.pass("unbounded") {
		offset := new(ast.Expr)
		r.markNumber(offset)
		r.exprFragment(offset, allOperators)
	}
	if !r.pass("preceding") {
		r.require("following")
	}
}

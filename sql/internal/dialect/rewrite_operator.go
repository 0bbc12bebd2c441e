package dialect

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

// An operatorSet says which operators an expression may have outside parentheses.
type operatorSet uint8

const (
	allOperators operatorSet = iota
	// symbolOperators is for where a keyword ends the expression, as AND ends the low bound of BETWEEN.
	// It also has IS DISTINCT FROM.
	symbolOperators
)

var (
	quantifiers   = lexer.Words("any some all")
	negatable     = lexer.Words("between in like ilike similar")
	truthTests    = lexer.Words("null true false unknown")
	refusedTests  = lexer.Words("document normalized nfc nfd nfkc nfkd json")
	likeOperators = map[string]string{"like": "~~", "ilike": "~~*"}
)

func (r *rewriter) expr() { r.chain(allOperators) }

// chain rewrites an expression as a row of operands and links, in the order written.
func (r *rewriter) chain(ops operatorSet) {
	r.nested(func() (levels int) {
		r.emit("(")
		run, afterLike := 0, false // both since the last AND or OR
		for wantOperand := true; ; {
			var l *link
			if !wantOperand {
				if l = r.operator(ops, afterLike); l == nil {
					break
				}
			} else if l = r.prefix(ops); l == nil {
				r.separate()
				run += r.operand()
				wantOperand = false
			}
			if l != nil {
				run++
				wantOperand = l.place != postfix
				_, isLike := l.node.(*ast.Like)
				afterLike = afterLike || isLike
				if l.level <= andLevel {
					run, afterLike = 0, false
				}
			}
			levels = max(levels, run)
		}
		r.emit(")")
		return levels
	})
}

// link emits an operator, with the arguments that write emits if it is not nil.
func (r *rewriter) link(l *link, write func()) *link {
	r.separate()
	if write == nil {
		r.mark(l)
	} else {
		r.apply(l, write)
	}
	return l
}

// prefix rewrites a prefix operator, or returns nil if none is next.
func (r *rewriter) prefix(ops operatorSet) *link {
	first := r.Peek()
	if ops == allOperators && r.Accept("not") {
		return r.link(&link{first, prefix, notLevel, &ast.Not{Pos: first.Pos}}, nil)
	}
	isSign := first.Is("+") || first.Is("-")
	if !r.atSymbol() || !isSign && symbolLevel(first.Text) != otherLevel {
		return nil
	}
	op, level := r.symbol()
	if isSign {
		level = signLevel
	}
	return r.link(&link{first, prefix, level, &ast.Unary{Pos: first.Pos, Op: op}}, nil)
}

func (r *rewriter) atSymbol() bool { return r.Peek().Kind == lexer.Operator || r.At("operator", "(") }

// symbol reads + or OPERATOR(pg_catalog.+).
func (r *rewriter) symbol() (string, level) {
	if !r.Accept("operator", "(") {
		op := r.Next().Text
		return op, symbolLevel(op)
	}
	if r.Peek().IsName() {
		if r.Peek().Text != "pg_catalog" {
			r.Refuse("an operator outside pg_catalog")
		}
		r.Next()
		r.Expect(".")
	}
	op := r.ExpectKind(lexer.Operator).Text
	r.Expect(")")
	return op, otherLevel
}

// operator rewrites an infix or postfix operator, or returns nil if the expression ends here.
func (r *rewriter) operator(ops operatorSet, afterLike bool) *link {
	first := r.Peek()
	switch {
	case r.atSymbol():
		op, level := r.symbol()
		if ops == allOperators && r.Peek().In(quantifiers) {
			return r.quantified(first, op, level)
		}
		return r.link(&link{first, infix, level, &ast.Binary{Pos: first.Pos, Op: op}}, nil)
	case r.Accept("::"):
		return r.link(&link{first, postfix, castLevel, &ast.Cast{Pos: first.Pos, Type: Type(r.Cursor)}}, nil)
	case r.Accept("is"):
		return r.is(first, ops)
	case first.Kind != lexer.Word || ops == symbolOperators:
		return nil
	case afterLike && r.Accept("escape"):
		return r.link(&link{first, infix, escapeLevel, nil}, nil)
	}
	return r.wordOperator(first)
}

func (r *rewriter) wordOperator(first *lexer.Token) *link {
	pos := first.Pos
	r.RefuseAt("OVERLAPS", "overlaps")
	switch {
	case r.Accept("and"):
		return r.link(&link{first, infix, andLevel, nil}, nil)
	case r.Accept("or"):
		return r.link(&link{first, infix, orLevel, nil}, nil)
	case r.Accept("isnull"), r.Accept("notnull"):
		return r.link(&link{first, postfix, isLevel, &ast.Is{Pos: pos, Not: first.Is("notnull"), Test: ast.IsNull}}, nil)
	case r.Accept("at", "time"):
		r.Expect("zone")
		return r.link(&link{first, infix, zoneLevel, namedCall(pos, "timezone")}, nil)
	case r.Accept("collate"):
		return r.link(&link{first, postfix, collateLevel, &ast.Collate{Pos: pos, Collation: r.Name()}}, nil)
	}
	return r.match(first, r.Ahead(1).In(negatable) && r.Accept("not"))
}

// match rewrites the operators that NOT can stand before.
func (r *rewriter) match(first *lexer.Token, not bool) *link {
	pos, word := first.Pos, r.Peek().Text
	switch {
	case r.Accept("between"):
		between := &ast.Between{Pos: pos, Not: not, Symmetric: !r.Accept("asymmetric") && r.Accept("symmetric")}
		l := r.link(&link{first, infix, matchLevel, between}, func() { r.chain(symbolOperators) })
		r.Expect("and")
		return l
	case r.Accept("in"):
		return r.link(&link{first, postfix, matchLevel, &ast.In{Pos: pos, Not: not}}, func() { r.subqueryOr(r.exprList) })
	case r.Accept("like"), r.Accept("ilike"):
		if !r.Peek().In(quantifiers) {
			like := &ast.Like{Pos: pos, Not: not, Kind: ast.LikeKind(strings.ToUpper(word))}
			return r.link(&link{first, infix, matchLevel, like}, nil)
		}
		if not {
			return r.quantified(first, "!"+likeOperators[word], matchLevel)
		}
		return r.quantified(first, likeOperators[word], matchLevel)
	case r.Accept("similar", "to"):
		return r.link(&link{first, infix, matchLevel, &ast.Like{Pos: pos, Not: not, Kind: ast.SimilarTo}}, nil)
	case not:
		r.Expect("similar", "to")
	}
	return nil
}

func (r *rewriter) quantified(first *lexer.Token, op string, level level) *link {
	node := &ast.Quantified{Pos: first.Pos, Op: op, All: r.Next().Is("all")}
	return r.link(&link{first, postfix, level, node}, func() { r.subqueryOr(r.expr) })
}

// subqueryOr rewrites a subquery or, if the parentheses hold something else, calls write inside them.
func (r *rewriter) subqueryOr(write func()) {
	if r.atSubquery() {
		r.subquery()
	} else {
		r.inParentheses(write)
	}
}

func (r *rewriter) is(first *lexer.Token, ops operatorSet) *link {
	not := r.Accept("not")
	switch next := r.Peek(); {
	case r.Accept("distinct"):
		r.Expect("from")
		return r.link(&link{first, infix, isLevel, &ast.IsDistinct{Pos: first.Pos, Not: not}}, nil)
	case next.In(truthTests) && ops == allOperators:
		test := ast.Test(strings.ToUpper(r.Next().Text))
		return r.link(&link{first, postfix, isLevel, &ast.Is{Pos: first.Pos, Not: not, Test: test}}, nil)
	case next.In(refusedTests):
		r.Refuse("IS " + strings.ToUpper(next.Text))
	default:
		r.Unexpected()
	}
	return nil
}

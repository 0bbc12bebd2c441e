package scalar

import (
	"slices"
	"strings"
)

var wordOperators = []Op{
	OpAnd, OpOr, OpIn, OpNot, OpIsNull, OpIsNotNull, OpIsTrue, OpIsNotTrue, OpIsFalse, OpIsNotFalse,
	OpIsDistinct, OpIsNotDistinct, OpLike, OpNotLike, OpILike, OpNotILike,
}

func isOperator(name string) bool {
	return strings.Trim(name, "+-*/<>=~!@#%^&|`?") == "" || slices.Contains(wordOperators, Op(name))
}

// spelling returns an operator as SQL writes it.
func spelling(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "_", " ")) }

// Format writes e as SQL for people to read, asking columnName for the name of each column.
func (e Expr) Format(columnName func(int) string) string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = arg.Format(columnName); isOperator(string(e.Op)) && binding(arg.Op) <= binding(e.Op) {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch e.Op {
	case OpColumn:
		return columnName(e.Column)
	case OpConst:
		return e.formatConst()
	case OpCast, OpAssign:
		return "CAST(" + args[0] + " AS " + e.Type.String() + ")"
	case OpTryCast:
		return "TRY_CAST(" + args[0] + " AS " + e.Type.String() + ")"
	case OpArray:
		return "ARRAY[" + strings.Join(args, ", ") + "]"
	case OpRow:
		return formatCall("ROW", args)
	case OpSubscript, OpSlice:
		if e.Args[0].Op != OpColumn {
			args[0] = "(" + args[0] + ")"
		}
		return args[0] + "[" + strings.Join(args[1:], ":") + "]"
	case OpField:
		position, _ := e.Args[1].Value()
		return "(" + args[0] + ")." + e.Args[0].Type.Fields()[position.Int].Name
	case OpAny, OpAll:
		return formatCall(string(e.Operator), []string{args[0], spelling(string(e.Op)) + " (" + args[1] + ")"})
	case OpCase:
		return formatCase(args)
	case OpIn:
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case OpSystem:
		return formatCall(string(e.Operator), args)
	case OpRequire:
		return formatCall(string(e.Op), args[:1])
	default:
		return formatCall(string(e.Op), args)
	}
}

// binding ranks how tightly an operation holds its operands. It knows only the precedence
// that every reader does; the rest gets parentheses.
func binding(op Op) int {
	switch {
	case op == OpAnd || op == OpOr:
		return 0
	case slices.Contains([]Op{"=", "<>", "<", "<=", ">", ">=", OpAny, OpAll}, op) || slices.Contains(wordOperators, op):
		return 1
	case isOperator(string(op)):
		return 2
	default:
		return 3
	}
}

func (e Expr) formatConst() string {
	switch {
	case e.Literal == nil:
		return "NULL"
	case e.Type.Kind == boolean && *e.Literal == "t":
		return "true"
	case e.Type.Kind == boolean:
		return "false"
	case preferred(e.Type.Kind) == float8 && !strings.ContainsAny(*e.Literal, "NI"):
		return *e.Literal
	}
	quoted := "'" + strings.ReplaceAll(*e.Literal, "'", "''") + "'"
	if e.Type.IsText() {
		return quoted
	}
	return strings.TrimSuffix(e.Type.Base().String(), " without time zone") + " " + quoted
}

func formatCase(args []string) string {
	words := []string{"CASE"}
	for ; len(args) > 1; args = args[2:] {
		words = append(words, "WHEN", args[0], "THEN", args[1])
	}
	return strings.Join(append(words, "ELSE", args[0], "END"), " ")
}

func formatCall(name string, args []string) string {
	switch {
	case !isOperator(name) || len(args) == 0:
		return name + "(" + strings.Join(args, ", ") + ")"
	case len(args) == 1 && strings.HasPrefix(name, "is_"):
		return args[0] + " " + spelling(name)
	case len(args) == 1:
		return spelling(name) + " " + args[0]
	case len(args) == 3 && strings.HasSuffix(name, "like"):
		return formatCall(name, args[:2]) + " ESCAPE " + args[2]
	default:
		return strings.Join(args, " "+spelling(name)+" ")
	}
}

package explain

import (
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
)

func describeGenerate(op operator) description {
	return description{detail: generatorCall(op.Generate.Func, op.Generate.Args, op.Generate.Ordinality, op.name)}
}

func generatorCall(function string, args []scalar.Expr, ordinality bool, name func(int) string) string {
	text := function + "(" + strings.Join(each(args, func(_ int, e scalar.Expr) string { return e.Format(name) }), ", ") + ")"
	if ordinality {
		text += " with ordinality"
	}
	return text
}

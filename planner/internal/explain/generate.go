package explain

import (
	"fmt"
	"strings"

	"github.com/millrace-sql/millrace/sql/scalar"
)

func describeGenerate(op operator) description {
	spec := op.Generate
	text := generatorCall(spec.Func, spec.Args, spec.Ordinality, spec.Outer, op.name)
	if spec.MaxRows != 0 {
		text += fmt.Sprintf(", at most %d rows for each", spec.MaxRows)
	}
	return description{detail: text}
}

func generatorCall(function string, args []scalar.Expr, ordinality, outer bool, name func(int) string) string {
	text := function + "(" + strings.Join(each(args, func(_ int, e scalar.Expr) string { return e.Format(name) }), ", ") + ")"
	if ordinality {
		text += " with ordinality"
	}
	if outer {
		text += ", or NULLs"
	}
	return text
}

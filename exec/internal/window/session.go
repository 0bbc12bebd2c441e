package window

import (
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/sql"
)

func NewSession(operator.Env) (operator.Operator, error) { return nil, sql.Unsupported("window") }

package wallclock

import (
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/sql"
)

func NewStamp(operator.Env) (operator.Operator, error) { return nil, sql.Unsupported("wallclock") }

func NewFilter(operator.Env) (operator.Operator, error) { return nil, sql.Unsupported("wallclock") }

package over

import (
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/sql"
)

func New(operator.Env) (operator.Operator, error) { return nil, sql.Unsupported("over") }

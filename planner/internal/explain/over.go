package explain

import (
	"github.com/millrace-sql/millrace/sql/logical"
)

func describeOver(operator) description { return description{} }

func describeOverNode(*logical.Over, func(int) string) string { return "" }

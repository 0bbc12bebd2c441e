package rewrite

import (
	"github.com/millrace-sql/millrace/sql/logical"
)

func findTopN(logical.Node) logical.Node { return nil }

package explain

import (
	"github.com/millrace-sql/millrace/sql/logical"
)

func describeSort(op operator) description {
	d := description{detail: ordering(op.Sort.Keys, op.name)}
	if op.Sort.Top != nil {
		d.detail += ", keeping only the first rows"
	}
	return d
}

func describeTopN(operator) description { return description{} }

func describeTopNNode(*logical.TopN, func(int) string) string { return "" }

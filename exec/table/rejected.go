package table

import (
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Rejected describes the table in which one query keeps the rows that it could not use.
//
// A rejection is withdrawn by a retraction that equals it in the columns of RejectedIdentity.
// The others say where and when, and so differ between a row and its retraction.
func Rejected() *catalog.Table {
	text := types.Of(types.Text)
	return &catalog.Table{Name: "rejected_rows", Kind: catalog.Sink, Columns: []catalog.Column{
		{Name: "source", Type: text},
		{Name: "split", Type: text},
		{Name: "position", Type: types.Of(types.Int8)},
		{Name: "reason", Type: text},
		{Name: "detail", Type: text},
		{Name: "raw", Type: text},
		{Name: "rejected_at", Type: types.Of(types.Timestamptz)},
	}}
}

// RejectedIdentity returns the positions of reason, detail and raw.
func RejectedIdentity() []int { return []int{3, 4, 5} }

package ast

import "github.com/millrace-sql/millrace/sql/statement"

// Transaction is BEGIN, COMMIT, ROLLBACK, SET TRANSACTION or a statement about a savepoint. It needs no binding.
type Transaction struct {
	Source
	statement.Transaction
}

// Truncate is TRUNCATE.
type Truncate struct {
	Source
	Tables []Name
}

// AddColumns is ALTER TABLE … ADD COLUMN, once or more.
type AddColumns struct {
	Source
	Table   Name
	Columns []AddedColumn
}

// An AddedColumn is one ADD COLUMN. Text is its definition as it was written.
type AddedColumn struct {
	ColumnDef
	IfNotExists bool
	Text        string
}

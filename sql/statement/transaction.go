package statement

import (
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// A TransactionAction is what a Transaction does.
type TransactionAction string

// The actions of Transaction, as messages name them.
const (
	Begin              TransactionAction = "BEGIN"
	StartTransaction   TransactionAction = "START TRANSACTION"
	Commit             TransactionAction = "COMMIT"
	Rollback           TransactionAction = "ROLLBACK"
	SetSavepoint       TransactionAction = "SAVEPOINT"
	ReleaseSavepoint   TransactionAction = "RELEASE SAVEPOINT"
	RollbackTo         TransactionAction = "ROLLBACK TO SAVEPOINT"
	SetTransaction     TransactionAction = "SET TRANSACTION"
	SetCharacteristics TransactionAction = "SET SESSION CHARACTERISTICS"
)

// Transaction is a statement that begins, ends or shapes a transaction.
type Transaction struct {
	Action    TransactionAction
	Savepoint string
	// Modes are given as the settings that they stand for, such as transaction_isolation.
	Modes []Option
	// Chain is AND CHAIN.
	Chain bool
}

// Truncate removes every row of some stored tables.
type Truncate struct{ Tables []*catalog.Table }

// AddColumns is ALTER TABLE … ADD COLUMN.
type AddColumns struct {
	Table *catalog.Table
	// Altered is the table with the new columns, which still lack their Missing values.
	Altered *catalog.Table
	// Defaults has one row, with what the existing rows get in each new column.
	Defaults logical.Node
	// Fills has an entry for each new column.
	Fills []Fill
	// Skipped lists the columns that IF NOT EXISTS found.
	Skipped []string
}

// A Fill says how a row gets its value in a new column, unless it is given one.
type Fill int

// The kinds of Fill.
const (
	// FillConstant is the same for ever.
	FillConstant Fill = iota
	// FillOnce is the same within a statement, as now() is.
	FillOnce
	// FillPerRow is a volatile default or a generated column, for which Defaults has NULL.
	FillPerRow
)

// Returning is the RETURNING list of an Insert, an Update or a Delete. Plan scans the virtual table Rows,
// which holds the whole rows that the statement wrote or, for a Delete, removed.
type Returning struct {
	Plan logical.Node
	Rows *catalog.Table
}

func (*Transaction) statement() {}
func (*Truncate) statement()    {}
func (*AddColumns) statement()  {}

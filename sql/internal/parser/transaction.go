package parser

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
	"github.com/millrace-sql/millrace/sql/statement"
)

// transaction returns nil, and reads nothing, unless a statement about a transaction is next.
func (p parser) transaction() *ast.Transaction {
	var s statement.Transaction
	switch {
	case p.At("begin", "statement", "set"):
		return nil
	case p.Accept("begin"):
		p.noiseWord()
		s.Action, s.Modes = statement.Begin, p.transactionModes(false)
	case p.Accept("start"):
		p.Expect("transaction")
		s.Action, s.Modes = statement.StartTransaction, p.transactionModes(false)
	case p.Accept("set", "transaction"), p.Accept("set", "local", "transaction"), p.Accept("set", "session", "transaction"):
		p.RefuseAt("SET TRANSACTION SNAPSHOT", "snapshot")
		s.Action, s.Modes = statement.SetTransaction, p.transactionModes(true)
	case p.Accept("set", "session", "characteristics"):
		p.Expect("as", "transaction")
		s.Action, s.Modes = statement.SetCharacteristics, p.transactionModes(true)
	case p.Accept("savepoint"):
		s.Action, s.Savepoint = statement.SetSavepoint, p.Ident().Name
	case p.Accept("release"):
		s.Action, s.Savepoint = statement.ReleaseSavepoint, p.savepointName()
	case p.At("commit", "prepared"), p.At("rollback", "prepared"):
		p.Refuse("two-phase commit")
	case p.Accept("commit"), p.Accept("end"):
		p.noiseWord()
		s.Action, s.Chain = statement.Commit, p.chain()
	case p.Accept("rollback"), p.Accept("abort"):
		if p.noiseWord(); p.Accept("to") {
			s.Action, s.Savepoint = statement.RollbackTo, p.savepointName()
		} else {
			s.Action, s.Chain = statement.Rollback, p.chain()
		}
	default:
		return nil
	}
	return &ast.Transaction{Transaction: s}
}

func (p parser) noiseWord() { _ = p.Accept("work") || p.Accept("transaction") }

func (p parser) chain() bool { return !p.Accept("and", "no", "chain") && p.Accept("and", "chain") }

func (p parser) savepointName() string {
	if p.Ahead(1).Kind != lexer.End {
		p.Accept("savepoint")
	}
	return p.Ident().Name
}

func (p parser) transactionModes(required bool) (modes []statement.Option) {
	for ; required || p.Peek().Kind != lexer.End; required = p.Accept(",") {
		mode := statement.Option{Pos: p.Pos()}
		switch {
		case p.Accept("isolation"):
			p.Expect("level")
			mode.Key, mode.Value = "transaction_isolation", p.isolationLevel()
		case p.Accept("read", "only"):
			mode.Key, mode.Value = "transaction_read_only", "on"
		case p.Accept("read", "write"):
			mode.Key, mode.Value = "transaction_read_only", "off"
		case p.Accept("deferrable"), p.Accept("not", "deferrable"):
			continue // It means something only to SERIALIZABLE.
		default:
			p.Unexpected()
			return nil
		}
		modes = append(modes, mode)
	}
	return modes
}

func (p parser) isolationLevel() string {
	switch {
	case p.Accept("serializable"):
		return "serializable"
	case p.Accept("repeatable", "read"):
		return "repeatable read"
	case p.Accept("read", "uncommitted"):
		return "read uncommitted"
	}
	p.Expect("read", "committed")
	return "read committed"
}

// truncate takes the options for sequences and foreign keys, since no table has either.
func (p parser) truncate() *ast.Truncate {
	s := &ast.Truncate{}
	p.Accept("table")
	for more := true; more; more = p.Accept(",") {
		p.Accept("only")
		s.Tables = append(s.Tables, p.Name())
	}
	_ = p.Accept("restart", "identity") || p.Accept("continue", "identity")
	p.cascade()
	return s
}

func (p parser) addColumns(table ast.Name) *ast.AddColumns {
	s := &ast.AddColumns{Table: table}
	for more := true; more; more = p.Accept(",") {
		if !p.Accept("add") {
			p.Refuse("ALTER TABLE with actions of several kinds")
		}
		p.refuse(addedConstraints, "alter table add", p.Pos())
		p.Accept("column")
		added, owner := ast.AddedColumn{IfNotExists: p.Accept("if", "not", "exists")}, &ast.CreateTable{Name: table}
		pos := p.Pos()
		added.ColumnDef = p.column(owner)
		if added.Text = p.TextSince(pos); owner.PrimaryKey != nil {
			p.Fail(sql.Unsupported("adding a PRIMARY KEY").At(owner.PrimaryKey.Pos))
		}
		s.Columns = append(s.Columns, added)
	}
	return s
}

package parser

import (
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/internal/ast"
	"github.com/millrace-sql/millrace/sql/internal/dialect"
	"github.com/millrace-sql/millrace/sql/internal/lexer"
)

func (p parser) createTable(s *ast.CreateTable) *ast.CreateTable {
	if span := int(p.Peek().Span); span > 0 && p.Ahead(span+1).Is("as") {
		p.Refuse("CREATE TABLE AS")
	}
	if p.Accept("(") {
		s.Columns = []ast.ColumnDef{}
		for more := !p.At(")"); more; more = p.Accept(",") {
			p.tableElement(s)
		}
		p.Expect(")")
	}
	if p.Accept("partitioned", "by") {
		s.PartitionedBy = p.Idents()
	}
	p.refuse(otherTableClauses, "create table", p.Pos())
	if p.Accept("with") {
		s.Options = p.options()
		p.refuse(otherTableClauses, "create table", p.Pos())
	} else if s.Columns == nil {
		p.Unexpected()
	}
	return s
}

func (p parser) tableElement(s *ast.CreateTable) {
	named := p.constraintName()
	p.refuse(otherConstraints, "", p.Pos())
	p.RefuseAt("CREATE TABLE LIKE", "like")
	if p.At("exclude", "using") || p.At("exclude", "(") {
		p.Refuse("EXCLUDE")
	}
	switch pos := p.Pos(); {
	case named || p.At("primary"):
		p.Expect("primary", "key")
		p.primaryKey(s, pos, p.Idents())
	case p.Accept("watermark", "for"):
		if s.Watermark != nil {
			p.Fail(sql.Errorf(sql.InvalidTableDefinition, `multiple watermarks for table "%s" are not allowed`, s.Name.Name).At(pos))
		}
		s.Watermark = &ast.Watermark{Pos: pos, Column: p.Ident()}
		p.Expect("as")
		s.Watermark.Expr, s.Watermark.ExprText = p.withText(dialect.Expr)
	default:
		s.Columns = append(s.Columns, p.column(s))
	}
}

// constraintName reads CONSTRAINT name, if that is next. Nothing can refer to the name, so it is not kept.
func (p parser) constraintName() bool {
	if !p.Accept("constraint") {
		return false
	}
	p.Ident()
	return true
}

func (p parser) withText(read func(*lexer.Cursor) ast.Expr) (ast.Expr, string) {
	pos := p.Pos()
	expr := read(p.Cursor)
	return expr, p.TextSince(pos)
}

// primaryKey reads what follows PRIMARY KEY and its columns.
func (p parser) primaryKey(s *ast.CreateTable, pos int, columns []ast.Ident) {
	if s.PrimaryKey != nil {
		p.Fail(sql.Errorf(sql.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, s.Name.Name).At(pos))
	}
	s.PrimaryKey = &ast.PrimaryKey{Pos: pos, Columns: columns, NotEnforced: p.Accept("not", "enforced")}
	p.refuse(otherKeyClauses, "primary key", p.Pos())
}

func (p parser) column(s *ast.CreateTable) ast.ColumnDef {
	column := ast.ColumnDef{Name: p.Ident()}
	if p.Accept("as") {
		column.Computed, column.ExprText = p.withText(dialect.Expr)
		p.refuse(otherColumnClauses, "", p.Pos())
		return column
	}
	column.Type = new(dialect.Type(p.Cursor))
	conflict := func(problem string, pos int) {
		p.Fail(sql.Errorf(sql.SyntaxError, `%s for column "%s" of table "%s"`, problem, column.Name.Name, s.Name.Name).At(pos))
	}
	for nullable := false; ; {
		named := p.constraintName()
		p.refuse(otherColumnClauses, "", p.Pos())
		pos := p.Pos()
		switch {
		case p.Accept("not"):
			p.Expect("null")
			column.NotNull = true
		case p.Accept("null"):
			nullable = true
		case p.Accept("default"):
			if column.Default != nil {
				conflict("multiple default values specified", pos)
			}
			column.Default, column.ExprText = p.withText(dialect.SimpleExpr)
		case p.At("generated"):
			if column.Computed != nil {
				conflict("multiple generation clauses specified", pos)
			}
			p.generated(&column)
		case column.Metadata == "" && p.Accept("metadata"):
			p.metadata(&column)
		case p.Accept("primary"):
			p.Expect("key")
			p.primaryKey(s, pos, []ast.Ident{column.Name})
		case named:
			p.Unexpected()
		default:
			return column
		}
		if column.Default != nil && column.Computed != nil {
			conflict("both default and generation expression specified", pos)
		}
		if column.Metadata != "" && column.Computed != nil {
			conflict("both METADATA and generation expression specified", pos)
		}
		if nullable && column.NotNull {
			conflict("conflicting NULL/NOT NULL declarations", pos)
		}
	}
}

func (p parser) metadata(column *ast.ColumnDef) {
	column.Metadata = column.Name.Name
	if p.Accept("from") {
		key := p.ExpectKind(lexer.String)
		if column.Metadata = key.Text; key.Text == "" {
			p.Fail(sql.Errorf(sql.InvalidParameterValue, "a METADATA key must not be empty").At(key.Pos))
		}
	}
	column.Virtual = p.Accept("virtual")
}

func (p parser) generated(column *ast.ColumnDef) {
	if p.At("generated", "by") || p.At("generated", "always", "as", "identity") {
		p.Refuse("GENERATED AS IDENTITY")
	}
	p.Expect("generated", "always", "as", "(")
	column.Computed, column.ExprText = p.withText(dialect.Expr)
	p.Expect(")", "stored")
}

package postgres

import (
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/operator"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Parser is a driver.Reader of the rows that it was last fed, with their values in the declared types.
// The position of a row or a bad record is its place in what was fed.
type Parser struct {
	columns []catalog.Column
	// named describes the text, for the report of a bad record.
	named []jobgraph.Column
	text  *batch.Batch
	rows  batch.Batch
	bad   []driver.BadRecord
}

// NewParser returns a Parser of the source's columns, none of which is computed.
func NewParser(source *jobgraph.Source) *Parser {
	p := &Parser{}
	for _, position := range source.Columns {
		c := source.Table.Columns[position]
		p.columns, p.named = append(p.columns, c), append(p.named, jobgraph.Column{Name: c.Name, Type: types.Of(types.Text)})
		p.rows.Cols = append(p.rows.Cols, batch.NewVector(c.Type))
	}
	return p
}

// Feed borrows rows of PostgreSQL's text forms until the next Read returns.
func (p *Parser) Feed(text *batch.Batch) { p.text = text }

func (p *Parser) Read() (*batch.Batch, []driver.BadRecord, error) {
	p.rows.Reset()
	p.bad = p.bad[:0]
	for row := range p.text.Len {
		if err := p.parseRow(row); err != nil {
			for _, v := range p.rows.Cols {
				v.Truncate(p.rows.Len)
			}
			raw := operator.RejectRow(operator.Parse, err, p.text, row, p.named).Raw
			p.bad = append(p.bad, driver.BadRecord{Position: int64(row), Raw: raw, Err: err})
			continue
		}
		p.rows.Len++
		p.rows.Positions = append(p.rows.Positions, int64(row))
	}
	return &p.rows, p.bad, nil
}

func (p *Parser) parseRow(row int) *sql.Error {
	for i := range p.columns {
		switch c, text, v := &p.columns[i], p.text.Cols[i], p.rows.Cols[i]; {
		case text.IsNull(row) && c.NotNull:
			return sql.Errorf(sql.NotNullViolation, "null value in column %q violates not-null constraint", c.Name).
				WithHint("Declare the column without NOT NULL.")
		case text.IsNull(row):
			v.AppendNull()
		case c.Type.IsText() && !c.Type.Limited:
			v.AppendBytes(text.Bytes(row))
		default:
			value, err := types.Parse(c.Type, format.View(text.Bytes(row)))
			if err != nil {
				return sql.Errorf(sql.AsError(err).Code, "column %q: %v", c.Name, err).WithHint("Declared as TEXT, it would take any value.")
			}
			v.AppendValue(value)
		}
	}
	return nil
}

// Position is nil, as there is nothing to resume.
func (p *Parser) Position() []byte { return nil }

// Close does nothing.
func (p *Parser) Close() error { return nil }

package script

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/sql/types"
)

// alignedRows is how many rows are held back to line up their columns.
const alignedRows = 1000

var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`, "\v", `\v`, "\f", `\f`)

// A printer is the pgwire.Result of one statement. It prints rows as psql does, with nothing for NULL.
type printer struct {
	out   *tabwriter.Writer
	table bool
	rows  int
	// zone is needed only by Rows.
	zone func() types.Zone
}

func newPrinter(out io.Writer) *printer {
	return &printer{out: tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)}
}

func (p *printer) Columns(columns []pgwire.Column) error {
	names := make([]*string, len(columns))
	for i := range columns {
		names[i] = &columns[i].Name
	}
	p.table = true
	return p.line(names)
}

func (p *printer) Rows(b *batch.Batch) (err error) {
	for row := 0; row < b.Len && err == nil; row++ {
		err = p.row(rest.TextOf(b, row, p.zone()))
	}
	return err
}

func (p *printer) row(values []*string) error {
	err := p.line(values)
	if p.rows++; err == nil && p.rows%alignedRows == 0 {
		return p.out.Flush()
	}
	return err
}

func (p *printer) line(values []*string) error {
	cells := make([]string, len(values))
	for i, value := range values {
		if value != nil {
			cells[i] = oneLine.Replace(*value)
		}
	}
	_, err := fmt.Fprintln(p.out, strings.Join(cells, "\t| "))
	return err
}

// finish ends a table with its count, and prints the tag of any other statement.
func (p *printer) finish(tag string) error {
	switch {
	case p.table && p.rows == 1:
		tag = "(1 row)"
	case p.table:
		tag = fmt.Sprintf("(%d rows)", p.rows)
	}
	if _, err := fmt.Fprintln(p.out, tag); err != nil {
		return err
	}
	return p.out.Flush()
}

func (o Output) print(result *rest.Result) (err error) {
	for _, notice := range result.Notices {
		o.notice(notice)
	}
	p := newPrinter(o.Results)
	if result.Columns != nil {
		columns := make([]pgwire.Column, len(result.Columns))
		for i, column := range result.Columns {
			columns[i].Name = column.Name
		}
		err = p.Columns(columns)
	}
	for i := 0; i < len(result.Rows) && err == nil; i++ {
		err = p.row(result.Rows[i])
	}
	if err != nil {
		return err
	}
	return p.finish(result.Tag)
}

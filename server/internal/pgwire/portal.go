package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// ErrPortalClosed is the cause with which a statement's context ends when no more of its rows are wanted.
var ErrPortalClosed = errors.New("the portal was closed")

// A portal is one execution of a statement, and its Result. Under a row limit the statement runs as a coroutine,
// which is parked inside Rows from one Execute message to the next. So no rows are gathered.
type portal struct {
	conn    *conn
	source  *Prepared
	values  []types.Value
	formats formats
	columns []Column
	// bytes is what it counts towards maxKeptBytes.
	bytes int
	// mark is the PortalMark from before its opening.
	mark int
	// simple reports that the client expects a RowDescription, as it has not asked for one.
	simple bool
	// last reports that it ends a simple query.
	last bool

	ctx    context.Context
	cancel context.CancelCauseFunc

	// sent and limit count rows for the present Execute message. A limit of 0 is none.
	sent, limit int
	park        func(struct{}) bool
	resume      func() (struct{}, bool)
	abandon     func()

	finished bool
	tag      string
	err      error
}

// openPortal replaces any portal of that name.
func (c *conn) openPortal(name string, source *Prepared) *portal {
	c.closePortal(name)
	p := &portal{conn: c, source: source, mark: c.portalsOpened}
	c.portalsOpened++
	p.ctx, p.cancel = context.WithCancelCause(c.ctx)
	c.portals[name] = p
	return p
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		delete(c.portals, name)
		c.portalBytes -= p.bytes
		p.cancel(ErrPortalClosed)
		if p.abandon != nil {
			p.abandon()
		}
	}
}

// PortalMark implements Client.
func (c *conn) PortalMark() int { return c.portalsOpened }

// ClosePortals implements Client.
func (c *conn) ClosePortals(since int) {
	for name, p := range c.portals {
		if p.mark >= since && p != c.running.Load() {
			c.closePortal(name)
		}
	}
}

// run goes on until the statement ends or has sent limit rows.
func (p *portal) run(limit int) error {
	if err := p.conn.ctx.Err(); err != nil {
		return err
	}
	p.sent, p.limit = 0, limit
	p.conn.running.Store(p)
	defer p.conn.running.Store(nil)
	if timeout := p.conn.session.StatementTimeout(); timeout > 0 {
		defer time.AfterFunc(timeout, func() { p.cancel(ErrTimeout) }).Stop()
	}
	switch {
	case p.finished:
	case p.resume != nil:
		p.resume()
	case limit == 0:
		p.execute(nil)
	default:
		p.resume, p.abandon = iter.Pull(p.execute)
		p.resume()
	}
	switch {
	case !p.finished:
		p.conn.send(&pgproto3.PortalSuspended{})
	case p.err != nil:
		return within(p.source.text, p.err)
	case p.tag == SelectTag:
		p.conn.send(&pgproto3.CommandComplete{CommandTag: fmt.Appendf(nil, "%s %d", p.tag, p.sent)})
	default:
		p.conn.send(&pgproto3.CommandComplete{CommandTag: []byte(p.tag)})
	}
	return nil
}

func (p *portal) execute(park func(struct{}) bool) {
	p.park = park
	p.tag, p.err = p.source.Statement.Execute(p.ctx, Params{Types: p.source.Params, Values: p.values, Last: p.last}, p)
	p.finished = true
}

// Columns implements Result.
func (p *portal) Columns(columns []Column) error {
	switch {
	case len(columns) > math.MaxInt16:
		return sql.Errorf(sql.TooManyColumns, "a result can have at most %d columns", math.MaxInt16)
	case p.simple:
		p.conn.send(rowDescription(columns, nil))
	case !slices.Equal(columns, p.source.Columns):
		// A table was made again since Parse. Drivers know these words, and prepare the statement anew.
		return sql.Errorf(sql.FeatureNotSupported, "cached plan must not change result type")
	}
	p.columns = columns
	return nil
}

// Rows implements Result.
func (p *portal) Rows(b *batch.Batch) error {
	c, zone := p.conn, p.conn.session.Zone()
	for row := range b.Len {
		c.output = p.appendDataRow(c.output, b, row, zone)
		if p.sent++; p.sent == p.limit {
			if !p.park(struct{}{}) {
				return context.Canceled
			}
			zone = c.session.Zone()
		}
		if len(c.output) >= flushBytes {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	return p.ctx.Err()
}

// appendDataRow writes values straight from their columns into a DataRow message, and fills in lengths afterwards.
func (p *portal) appendDataRow(dst []byte, b *batch.Batch, row int, zone types.Zone) []byte {
	const null = math.MaxUint32
	start := len(dst) + 1
	dst = binary.BigEndian.AppendUint16(append(dst, 'D', 0, 0, 0, 0), uint16(len(p.columns)))
	for i := range p.columns {
		v, t := b.Cols[i], p.columns[i].Type
		dst = binary.BigEndian.AppendUint32(dst, null)
		if v.IsNull(row) {
			continue
		}
		value := len(dst)
		if p.formats.at(i) == pgproto3.TextFormat || t.IsText() {
			dst = v.AppendTextIn(zone, dst, row)
		} else {
			dst = types.AppendBinary(dst, t, v.Value(row))
		}
		binary.BigEndian.PutUint32(dst[value-4:], uint32(len(dst)-value))
	}
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

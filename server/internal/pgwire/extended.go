package pgwire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// formats holds no code (all text), one code for all values, or one for each.
type formats []int16

func (f formats) at(i int) int16 {
	if len(f) == 0 {
		return pgproto3.TextFormat
	}
	return f[min(i, len(f)-1)]
}

func (f formats) check(what string, values int) error {
	if len(f) > 1 && len(f) != values {
		return sql.Errorf(sql.ProtocolViolation, "bind message has %d %s formats but the statement has %d", len(f), what, values)
	}
	for _, code := range f {
		if code != pgproto3.TextFormat && code != pgproto3.BinaryFormat {
			return sql.Errorf(sql.InvalidParameterValue, "unsupported format code: %d", code)
		}
	}
	return nil
}

func (c *conn) parse(m *pgproto3.Parse) error {
	if m.Name == "" {
		c.statements.Remove("")
	}
	statements, err := c.parseText(m.Query)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sql.Errorf(sql.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	p := &Prepared{text: m.Query, paramOIDs: slices.Clone(m.ParameterOIDs), Description: Description{Params: make([]types.Type, len(m.ParameterOIDs))}}
	for i, oid := range m.ParameterOIDs {
		if p.Params[i], err = declaredType(oid); err != nil {
			return err
		}
	}
	if len(statements) == 1 {
		p.Statement = statements[0]
		if p.Description, err = p.Statement.Describe(p.Params); err != nil {
			return within(p.text, err)
		}
	}
	if err := c.statements.Add(m.Name, m.Query, p); err != nil {
		return err
	}
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(m *pgproto3.Bind) error {
	statement, err := c.statements.Find(m.PreparedStatement)
	if err != nil {
		return err
	}
	if m.DestinationPortal != "" && c.portals[m.DestinationPortal] != nil {
		return sql.Errorf(sql.DuplicateCursor, "cursor %q already exists", m.DestinationPortal)
	}
	values, err := readParams(m, statement, c.session.Zone())
	if err != nil {
		return err
	}
	if statement.Columns != nil {
		if err := formats(m.ResultFormatCodes).check("result", len(statement.Columns)); err != nil {
			return err
		}
	}
	bytes := keptBytes(m, statement)
	if c.portalBytes+bytes > maxKeptBytes {
		return sql.Errorf(sql.ProgramLimitExceeded, "the open portals of a session can take at most %d MiB", maxKeptBytes>>20).
			WithHint("Close the results that are no longer needed, or end the transaction.")
	}
	p := c.openPortal(m.DestinationPortal, statement)
	p.values, p.formats, p.bytes = values, m.ResultFormatCodes, bytes
	c.portalBytes += bytes
	c.send(&pgproto3.BindComplete{})
	return nil
}

// keptBytes is what a portal counts towards maxKeptBytes. It keeps its statement, even if that is closed.
func keptBytes(m *pgproto3.Bind, statement *Prepared) int {
	if m.DestinationPortal == "" {
		return 0
	}
	bytes := len(m.DestinationPortal) + len(statement.text)
	for _, data := range m.Parameters {
		bytes += len(data)
	}
	return max(leastPortalBytes, bytes)
}

// readParams copies the values out of the read buffer.
func readParams(m *pgproto3.Bind, statement *Prepared, zone types.Zone) ([]types.Value, error) {
	paramTypes := statement.Params
	if len(m.Parameters) != len(paramTypes) {
		return nil, sql.Errorf(sql.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d",
			len(m.Parameters), m.PreparedStatement, len(paramTypes))
	}
	codes := formats(m.ParameterFormatCodes)
	if err := codes.check("parameter", len(paramTypes)); err != nil {
		return nil, err
	}
	values := make([]types.Value, len(paramTypes))
	for i, data := range m.Parameters {
		var err error
		switch {
		case data == nil:
			values[i].Null = true
		case statement.paramOID(i) == pgtype.BPCharOID:
			values[i], err = types.Parse(paramTypes[i], strings.TrimRight(string(data), " "))
		case codes.at(i) == pgproto3.BinaryFormat && statement.paramOID(i) != pgtype.JSONOID: // That of json is its text.
			values[i], err = types.ParseBinary(paramTypes[i], data)
		default:
			values[i], err = zone.Parse(paramTypes[i], string(data))
		}
		if err != nil {
			fault := sql.AsError(err)
			fault.Detail = strings.TrimSpace(fmt.Sprintf("The value is that of parameter $%d. %s", i+1, fault.Detail))
			return nil, fault
		}
	}
	return values, nil
}

func (c *conn) describe(m *pgproto3.Describe) error {
	switch m.ObjectType {
	case 'S':
		statement, err := c.statements.Find(m.Name)
		if err != nil {
			return err
		}
		params := &pgproto3.ParameterDescription{}
		for i := range statement.Params {
			params.ParameterOIDs = append(params.ParameterOIDs, statement.paramOID(i))
		}
		c.send(params)
		c.send(rowDescription(statement.Columns, nil))
	case 'P':
		if columns := c.session.Cursor(m.Name); columns != nil && c.portals[m.Name] == nil {
			c.send(rowDescription(columns, nil))
			return nil
		}
		p, err := c.findPortal(m.Name)
		if err != nil {
			return err
		}
		c.send(rowDescription(p.source.Columns, p.formats))
	default:
		return sql.Errorf(sql.ProtocolViolation, "invalid DESCRIBE message subtype %d", m.ObjectType)
	}
	return nil
}

func (c *conn) execute(m *pgproto3.Execute) error {
	p, err := c.findPortal(m.Portal)
	switch {
	case err != nil:
		return err
	case p.source.Statement == nil:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.resume != nil && c.session.Status() == InFailedBlock:
		return ErrFailedBlock()
	case p.finished && p.source.Columns == nil:
		return sql.Errorf(sql.ObjectNotInPrerequisiteState, "portal %q cannot be run", m.Portal)
	}
	return p.run(max(int(int32(m.MaxRows)), 0))
}

func (c *conn) close(m *pgproto3.Close) error {
	switch m.ObjectType {
	case 'S':
		c.statements.Remove(m.Name)
	case 'P':
		c.closePortal(m.Name)
	default:
		return sql.Errorf(sql.ProtocolViolation, "invalid CLOSE message subtype %d", m.ObjectType)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) findPortal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sql.Errorf(sql.InvalidCursorName, "portal %q does not exist", name)
}

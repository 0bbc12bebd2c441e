package pgwire

import (
	"fmt"
	"maps"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A prepared statement has a nil statement if its text holds none.
type prepared struct {
	Description
	text      string
	statement Statement
}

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
		delete(c.statements, "")
	} else if c.statements[m.Name] != nil {
		return sql.Errorf(sql.DuplicatePreparedStatement, "prepared statement %q already exists", m.Name)
	}
	statements, err := c.parseText(m.Query)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return sql.Errorf(sql.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	p := &prepared{text: m.Query, Description: Description{Params: make([]types.Type, len(m.ParameterOIDs))}}
	for i, oid := range m.ParameterOIDs {
		if p.Params[i], err = declaredType(oid); err != nil {
			return err
		}
	}
	if len(statements) == 1 {
		p.statement = statements[0]
		if p.Description, err = p.statement.Describe(p.Params); err != nil {
			return within(p.text, err)
		}
	}
	c.statements[m.Name] = p
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(m *pgproto3.Bind) error {
	statement, err := c.findStatement(m.PreparedStatement)
	if err != nil {
		return err
	}
	if m.DestinationPortal != "" && c.portals[m.DestinationPortal] != nil {
		return sql.Errorf(sql.DuplicateCursor, "cursor %q already exists", m.DestinationPortal)
	}
	values, err := readParams(m, statement.Params)
	if err != nil {
		return err
	}
	if statement.Columns != nil {
		if err := formats(m.ResultFormatCodes).check("result", len(statement.Columns)); err != nil {
			return err
		}
	}
	p := c.openPortal(m.DestinationPortal, statement)
	p.values, p.formats = values, m.ResultFormatCodes
	c.send(&pgproto3.BindComplete{})
	return nil
}

// readParams copies the values out of the read buffer.
func readParams(m *pgproto3.Bind, paramTypes []types.Type) ([]types.Value, error) {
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
		case codes.at(i) == pgproto3.BinaryFormat:
			values[i], err = types.ParseBinary(paramTypes[i], data)
		default:
			values[i], err = types.Parse(paramTypes[i], string(data))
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
		statement, err := c.findStatement(m.Name)
		if err != nil {
			return err
		}
		params := &pgproto3.ParameterDescription{}
		for _, t := range statement.Params {
			params.ParameterOIDs = append(params.ParameterOIDs, t.OID())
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
	case p.source.statement == nil:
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
		delete(c.statements, m.Name)
	case 'P':
		c.closePortal(m.Name)
	default:
		return sql.Errorf(sql.ProtocolViolation, "invalid CLOSE message subtype %d", m.ObjectType)
	}
	c.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) findStatement(name string) (*prepared, error) {
	switch statement := c.statements[name]; {
	case statement != nil:
		return statement, nil
	case name == "":
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	default:
		return nil, sql.Errorf(sql.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	}
}

func (c *conn) findPortal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, sql.Errorf(sql.InvalidCursorName, "portal %q does not exist", name)
}

// Deallocate implements Client.
func (c *conn) Deallocate(name string) error {
	_, err := c.findStatement(name)
	delete(c.statements, name)
	return err
}

// DeallocateAll implements Client.
func (c *conn) DeallocateAll() {
	maps.DeleteFunc(c.statements, func(name string, _ *prepared) bool { return name != "" })
}

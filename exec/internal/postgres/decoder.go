package postgres

import (
	"fmt"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

// A Row holds the text of each of Captured.Columns, or nil for NULL.
type Row = [][]byte

// A Change is an insert, an update, a delete or, with neither row, a TRUNCATE. Its rows are the caller's.
type Change struct {
	// Table is a position in Capture.Tables.
	Table int
	// Old is nil for an insert. If the table has a Key, only those columns of it count. New is nil for a delete.
	Old, New Row
	// Unchanged lists the columns of New that were not sent, because they are large and the same as before.
	Unchanged []int
}

// A decoder turns the messages of pgoutput into changes.
type decoder struct {
	tables []Captured
	// places says, for each table, where its columns are in the server's rows.
	places [][]int

	changes       []Change
	inTransaction bool
	// reached is a place such that every transaction that ends at or before it has been decoded.
	reached LSN
}

func newDecoder(tables []Captured, from LSN) *decoder {
	return &decoder{tables: tables, places: make([][]int, len(tables)), reached: from}
}

func (d *decoder) decode(message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		d.inTransaction = true
	case *pglogrepl.CommitMessage:
		d.inTransaction = false
		d.reach(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		return d.learn(m)
	case *pglogrepl.InsertMessage:
		d.add(m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		if m.OldTuple == nil { // The key is the same as before.
			m.OldTuple = m.NewTuple
		}
		d.add(m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		d.add(m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			d.add(oid, nil, nil)
		}
	}
	return nil
}

// reach notes how far the server has read. After a start it first goes over old ground.
func (d *decoder) reach(place LSN) {
	if !d.inTransaction {
		d.reached = max(d.reached, place)
	}
}

// learn takes the description that comes before a table's first row, and again after each change to its definition.
func (d *decoder) learn(m *pglogrepl.RelationMessage) error {
	const partOfIdentity, fullIdentity = 1, 'f'
	for i, t := range d.tables {
		if t.OID != m.RelationID {
			continue
		}
		places, identified := make([]int, len(t.Columns)), len(t.Key) > 0 || m.ReplicaIdentity == fullIdentity
		for position, c := range t.Columns {
			place := slices.IndexFunc(m.Columns, func(sent *pglogrepl.RelationMessageColumn) bool { return sent.Name == c.Name })
			if place < 0 {
				return t.columnGone(c)
			}
			sent := m.Columns[place]
			if !c.keepsValuesAs(sent.DataType, sent.TypeModifier) {
				return t.columnRetyped(c, typeName(c, sent.DataType))
			}
			places[position] = place
			identified = identified && (sent.Flags&partOfIdentity != 0 || !slices.Contains(t.Key, position))
		}
		if !identified {
			return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the primary key or replica identity of PostgreSQL table %s was changed", t.Name).
				WithHint(startOver)
		}
		d.places[i] = places
	}
	return nil
}

// typeName describes the new type of a column as well as its number allows.
func typeName(old Column, oid uint32) string {
	switch t, known := types.WithOID(oid); {
	case oid == old.Type:
		return "another length or precision"
	case known:
		return t.String()
	default:
		return fmt.Sprintf("the type with OID %d", oid)
	}
}

// add makes a change for each table that mirrors the relation. A user's publication may bring others too.
func (d *decoder) add(oid uint32, before, after *pglogrepl.TupleData) {
	for i := range d.tables {
		if d.tables[i].OID != oid {
			continue
		}
		c := Change{Table: i, Old: d.pick(before, i), New: d.pick(after, i)}
		for position, value := range c.New {
			if value != nil || after.Columns[d.places[i][position]].DataType != pglogrepl.TupleDataTypeToast {
				continue
			}
			if c.Old != nil && c.Old[position] != nil {
				c.New[position] = c.Old[position]
			} else {
				c.Unchanged = append(c.Unchanged, position)
			}
		}
		d.changes = append(d.changes, c)
	}
}

func (d *decoder) pick(tuple *pglogrepl.TupleData, table int) Row {
	if tuple == nil {
		return nil
	}
	row := make(Row, len(d.places[table]))
	for position, place := range d.places[table] {
		row[position] = d.tables[table].Columns[position].text(tuple.Columns[place].Data)
	}
	return row
}

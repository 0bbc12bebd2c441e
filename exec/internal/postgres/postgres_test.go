package postgres

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/types"
)

func TestOptionsLeadToTheDatabase(t *testing.T) {
	for want, options := range map[string]map[string]string{
		"ada@db:6543/shop own":    {"url": "postgres://ada@db:6543/shop"},
		"ada@db:6543/shop s.t":    {"url": "jdbc:postgresql://db:6543/shop?sslmode=disable", "username": "ada", "table-name": "s.t"},
		"a b&c@db:1/x?y=z/'+ own": {"hostname": "db", "port": "1", "username": "a b&c", "database-name": "x?y=z/'+"},
		"ada@db:2/other own":      {"url": "postgresql://ada@db:2/shop", "database": "other"},
	} {
		o := option.NewSet(options, nil)
		a := readAddress("own", o)
		if err := o.Finish("postgres"); err != nil {
			t.Fatal(err)
		}
		config, err := pgx.ParseConfig(a.url)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s@%s:%d/%s %s", config.User, config.Host, config.Port, config.Database, a.table); got != want {
			t.Errorf("%v\n got %s\nwant %s", options, got, want)
		}
	}
}

func TestABadURLIsNotRepeated(t *testing.T) {
	for _, url := range []string{
		"postgres://ada:p@hunter2@127.0.0.1:1/shop", "postgres://ada:hunter2/x@127.0.0.1:1/shop", "host=127.0.0.1 password=hunter2",
		"postgres://ada:hunter2%zz@127.0.0.1:1/shop", "postgres://ada:hunter2@127.0.0.1:port/shop",
	} {
		o := option.NewSet(map[string]string{"url": url}, nil)
		a := readAddress("t", o)
		err := o.Failure()
		if err == nil {
			_, err = a.connect(t.Context(), nil)
		}
		if fault := sql.AsError(err); fault.Code != sql.InvalidParameterValue || strings.Contains(fmt.Sprint(*fault), "hunter2") {
			t.Errorf("%s: got %+v", url, *fault)
		}
	}
}

func TestSlotNamesFitAndDiffer(t *testing.T) {
	prefix, reader := strings.Repeat("p", 32), strings.Repeat("r", 47)
	names := map[string]bool{slotName(prefix, reader+"a", 0): true, slotName(prefix, reader+"b", 0): true, slotName(prefix, reader+"a", 1): true}
	for name := range names {
		if len(name) != nameBytes || len(names) != 3 || !strings.HasPrefix(name, prefix) {
			t.Fatal(names)
		}
	}
}

func TestWhichTypesFit(t *testing.T) {
	for _, c := range []struct {
		theirs      uint32
		ours        types.Kind
		read, write bool
	}{
		{pgtype.Int4OID, types.Int8, true, true},
		{pgtype.Int8OID, types.Int4, false, true},
		{pgtype.Int8OID, types.Numeric, true, true},
		{pgtype.Int8OID, types.Float8, true, false},
		{pgtype.Int8OID, types.Text, true, false},
		{pgtype.TextOID, types.Int8, false, true},
		{pgtype.DateOID, types.Timestamp, true, false},
		{pgtype.JSONOID, types.JSONB, true, true},
		{pgtype.InetOID, types.Text, true, true},
		{pgtype.InetOID, types.Int8, false, false},
	} {
		a, ours := attribute{base: c.theirs}, types.Of(c.ours)
		if a.readableAs(ours) != c.read || a.writableFrom(ours) != c.write {
			t.Errorf("type %d as %s: read %t, write %t", c.theirs, ours, a.readableAs(ours), a.writableFrom(ours))
		}
	}
}

func TestAnUpdateIsOneLineOfTheStage(t *testing.T) {
	b := batch.New([]types.Type{types.Of(types.Int8), types.Of(types.Text)})
	b.AppendValues(types.Value{Int: 1}, types.Value{Text: "old"})
	b.AppendValues(types.Value{Int: 1}, types.Value{Text: "a\tb\r\n\\N"})
	b.AppendValues(types.Value{Int: 2}, types.Value{})
	b.AppendValues(types.Value{Null: true}, types.Value{Null: true})
	b.Weights = []int64{-1, 1, -1, 1}
	lines := &copyLines{key: []int{0}, nullKeys: map[int]bool{}}
	lines.add(b)
	if want := "t\t1\ta\\tb\\r\\n\\\\N\nf\t2\t\nt\t\\N\t\\N\n"; string(lines.text) != want || !lines.deletes || !lines.nullKeys[0] {
		t.Errorf("got %q %+v, want %q", lines.text, lines.nullKeys, want)
	}
	if got := lines.show(3); got != "null, null" {
		t.Errorf("the third line shows as %q", got)
	}
}

// tuple takes "-" for NULL and "=" for a value that is unchanged.
func tuple(values ...string) *pglogrepl.TupleData {
	data := &pglogrepl.TupleData{}
	for _, value := range values {
		column := &pglogrepl.TupleDataColumn{DataType: pglogrepl.TupleDataTypeText, Data: []byte(value)}
		if kind, special := map[string]uint8{"-": pglogrepl.TupleDataTypeNull, "=": pglogrepl.TupleDataTypeToast}[value]; special {
			column = &pglogrepl.TupleDataColumn{DataType: kind}
		}
		data.Columns = append(data.Columns, column)
	}
	return data
}

func newNotesDecoder() (*decoder, *pglogrepl.RelationMessage) {
	columns := []Column{{Name: "body", Type: pgtype.VarcharOID, Modifier: 14}, {Name: "id", Type: pgtype.TextOID}}
	return newDecoder([]Captured{{OID: 5, Name: "notes", Columns: columns, Key: []int{1}}}, 100),
		&pglogrepl.RelationMessage{RelationID: 5, Columns: []*pglogrepl.RelationMessageColumn{
			{Name: "id", DataType: pgtype.TextOID, Flags: 1}, {Name: "added"}, {Name: "body", DataType: pgtype.VarcharOID, TypeModifier: 24},
		}}
}

func TestDecodingATransaction(t *testing.T) {
	d, relation := newNotesDecoder()
	for _, message := range []pglogrepl.Message{
		&pglogrepl.BeginMessage{}, relation,
		&pglogrepl.InsertMessage{RelationID: 5, Tuple: tuple("1", "x", "a")},
		&pglogrepl.InsertMessage{RelationID: 6, Tuple: tuple("other")},
		&pglogrepl.UpdateMessage{RelationID: 5, NewTuple: tuple("1", "y", "=")},
		&pglogrepl.UpdateMessage{RelationID: 5, OldTuple: tuple("1", "-", "-"), NewTuple: tuple("=", "y", "b")},
		&pglogrepl.DeleteMessage{RelationID: 5, OldTuple: tuple("1", "-", "-")},
		&pglogrepl.TruncateMessage{RelationIDs: []uint32{6, 5}},
	} {
		if err := d.decode(message); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, c := range d.changes {
		got = append(got, fmt.Sprintf("%s %s %d", c.Old, c.New, c.Unchanged))
	}
	if want := "[] [a 1] []; [ 1] [ 1] [0]; [ 1] [b 1] []; [ 1] [] []; [] [] []"; strings.Join(got, "; ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, "; "), want)
	}
	if d.reach(300); d.reached != 100 {
		t.Errorf("a keepalive inside a transaction reached %d", d.reached)
	}
	err := d.decode(&pglogrepl.CommitMessage{TransactionEndLSN: 200})
	if d.reach(150); err != nil || d.reached != 200 {
		t.Errorf("reached %d, with error %v", d.reached, err)
	}
}

func TestAChangedDefinitionInTheStream(t *testing.T) {
	for want, alter := range map[string]func([]*pglogrepl.RelationMessageColumn){
		`"body" of PostgreSQL table notes was dropped`: func(c []*pglogrepl.RelationMessageColumn) { c[2].Name = "text" },
		"to bigint":         func(c []*pglogrepl.RelationMessageColumn) { c[0].DataType = pgtype.Int8OID },
		"to another length": func(c []*pglogrepl.RelationMessageColumn) { c[2].TypeModifier = 5 },
		"replica identity":  func(c []*pglogrepl.RelationMessageColumn) { c[0].Flags = 0 },
	} {
		d, relation := newNotesDecoder()
		alter(relation.Columns)
		if err := d.decode(relation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package pgcatalog

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/millrace-sql/millrace/server/internal/systable"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

const (
	catalogSchema     = "pg_catalog"
	informationSchema = "information_schema"
	userSchema        = "public"
)

// A named is an object that has nothing but a name.
type named struct {
	oid  uint32
	name string
}

var namespaces = []named{{11, catalogSchema}, {2200, userSchema}, {13000, informationSchema}, {13001, systable.Schema}}

func oidOf(list []named, name string) uint32 {
	if i := slices.IndexFunc(list, func(n named) bool { return n.name == name }); i >= 0 {
		return list[i].oid
	}
	return 0
}

func nameOf(list []named, oid uint32) string {
	if i := slices.IndexFunc(list, func(n named) bool { return n.oid == oid }); i >= 0 {
		return list[i].name
	}
	return ""
}

// A table's OID follows from its id, and those of its index and its constraint come next. Any other object that
// PostgreSQL gives no fixed OID takes a hash of its name. All stay below 2^31, as some clients read them as integers.
const (
	firstTableOID = 16384
	oidsPerTable  = 3
	firstHashed   = 1 << 30
)

func tableOID(id catalog.TableID) uint32 { return firstTableOID + oidsPerTable*uint32(id) }

// A hasher gives out OIDs that differ from each other.
type hasher map[uint32]bool

func (taken hasher) oid(name string) uint32 {
	oid := firstHashed + crc32.ChecksumIEEE([]byte(name))%(firstHashed/2)
	for taken[oid] {
		oid++
	}
	taken[oid] = true
	return oid
}

// The values of pg_class.relkind.
const (
	plainTable       = "r"
	index            = "i"
	view             = "v"
	materializedView = "m"
	foreignTable     = "f"
)

var relationKinds = map[catalog.Kind]string{
	catalog.Stored: plainTable, catalog.External: foreignTable, catalog.Sink: materializedView, catalog.View: view,
}

// A relation is a row of pg_class.
type relation struct {
	oid                uint32
	schema, name, kind string
	// table has the columns. An index has those of its key, and a streaming query with INTO has none.
	table *catalog.Table
	// definition is the statement that made a view or a streaming query.
	definition string
	// into is the table that a streaming query writes, if that is not its own.
	into string
	// index is that of the table's key, if it has one, and indexed is an index's table.
	index, indexed *relation
}

func (r *relation) holdsRows() bool {
	return r.table.Kind == catalog.Stored || r.table.Kind == catalog.Sink
}

func (r *relation) qualifiedName() string { return r.schema + "." + scalar.QuoteName(r.name) }

// objects is all that the catalogs list.
type objects struct {
	*Snapshot
	relations []*relation
	byOID     map[uint32]*relation
	byName    map[[2]string]*relation
	// servers are the connectors in use.
	servers []named
	roles   []role
	// rowTypes has the row types of columns, by the modifiers that stand for them.
	rowTypes map[int32]types.Type
	// routines are many, and few statements read them.
	routines func() routines
	// fault is the first failure to read the server's catalog.
	fault error
}

func gather(s *Snapshot) *objects {
	o := &objects{Snapshot: s, byOID: map[uint32]*relation{}, byName: map[[2]string]*relation{}, rowTypes: map[int32]types.Type{}}
	o.routines = sync.OnceValue(o.gatherRoutines)
	o.gatherRoles()
	o.gatherSystemRelations()
	o.gatherUserRelations()
	for _, r := range o.relations {
		if r.holdsRows() && len(r.table.Key) > 0 {
			o.addIndex(r)
		}
	}
	return o
}

func (o *objects) note(err error) { o.fault = cmp.Or(o.fault, err) }

func (o *objects) add(r *relation) {
	o.relations, o.byOID[r.oid], o.byName[[2]string{r.schema, r.name}] = append(o.relations, r), r, r
	for _, column := range r.table.Columns {
		if element := elementOf(column.Type); element.Kind == types.Row {
			o.rowTypes[modifierOf(element)] = element
		}
	}
}

func (o *objects) gatherSystemRelations() {
	all, hashes := slices.Clone(definitions()), hasher{}
	for _, name := range systable.Names() {
		all = append(all, definition{table: systable.Table(name), kind: view})
	}
	for _, d := range all {
		r := &relation{oid: d.oid, schema: d.table.Schema, name: d.table.Name, kind: d.kind, table: d.table}
		if r.oid == 0 {
			r.oid = hashes.oid(r.qualifiedName())
		}
		o.add(r)
	}
}

func (o *objects) gatherUserRelations() {
	hashes := hasher{}
	for _, t := range o.View.Tables() {
		r := &relation{oid: tableOID(t.ID), schema: userSchema, name: t.Name, kind: relationKinds[t.Kind], table: t.Redacted()}
		if t.Kind == catalog.View {
			r.definition = t.Definition
		}
		if connector := connectorOf(t); connector != "" && oidOf(o.servers, connector) == 0 {
			o.servers = append(o.servers, named{hashes.oid(connector), connector})
		}
		o.add(r)
	}
	for _, q := range o.Cluster.Queries() {
		switch own := o.byOID[tableOID(q.Output.ID)]; {
		case own == nil: // The query is younger than the view.
		case q.Output.Kind == catalog.Sink:
			own.definition = q.Definition
		default:
			// The table of rejected rows is the one that every query owns, so it lends its id.
			o.add(&relation{
				oid: tableOID(q.Rejected.ID), schema: userSchema, name: q.Name, kind: materializedView,
				table: &catalog.Table{}, definition: q.Definition, into: q.Output.Name,
			})
		}
	}
}

func connectorOf(t *catalog.Table) string { return strings.ToLower(t.Options["connector"]) }

// addIndex names the index of a key as PostgreSQL would.
func (o *objects) addIndex(r *relation) {
	r.index = &relation{oid: r.oid + 1, schema: r.schema, kind: index, table: &catalog.Table{}, indexed: r}
	for _, position := range r.table.Key {
		column := r.table.Columns[position]
		r.index.table.Columns = append(r.index.table.Columns, catalog.Column{Name: column.Name, Type: column.Type})
	}
	for n := 0; r.index.name == "" || o.byName[[2]string{r.schema, r.index.name}] != nil; n++ {
		suffix := choose(r.kind == plainTable, "_pkey", "_key") + choose(n > 0, strconv.Itoa(n), "")
		r.index.name = strings.ToValidUTF8(r.name[:min(len(r.name), types.MaxNameBytes-len(suffix))], "") + suffix
	}
	o.add(r.index)
}

// isPrimary reports whether r is the index of a primary key. A sink table's key is only unique, as it may hold NULLs.
func (r *relation) isPrimary() bool { return r.kind == index && r.indexed.kind == plainTable }

func (r *relation) constraintOID() uint32 { return r.oid + 1 }

func (r *relation) columnList() string {
	names := make([]string, len(r.table.Columns))
	for i, column := range r.table.Columns {
		names[i] = scalar.QuoteName(column.Name)
	}
	return strings.Join(names, ", ")
}

// keyNumbers returns the attnum of each column of an index.
func (r *relation) keyNumbers() (attnums []int) {
	for _, position := range r.indexed.table.Key {
		attnums = append(attnums, position+1)
	}
	return attnums
}

func (r *relation) indexDefinition(tableName string) string {
	return fmt.Sprintf("CREATE UNIQUE INDEX %s ON %s USING btree (%s)%s",
		scalar.QuoteName(r.name), tableName, r.columnList(), choose(r.isPrimary(), "", " NULLS NOT DISTINCT"))
}

// queryText is pg_get_viewdef.
func (o *objects) queryText(r *relation) types.Value {
	if r.definition == "" {
		return null
	}
	query, err := binder.QueryText(r.definition)
	o.note(err)
	return text(" " + query + ";")
}

// expression returns a column's default, or what computes it, as SQL. It is empty if there is neither.
func (r *relation) expression(column catalog.Column) string {
	e := cmp.Or(column.Computed, column.Default)
	if e == nil {
		return ""
	}
	if e.Op == scalar.OpCast || e.Op == scalar.OpAssign {
		if _, err := scalar.Cast(scalar.Null(e.Args[0].Type), e.Type, scalar.Assignment); err == nil && !e.Type.IsText() {
			e = &e.Args[0] // The column's type implies it.
		}
	}
	var words []string
	for _, column := range r.table.Columns {
		words = append(words, scalar.QuoteName(column.Name))
	}
	// Format is for people. These two forms need another spelling to be read back as SQL.
	return e.Rewrite(func(part scalar.Expr) scalar.Expr {
		switch {
		case part.Op == "current_user" || part.Op == "current_date" || part.Op == "localtimestamp":
			words = append(words, strings.ToUpper(string(part.Op)))
			return scalar.Column(len(words)-1, part.Type)
		case part.Literal != nil && (part.Type.Kind == types.Array || part.Type.Kind == types.Row):
			return scalar.Expr{Op: scalar.OpCast, Type: part.Type, Args: []scalar.Expr{scalar.Const(types.Of(types.Text), text(*part.Literal))}}
		default:
			return part
		}
	}).Format(func(position int) string { return words[position] })
}

// description says what PostgreSQL has no column for. attnum is 0 for the relation itself.
func (r *relation) description(attnum int) string {
	switch watermark := r.table.Watermark; {
	case attnum == 0 && r.into != "":
		return "Streaming query into " + scalar.QuoteName(r.into)
	case watermark == nil || watermark.Column+1 != attnum:
		return ""
	case r.table.Kind == catalog.Sink:
		return "Event time"
	default:
		delay := types.Value{Span: types.Span{Micros: watermark.Delay}}
		return "Event time, with a watermark delay of " + string(types.AppendText(nil, types.Of(types.Interval), delay))
	}
}

func (o *objects) bytes(r *relation) int64 {
	if !r.holdsRows() {
		return 0
	}
	return o.View.Bytes(r.table.ID)
}

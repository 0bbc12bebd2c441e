package binder_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// commonSchema is valid in PostgreSQL too.
const commonSchema = `
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT NOT NULL DEFAULT 'nobody', amount NUMERIC(10,2));
CREATE TABLE t (a INT, b INT, s TEXT);
CREATE TABLE kinds (flag BOOLEAN, i2 SMALLINT, i4 INT, i8 BIGINT, f4 REAL, f8 DOUBLE PRECISION, n NUMERIC, s TEXT,
  v VARCHAR(3), d DATE, ts TIMESTAMP, tz TIMESTAMPTZ, span INTERVAL);
CREATE TABLE audit (note TEXT, made TIMESTAMPTZ DEFAULT now(), author TEXT DEFAULT current_user);`

const streamingSchema = `
CREATE TABLE clicks (page TEXT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE TABLE feed (id INT PRIMARY KEY NOT ENFORCED, body TEXT) WITH (connector = 'file', path = 'feed');
CREATE TABLE void WITH (connector = 'blackhole');`

// tables is a catalog keyed by schema and name.
type tables map[[2]string]*catalog.Table

func (c tables) Table(schema, name string) *catalog.Table { return c[[2]string{schema, name}] }

func (c tables) Names(schema string) []string {
	var names []string
	for key := range c {
		if key[0] == schema {
			names = append(names, key[1])
		}
	}
	slices.Sort(names)
	return names
}

func (c tables) add(schema string, table *catalog.Table) {
	table.ID = catalog.TableID(len(c) + 1)
	c[[2]string{schema, table.Name}] = table
}

// newEnv returns an environment for describing statements over the test schemas and any further tables.
func newEnv(t *testing.T, further ...string) binder.Env {
	t.Helper()
	all := tables{}
	name := []catalog.Column{{Name: "name", Type: types.Of(types.Text)}}
	all.add("millrace", &catalog.Table{Name: "queries", Kind: catalog.Virtual, Columns: name})
	all.add("public", &catalog.Table{Name: "spend", Kind: catalog.Sink, Columns: name})
	definitions, err := binder.Parse(commonSchema + streamingSchema + strings.Join(further, ";"))
	if err != nil {
		t.Fatal(err)
	}
	for _, definition := range definitions {
		// The session that defines a table differs from the one that uses it, and must leave no trace.
		bound, err := binder.Bind(definition, binder.Env{Catalog: all, User: "creator"})
		if err != nil {
			t.Fatal(err)
		}
		all.add("public", bound.Statement.(*statement.CreateTable).Table)
	}
	return binder.Env{
		Catalog: all, Now: time.Date(2026, 3, 4, 5, 6, 7, 891_000_000, time.UTC),
		User: "ada", Database: "shop", Version: "millrace test",
	}
}

// bind binds one statement, and checks what holds of every result.
func bind(t *testing.T, text string, env binder.Env) (binder.Bound, error) {
	t.Helper()
	parsed, err := binder.Parse(text)
	if err != nil {
		return binder.Bound{}, err
	}
	bound, err := binder.Bind(parsed[0], env)
	if pristine, _ := binder.Parse(text); !reflect.DeepEqual(parsed, pristine) {
		t.Errorf("binding changed the syntax of %s", text)
	}
	if err != nil {
		if !errors.As(err, new(*sql.Error)) {
			t.Errorf("%s: the error %q has no SQLSTATE", text, err)
		}
		return bound, err
	}
	for _, plan := range plansOf(bound.Statement) {
		if err := checkPlan(plan, map[int]bool{}); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	return bound, nil
}

func mustBind(t *testing.T, text string, env binder.Env) binder.Bound {
	t.Helper()
	bound, err := bind(t, text, env)
	if err != nil {
		t.Fatalf("%.200s: %v", text, err)
	}
	return bound
}

func plansOf(s statement.Statement) []logical.Node {
	switch s := s.(type) {
	case *statement.Select:
		return []logical.Node{s.Plan}
	case *statement.Insert:
		if s.OnConflict != nil && s.OnConflict.Update != nil {
			return []logical.Node{s.Plan, s.OnConflict.Update}
		}
		return []logical.Node{s.Plan}
	case *statement.Update:
		return []logical.Node{s.Plan}
	case *statement.Delete:
		return []logical.Node{s.Plan}
	case *statement.CopyFrom:
		return plansOf(s.Insert)
	case *statement.CreateQuery:
		return []logical.Node{s.Plan}
	case *statement.Explain:
		return plansOf(s.Statement)
	default:
		return nil
	}
}

// checkPlan checks the promises of package logical: each id is made once, and each expression is
// well typed and reads only its node's input.
func checkPlan(node logical.Node, made map[int]bool) error {
	available := map[int]types.Type{}
	for _, input := range node.Inputs() {
		if err := checkPlan(input, made); err != nil {
			return err
		}
		for _, column := range input.Columns() {
			available[column.ID] = column.Type
		}
	}
	var faults []error
	output := map[int]bool{}
	for _, column := range node.Columns() {
		_, passed := available[column.ID]
		if column.ID < 1 || output[column.ID] || made[column.ID] && !passed || column.Type.Kind == types.Unknown {
			faults = append(faults, fmt.Errorf("%T has the bad column %+v", node, column))
		}
		output[column.ID], made[column.ID] = true, true
	}
	exprs, wanted := exprsOf(node, available)
	for i, e := range exprs {
		if i < len(wanted) && e.Type != wanted[i] {
			faults = append(faults, fmt.Errorf("%T has a %s in place of a %s", node, e.Type, wanted[i]))
		}
		e.Walk(func(part scalar.Expr) { faults = append(faults, checkExpr(part, available)) })
	}
	return errors.Join(faults...)
}

// exprsOf returns all that a node computes or reads, and the types that the first of those must have.
func exprsOf(node logical.Node, available map[int]types.Type) (exprs []scalar.Expr, wanted []types.Type) {
	read := func(ids ...int) {
		for _, id := range ids {
			exprs = append(exprs, scalar.Column(id, available[id]))
		}
	}
	switch n := node.(type) {
	case *logical.Values:
		for _, row := range n.Rows {
			exprs, wanted = append(exprs, row...), append(wanted, typesOf(n.Output)...)
		}
	case *logical.Project:
		return n.Exprs, typesOf(n.Output)
	case *logical.Filter:
		return []scalar.Expr{n.Condition}, []types.Type{types.Of(types.Bool)}
	case *logical.Limit:
		return []scalar.Expr{n.Offset, n.Count}, []types.Type{types.Of(types.Int8), types.Of(types.Int8)}
	case *logical.Window:
		read(n.EventTime)
	case *logical.Sort:
		for _, key := range n.Keys {
			read(key.Column)
		}
	case *logical.Aggregate:
		for _, key := range n.Keys {
			read(key.ID)
		}
		for _, call := range n.Calls {
			if read(call.Args...); call.Filter != nil {
				read(*call.Filter)
			}
		}
	}
	return exprs, wanted
}

func checkExpr(e scalar.Expr, available map[int]types.Type) error {
	valid := e.Type.Kind != types.Unknown
	switch e.Op {
	case scalar.OpColumn:
		valid = valid && available[e.Column] == e.Type
	case scalar.OpConst:
		_, err := e.Value()
		valid = valid && err == nil
	case scalar.OpCast, scalar.OpAssign, scalar.OpAnd, scalar.OpOr, scalar.OpCase, scalar.OpCoalesce, scalar.OpIn, scalar.OpRequire:
	default:
		_, valid = e.Signature()
	}
	if !valid {
		return fmt.Errorf("bad expression %+v", e)
	}
	return nil
}

func typesOf(columns []logical.Column) []types.Type {
	all := make([]types.Type, len(columns))
	for i, column := range columns {
		all[i] = column.Type
	}
	return all
}

package binder_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// commonSchema is valid in PostgreSQL too.
const commonSchema = `
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer TEXT NOT NULL DEFAULT 'nobody', amount NUMERIC(10,2));
CREATE TABLE t (a INT, b INT, s TEXT);
CREATE TABLE kinds (flag BOOLEAN, i2 SMALLINT, i4 INT, i8 BIGINT, f4 REAL, f8 DOUBLE PRECISION, n NUMERIC, s TEXT,
  v VARCHAR(3), d DATE, ts TIMESTAMP, tz TIMESTAMPTZ, span INTERVAL);
CREATE TABLE audit (note TEXT, made TIMESTAMPTZ DEFAULT now(), author TEXT DEFAULT current_user);
CREATE TABLE squares (side INT, square BIGINT GENERATED ALWAYS AS (side * side) STORED, label TEXT);
CREATE VIEW large (who) AS SELECT customer, amount AS total FROM orders WHERE amount > 100;
CREATE FUNCTION twice(n INT) RETURNS INT RETURN n + n;
CREATE FUNCTION twice(n NUMERIC) RETURNS NUMERIC LANGUAGE SQL AS 'SELECT 2 * $1';
CREATE FUNCTION greet(TEXT) RETURNS VARCHAR(9) STRICT RETURN concat('hello ', $1);
CREATE FUNCTION owner_of(wanted BIGINT) RETURNS TEXT LANGUAGE SQL AS $$ SELECT customer FROM orders WHERE id = wanted $$;`

const streamingSchema = `
CREATE TABLE clicks (page TEXT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE TABLE feed (id INT PRIMARY KEY NOT ENFORCED, body TEXT) WITH (connector = 'file', path = 'feed');
CREATE TABLE ticks (ms BIGINT, ts AS to_timestamp(ms / 1000.0), seen AS PROCTIME(), at ROW<x INT, tags ARRAY<STRING>>, WATERMARK FOR ts AS ts);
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
	functions := map[string][]*catalog.Function{}
	overloads := func(name string) []*catalog.Function { return functions[name] }
	for _, definition := range definitions {
		// The session that defines a table differs from the one that uses it, and must leave no trace.
		bound, err := binder.Bind(definition, binder.Env{Catalog: all, Functions: overloads, User: "creator"})
		if err != nil {
			t.Fatal(err)
		}
		switch s := bound.Statement.(type) {
		case *statement.CreateTable:
			all.add("public", s.Table)
		case *statement.CreateView:
			all.add("public", s.View)
		case *statement.CreateFunction:
			functions[s.Name.Text] = append(functions[s.Name.Text], s.Function)
		}
	}
	return binder.Env{
		Catalog: all, Functions: overloads, Now: time.Date(2026, 3, 4, 5, 6, 7, 891_000_000, time.UTC),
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
		if err := checkPlan(plan, nil); err != nil {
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

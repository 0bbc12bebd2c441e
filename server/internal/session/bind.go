package session

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/pgcatalog"
	"github.com/millrace-sql/millrace/server/internal/setting"
	"github.com/millrace-sql/millrace/server/internal/systable"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

const userSchema = "public"

// schemas is the binder's catalog.
type schemas struct {
	view *cluster.View
	// older are tables as a streaming query knew them. Columns that came later are hidden, and so is the
	// replacement of an external table.
	older []*catalog.Table
	// missed is the last name that was not among the users' tables.
	missed string
	// fault is the first failure to read the catalog.
	fault error
}

func (c *schemas) Table(schema, name string) *catalog.Table {
	switch schema {
	case userSchema:
		t := c.view.Table(name)
		if t == nil {
			c.missed = name
			return nil
		}
		for _, old := range c.older {
			switch {
			case old.ID != t.ID:
			case t.Kind == catalog.External:
				t = old
			case len(old.Columns) < len(t.Columns):
				t = new(*t)
				t.Columns = t.Columns[:len(old.Columns)]
			}
		}
		return t
	case systable.Schema:
		return systable.Table(name)
	default:
		return pgcatalog.Table(schema, name)
	}
}

func (c *schemas) Names(schema string) (names []string) {
	switch schema {
	case userSchema:
		for _, t := range c.view.Tables() {
			names = append(names, t.Name)
		}
	case systable.Schema:
		names = systable.Names()
	}
	return names
}

func (c *schemas) functions(name string) []*catalog.Function {
	overloads, err := c.view.Functions(name)
	c.fault = cmp.Or(c.fault, err)
	return overloads
}

func (s *session) bind(syntax binder.Parsed, paramTypes []types.Type, params []types.Value) (binder.Bound, error) {
	return s.bindIn(s.Zone(), syntax, paramTypes, params)
}

func (s *session) bindIn(zone types.Zone, syntax binder.Parsed, paramTypes []types.Type, params []types.Value, older ...*catalog.Table) (binder.Bound, error) {
	tables := &schemas{view: s.view(), older: older}
	defer tables.view.Release()
	bound, err := binder.Bind(syntax, binder.Env{
		Catalog: tables, Functions: tables.functions, ParamTypes: paramTypes, Params: params,
		Now: s.now(), StatementStart: time.Now(), Zone: zone, User: s.user, Database: s.database,
		Version: versionText(s.engine.Version),

		System: withSettings{s.catalogs(tables.view), s},
	})
	if err == nil {
		err = s.authorize(bound.Statement)
	} else if hasCode(err, sql.UndefinedTable) {
		err = s.pointToOutput(sql.AsError(err), tables.missed)
	}
	return bound, cmp.Or(tables.fault, err)
}

func versionText(release string) string {
	return fmt.Sprintf("PostgreSQL %s (millrace %s)", setting.ServerVersion, release)
}

// pointToOutput explains a missing table whose name is that of a query with INTO.
func (s *session) pointToOutput(missing *sql.Error, name string) *sql.Error {
	q, err := s.engine.Cluster.Query(name)
	if err != nil {
		return missing
	}
	missing = missing.WithDetail("Streaming query %q has no table of its own. It writes into %s table %q.", q.Name, q.Output.Kind, q.Output.Name)
	if q.Output.Kind == catalog.External {
		return missing.WithHint("Its rows go to the %s connector. Create the query without INTO to read them here.", q.Output.Options["connector"])
	}
	return missing.WithHint("Read its rows with SELECT * FROM %s.", quoteName(q.Output.Name))
}

func hasCode(err error, code sql.Code) bool { return err != nil && sql.AsError(err).Code == code }

// atName points an error that is about a name at that name.
func atName(name statement.Name, err error) error {
	if err == nil {
		return nil
	}
	switch fault := sql.AsError(err); fault.Code {
	case sql.UndefinedTable, sql.DuplicateTable, sql.WrongObjectType, sql.UndefinedObject:
		if fault.Pos == 0 {
			return fault.At(name.Pos)
		}
	}
	return err
}

// quoteName spells a name for SQL that a user may paste. Quotes are always right, even around a keyword.
func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

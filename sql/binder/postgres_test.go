//go:build integration

package binder_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/binder"
	"github.com/millrace-sql/millrace/sql/statement"
	"github.com/millrace-sql/millrace/sql/types"
)

// TestAgainstPostgres compares result columns, parameter types, and errors with their messages and positions.
func TestAgainstPostgres(t *testing.T) {
	url := os.Getenv("MILLRACE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL server")
	}
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	schema := "binder_" + strings.ToLower(rand.Text())
	if err := conn.Exec(t.Context(), "CREATE SCHEMA "+schema+"; SET search_path = "+schema+";"+commonSchema).Close(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := conn.Exec(t.Context(), "DROP SCHEMA "+schema+" CASCADE").Close(); err != nil {
			t.Error(err)
		}
	}()
	env := newEnv(t)
	for _, text := range commonStatements(t) {
		want, err := describeInPostgres(t, conn, text)
		bound, ourErr := bind(t, text, env)
		got := describeBound(bound)
		var theirs *pgconn.PgError
		if errors.As(err, &theirs) {
			want = fmt.Sprintf("%s at %d: %s", theirs.Code, theirs.Position, theirs.Message)
		} else if err != nil {
			t.Fatal(err)
		}
		if ourErr != nil {
			ours := sql.AsError(ourErr)
			if theirs != nil && theirs.Position == 0 {
				ours.Pos = 0 // We may point where PostgreSQL does not.
			}
			got = fmt.Sprintf("%s at %d: %s", ours.Code, ours.Pos, ours.Message)
		}
		if got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func describeInPostgres(t *testing.T, conn *pgconn.PgConn, text string) (string, error) {
	if strings.HasPrefix(text, "CREATE") {
		// PostgreSQL looks at a definition only when it runs it.
		return "[] []", conn.Exec(t.Context(), text).Close()
	}
	described, err := conn.Prepare(t.Context(), "", text, nil)
	if err != nil {
		return "", err
	}
	var columns []string
	for _, field := range described.Fields {
		columns = append(columns, fmt.Sprintf("%s:%d:%d", field.Name, field.DataTypeOID, field.TypeModifier))
	}
	return fmt.Sprint(described.ParamOIDs, columns), nil
}

func describeBound(bound binder.Bound) string {
	var (
		params  []uint32
		columns []string
	)
	for _, t := range bound.ParamTypes {
		params = append(params, t.OID())
	}
	if query, ok := bound.Statement.(*statement.Select); ok {
		for _, column := range query.Plan.Columns() {
			columns = append(columns, fmt.Sprintf("%s:%d:%d", column.Name, column.Type.OID(), typeModifier(column.Type)))
		}
	}
	return fmt.Sprint(params, columns)
}

func typeModifier(t types.Type) int {
	const header = 4
	switch {
	case t.Kind == types.Array:
		return typeModifier(t.Elem())
	case !t.Limited:
		return -1
	case t.Kind == types.Numeric:
		return (t.Precision<<16 | t.Scale) + header
	case t.Kind == types.Varchar:
		return t.Precision + header
	default:
		return t.Precision
	}
}

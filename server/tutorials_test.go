package server_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/sql/binder"
)

// tutorialStep is a block of SQL, and perhaps one of what psql then prints, less command tags and notices' details.
var tutorialStep = regexp.MustCompile("(?s)```sql\n(.*?)```\n(?:```text\n(.*?)```\n)?")

func TestTutorialsRunAsPrinted(t *testing.T) {
	t.Parallel()
	for _, page := range []string{"clickstream", "fraud", "flink"} {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			runTutorial(t, page, "")
		})
	}
}

// runTutorial puts postgresURL in the place of the page's own.
func runTutorial(t *testing.T, page, postgresURL string) {
	content, err := os.ReadFile("../docs/tutorials/" + page + ".md")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(content), "postgres://postgres@127.0.0.1:5432/shop", postgresURL)
	steps := tutorialStep.FindAllStringSubmatch(text, -1)
	if len(steps) == 0 || strings.Count(strings.Join(tutorialStep.Split(text, -1), ""), "```") > 0 {
		t.Fatal("the page must have steps, and no block outside them")
	}
	var screen strings.Builder
	millrace := connectAsPsql(t, urlOf(startServer(t, server.Config{})), &screen)
	var postgres *pgconn.PgConn
	if postgresURL != "" {
		postgres = connectAsPsql(t, postgresURL, &screen)
	}
	for _, step := range steps {
		conn := millrace
		if strings.HasPrefix(step[1], "-- In PostgreSQL") {
			conn = postgres
		}
		statements, err := binder.Parse(step[1])
		if err != nil {
			t.Fatal(step[1], err)
		}
		screen.Reset()
		for _, statement := range statements {
			result := conn.ExecParams(t.Context(), statement.Text(), nil, nil, nil, nil)
			columns := slices.Clone(result.FieldDescriptions())
			if read := result.Read(); read.Err != nil {
				t.Fatalf("%s\nfailed: %v", statement.Text(), read.Err)
			} else if len(columns) > 0 {
				screen.WriteString(aligned(columns, read.Rows))
			}
		}
		if screen.String() != step[2] {
			t.Errorf("%s\nprints\n%s\nbut the page shows\n%s", step[1], &screen, step[2])
		}
	}
}

func connectAsPsql(t *testing.T, url string, screen *strings.Builder) *pgconn.PgConn {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintf(screen, "%s:  %s\n", n.Severity, n.Message) }
	conn, err := pgconn.ConnectConfig(t.Context(), &config.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Conn().Close() })
	return conn
}

// aligned prints rows of ASCII as psql does, with no space at the end of a line.
func aligned(columns []pgconn.FieldDescription, rows [][][]byte) string {
	lines := make([][]string, 2+len(rows))
	for i, column := range columns {
		width, format := len(column.Name), " %-*s "
		for _, row := range rows {
			width = max(width, len(row[i]))
		}
		if slices.Contains([]uint32{pgtype.Int4OID, pgtype.Int8OID, pgtype.NumericOID}, column.DataTypeOID) {
			format = " %*s "
		}
		lines[0] = append(lines[0], fmt.Sprintf(" %-*s ", width, strings.Repeat(" ", (width-len(column.Name))/2)+column.Name))
		lines[1] = append(lines[1], strings.Repeat("-", width+2))
		for j, row := range rows {
			lines[2+j] = append(lines[2+j], fmt.Sprintf(format, width, row[i]))
		}
	}
	var table strings.Builder
	for i, cells := range lines {
		separator := "|"
		if i == 1 {
			separator = "+"
		}
		table.WriteString(strings.TrimRight(strings.Join(cells, separator), " ") + "\n")
	}
	if len(rows) == 1 {
		return table.String() + "(1 row)\n"
	}
	return table.String() + fmt.Sprintf("(%d rows)\n", len(rows))
}

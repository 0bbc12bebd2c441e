package nexmark

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed queries.sql
var queriesFile string

// A Query is one SELECT of queries.sql.
type Query struct{ Name, SQL string }

// Queries returns the named queries, or all of them if there are no names.
func Queries(names ...string) ([]Query, error) {
	var all []Query
	var known []string
	for _, block := range strings.Split(queriesFile, "\n-- name: ")[1:] {
		name, text, _ := strings.Cut(block, "\n")
		name = strings.TrimSpace(name)
		all = append(all, Query{name, strings.TrimSuffix(strings.TrimSpace(text), ";")})
		known = append(known, name)
	}
	if len(names) == 0 {
		return all, nil
	}
	chosen := make([]Query, len(names))
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return nil, fmt.Errorf("there is no query %q: choose from %s", name, strings.Join(known, " "))
		}
		chosen[i] = all[at]
	}
	return chosen, nil
}

const eventTime = "ts TIMESTAMP, WATERMARK FOR ts AS ts - INTERVAL '4' SECOND"

var tables = []struct{ name, columns string }{
	{"person", "id BIGINT, name TEXT, email TEXT, credit_card TEXT, city TEXT, state TEXT, extra TEXT, " + eventTime},
	{"auction", "id BIGINT, item_name TEXT, description TEXT, initial_bid BIGINT, reserve BIGINT, " +
		"expires TIMESTAMP, seller BIGINT, category BIGINT, extra TEXT, " + eventTime},
	{"bid", "auction BIGINT, bidder BIGINT, price BIGINT, channel TEXT, url TEXT, extra TEXT, " + eventTime},
	{"side_input", "key BIGINT, value TEXT"},
}

// CreateTables returns the statements that declare the files in dir.
func CreateTables(dir string) []string {
	statements := make([]string, len(tables))
	for i, t := range tables {
		statements[i] = fmt.Sprintf("CREATE TABLE %s (%s) WITH (connector = 'file', format = 'json', path = %s)",
			t.name, t.columns, quoted(filepath.Join(dir, t.name)))
	}
	return statements
}

// WritesFiles reports whether writing its result to files is part of the query's work.
func (q Query) WritesFiles() bool { return q.Name == "q10" }

// CreateFileSink returns the statement that declares a table in dir for the query that WritesFiles.
func CreateFileSink(table, dir string) string {
	return fmt.Sprintf("CREATE TABLE %s (auction BIGINT, bidder BIGINT, price BIGINT, ts TIMESTAMP, extra TEXT, dt TEXT, hm TEXT) "+
		"PARTITIONED BY (dt, hm) WITH (connector = 'file', format = 'csv', path = %s)", table, quoted(filepath.Join(dir, table)))
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

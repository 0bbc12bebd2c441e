package postgres

import (
	"fmt"
	"slices"
	"strings"
)

// stage takes the changes to a table with a key. Its columns are "kept", which is false for a delete, then c0, c1 and so on.
const stage = "pg_temp.millrace_stage"

// list joins what item makes of each declared column, given its position and quoted name. It skips empty items.
func (t *target) list(separator string, item func(position int, name string) string) string {
	var items []string
	for position, a := range t.columns {
		if text := item(position, quote(a.Name)); text != "" {
			items = append(items, text)
		}
	}
	return strings.Join(items, separator)
}

func (t *target) names() string {
	return t.list(", ", func(_ int, name string) string { return name })
}

func (t *target) copyStatement() string {
	if len(t.key) > 0 {
		return "COPY " + stage + " FROM STDIN"
	}
	return fmt.Sprintf("COPY %s (%s) FROM STDIN", t.quoted(), t.names())
}

func (t *target) insertNothing() string {
	nulls := t.list(", ", func(int, string) string { return "NULL" })
	return fmt.Sprintf("EXPLAIN INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s WHERE false", t.quoted(), t.names(), nulls)
}

func (t *target) createStage() string {
	columns := t.list(", ", func(position int, _ string) string {
		return fmt.Sprintf("c%d %s", position, t.columns[position].TypeName)
	})
	return fmt.Sprintf("CREATE TEMP TABLE %s (kept boolean, %s) ON COMMIT DELETE ROWS", stage, columns)
}

// merge returns the statements that apply the stage. nullKeys marks the key's columns in which it has a NULL.
//
// ON CONFLICT would not do: it checks NOT NULL on the columns that are left out even of a row that it only updates,
// and never matches a NULL.
func (t *target) merge(deletes bool, nullKeys map[int]bool) []string {
	sameKey := t.list(" AND ", func(position int, name string) string {
		switch {
		case !slices.Contains(t.key, position):
			return ""
		case nullKeys[position]:
			return fmt.Sprintf("(t.%s = s.c%d OR t.%[1]s IS NULL AND s.c%[2]d IS NULL)", name, position)
		default:
			return fmt.Sprintf("t.%s = s.c%d", name, position)
		}
	})
	assignments := t.list(", ", func(position int, name string) string {
		if slices.Contains(t.key, position) {
			return ""
		}
		return fmt.Sprintf("%s = s.c%d", name, position)
	})
	values := t.list(", ", func(position int, _ string) string { return fmt.Sprintf("s.c%d", position) })

	var statements []string
	if deletes {
		statements = append(statements, fmt.Sprintf("DELETE FROM %s t USING %s s WHERE NOT s.kept AND %s", t.quoted(), stage, sameKey))
	}
	if assignments != "" {
		statements = append(statements, fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE s.kept AND %s", t.quoted(), assignments, stage, sameKey))
	}
	return append(statements, fmt.Sprintf(
		"INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s s WHERE s.kept AND NOT EXISTS (SELECT FROM %[1]s t WHERE %[5]s)",
		t.quoted(), t.names(), values, stage, sameKey))
}

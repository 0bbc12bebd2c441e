package slt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// checkOutcome compares everything but the rows with what the record expects.
func (r *record) checkOutcome(result Result, err error) error {
	if r.code != "" {
		return r.checkError(err)
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return fmt.Errorf("failed with (%s) %s", pgErr.Code, describe(pgErr))
	}
	switch {
	case err != nil:
		return err
	case r.count != nil && result.tag.RowsAffected() != *r.count:
		return fmt.Errorf("got the tag %q, want a count of %d", result.tag, *r.count)
	case r.kind == queryRecord && len(result.fields) != r.columns:
		return fmt.Errorf("got %d columns, want %d", len(result.fields), r.columns)
	case r.noNotice && len(result.notices) > 0:
		return fmt.Errorf("got the notices %q, want none", result.notices)
	}
	for _, want := range r.notices {
		if !slices.ContainsFunc(result.notices, want.MatchString) {
			return fmt.Errorf("got the notices %q, want one that matches %q", result.notices, want)
		}
	}
	return nil
}

func (r *record) checkError(err error) error {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return fmt.Errorf("succeeded, want the error (%s) %s", r.code, r.message)
	case !ok:
		return err
	case pgErr.Code != r.code || !r.message.MatchString(describe(pgErr)):
		return fmt.Errorf("got the error (%s) %s\nwant (%s) %s", pgErr.Code, describe(pgErr), r.code, r.message)
	case r.position != 0 && int(pgErr.Position) != r.position:
		return fmt.Errorf("the error points at character %d, want %d", pgErr.Position, r.position)
	}
	return nil
}

// output returns the lines that follow a query's separator.
func (r *record) output(result Result, dir string) []string {
	lines := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		lines[i] = strings.ReplaceAll(row, dir, dirVariable)
	}
	if r.rowsort {
		slices.Sort(lines)
	}
	if r.colnames {
		lines = slices.Insert(lines, 0, heading(result.fields))
	}
	return lines
}

func heading(fields []pgconn.FieldDescription) string {
	types := pgtype.NewMap()
	words := make([]string, len(fields))
	for i, field := range fields {
		typeName := fmt.Sprint(field.DataTypeOID)
		if t, ok := types.TypeForOID(field.DataTypeOID); ok {
			typeName = t.Name
		}
		words[i] = field.Name + ":" + typeName
	}
	return strings.Join(words, " ")
}

func (r *record) checkOutput(lines []string) error {
	if !r.match {
		if !slices.Equal(lines, r.tail) {
			return fmt.Errorf("got\n%swant\n%s", joinLines(lines), joinLines(r.tail))
		}
		return nil
	}
	rest := joinLines(lines)
	for _, line := range r.tail {
		pattern, err := regexp.Compile("(?m)" + line)
		if err != nil {
			return err
		}
		found := pattern.FindStringIndex(rest)
		if found == nil {
			return fmt.Errorf("got\n%swhich lacks %q in its turn", joinLines(lines), line)
		}
		rest = rest[found[1]:]
	}
	return nil
}

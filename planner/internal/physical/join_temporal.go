package physical

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
	"github.com/millrace-sql/millrace/sql/types"
)

// temporalJoin lowers FOR SYSTEM_TIME AS OF. A left row meets one version at most, so it keeps its key.
func (b *Builder) temporalJoin(j *joining) (Stream, error) {
	left, stamps := j.Left, false
	if b.Streaming && !isPlainLog(left) && !slices.Contains(j.Condition.Columns(), j.AsOf) {
		left, stamps = withoutProctime(left, j.AsOf)
	}
	if err := b.lowerSides(j, left, j.Right); err != nil {
		return Stream{}, err
	}
	table, ids := tableUnder(j.Right)
	if err := j.findTableKey(table, ids); err != nil {
		return Stream{}, err
	}
	if table.Watermark != nil {
		j.times[1] = ids[table.Watermark.Column]
	}
	j.out.Key, j.out.AppendOnly = j.in[0].Key, j.in[0].AppendOnly
	if stamps {
		j.spec.Stamp = new(j.in[0].Position(j.AsOf))
	}
	if sources := j.in[0].eventTimes[j.AsOf]; !b.Streaming || sources != nil && len(sources) == 0 || isProctime(j.Left, j.AsOf) {
		j.planLookup(!b.Streaming || endsByItself(table))
	} else if err := b.planVersions(j, table); err != nil {
		return Stream{}, err
	}
	return b.addJoin(j), nil
}

// tableUnder returns the table that the right side reads, and the id of the copy of each column that reaches the join.
func tableUnder(n logical.Node) (*catalog.Table, map[int]int) {
	ids := map[int]int{}
	project, ok := n.(*logical.Project)
	if !ok {
		scan := n.(*logical.Scan)
		for i, position := range scan.Positions {
			ids[position] = scan.Output[i].ID
		}
		return scan.Table, ids
	}
	table, below := tableUnder(project.Input)
	for position, id := range below {
		if i := slices.IndexFunc(project.Exprs, func(e scalar.Expr) bool { return e.Op == scalar.OpColumn && e.Column == id }); i >= 0 {
			ids[position] = project.Output[i].ID
		}
	}
	return table, ids
}

// findTableKey takes as keys only the equalities that pick the right row. All else is tested on the version chosen.
func (j *joining) findTableKey(table *catalog.Table, ids map[int]int) error {
	if len(table.Key) == 0 {
		return sql.Errorf(sql.InvalidTableDefinition, "table %q has no primary key, so FOR SYSTEM_TIME AS OF cannot tell its rows' versions apart",
			table.Name).At(j.Pos).WithHint("Give it a PRIMARY KEY, or leave out FOR SYSTEM_TIME AS OF.")
	}
	for _, position := range table.Key {
		if !j.takeKey(ids[position]) {
			var names []string
			for _, position := range table.Key {
				names = append(names, table.Columns[position].Name)
			}
			return sql.Unsupported("a temporal join whose condition does not equate the whole primary key").At(j.Pos).
				WithDetail("Nothing in ON equals column %q of table %q.", table.Columns[position].Name, table.Name).
				WithHint("Compare each of (%s) by = with a value from the left side.", strings.Join(names, ", "))
		}
	}
	return nil
}

// takeKey moves an equality of a right column with a value of the left side from rest to keys.
func (j *joining) takeKey(id int) bool {
	for i, e := range j.rest {
		if e.Op != "=" && e.Op != scalar.OpIsNotDistinct {
			continue
		}
		for side, column := range e.Args {
			if value := e.Args[1-side]; tellsApart(column, id) && (len(value.Columns()) == 0 || j.readsOnly(0, value)) {
				j.keys = append(j.keys, joinKey{exprs: [2]scalar.Expr{value, column}, nullsMatch: e.Op != "=", condition: e})
				j.rest = slices.Delete(j.rest, i, i+1)
				return true
			}
		}
	}
	return false
}

// tellsApart reports whether e is a column, or a cast of it under which no two values become one.
func tellsApart(e scalar.Expr, id int) bool {
	if e.Op == scalar.OpCast && !e.CanFail() && (e.Type.Layout() != types.FloatLayout || e.Args[0].Type.Layout() == types.FloatLayout) {
		return tellsApart(e.Args[0], id)
	}
	return e.Op == scalar.OpColumn && e.Column == id
}

// planVersions describes a join on event time.
func (b *Builder) planVersions(j *joining, table *catalog.Table) error {
	left := j.in[0]
	sources, versions := left.eventTimes[j.AsOf], j.in[1].eventTimes[j.times[1]]
	switch {
	case sources == nil:
		return sql.Unsupported("FOR SYSTEM_TIME AS OF a value that is neither event time nor processing time").At(j.Pos).
			WithHint("Name the left table's WATERMARK column, or write FOR SYSTEM_TIME AS OF proctime().")
	case versions == nil:
		return sql.Errorf(sql.InvalidTableDefinition, "table %q has no event time, so its versions have no times", table.Name).At(j.Pos).
			WithHint("Give it a WATERMARK, or join its present rows with FOR SYSTEM_TIME AS OF proctime().")
	case !left.AppendOnly:
		return sql.Unsupported("a temporal join on event time of rows that can be updated or deleted").At(j.Pos).
			WithHint("On the left, read an append-only table, such as one with a WATERMARK and no primary key.")
	}
	versions.judge()
	for _, source := range versions {
		// A deletion takes effect at its own watermark.
		source.AllWatermarks = source.AllWatermarks || !j.in[1].AppendOnly
	}
	j.spec.AsOf, j.times[0], j.in[0] = jobgraph.AsOfEventTime, j.AsOf, b.dropLate(left, j.AsOf)
	j.out.eventTimes = map[int]origins{j.AsOf: slices.Concat(sources, versions)}
	return nil
}

// planLookup describes a join on processing time. It passes on the left's watermark, but nets the left's changes.
func (j *joining) planLookup(waitsForEnd bool) {
	if j.spec.AsOf = jobgraph.AsOfBarrier; waitsForEnd {
		j.spec.AsOf = jobgraph.AsOfEnd
	}
	if left := j.in[0]; left.AppendOnly {
		j.out.eventTimes, j.out.bounds = left.eventTimes, left.bounds
	}
}

// endsByItself reports whether a table is a file that is not followed, or generates a stated number of rows.
func endsByItself(table *catalog.Table) bool {
	switch options := table.Options; options["connector"] {
	case "file":
		follows, err := types.Parse(types.Of(types.Bool), options["follow"])
		return err != nil || !follows.Bool
	case "datagen":
		for key := range options {
			if key == "number-of-rows" || key == "number_of_rows" || strings.HasSuffix(key, ".end") {
				return true
			}
		}
	}
	return false
}

// definition returns the expression by which a Project computes one of its columns.
func definition(project *logical.Project, id int) (int, scalar.Expr) {
	i := slices.IndexFunc(project.Output, func(c logical.Column) bool { return c.ID == id })
	return i, project.Exprs[i]
}

// isProctime reports whether a column is a copy of proctime().
func isProctime(n logical.Node, id int) bool {
	if project, ok := n.(*logical.Project); ok {
		_, e := definition(project, id)
		return e.Op == "proctime" || e.Op == scalar.OpColumn && isProctime(project.Input, e.Column)
	}
	return slices.ContainsFunc(n.Inputs(), func(input logical.Node) bool {
		return slices.ContainsFunc(input.Columns(), func(c logical.Column) bool { return c.ID == id }) && isProctime(input, id)
	})
}

// isPlainLog reports whether rows are never retracted and have no event time, so that proctime() can cost them nothing.
func isPlainLog(n logical.Node) bool {
	switch n := n.(type) {
	case *logical.Scan:
		return n.Table.Watermark == nil && (n.Table.AppendOnly || n.Table.Kind == catalog.External)
	case *logical.Project, *logical.Filter:
		return isPlainLog(n.Inputs()[0])
	default:
		return false
	}
}

// withoutProctime puts NULL in place of a proctime() that nothing reads on its way to the join, which can then fill
// the column in. That way the rows keep their own event time, and may be retracted.
func withoutProctime(n logical.Node, id int) (logical.Node, bool) {
	switch n := n.(type) {
	case *logical.Filter:
		if input, ok := withoutProctime(n.Input, id); ok && !slices.Contains(n.Condition.Columns(), id) {
			return n.WithInputs([]logical.Node{input}), true
		}
	case *logical.Project:
		i, e := definition(n, id)
		if e.Op == "proctime" {
			blank := &logical.Project{Input: n.Input, Output: n.Output, Exprs: slices.Clone(n.Exprs)}
			blank.Exprs[i] = scalar.Null(e.Type)
			return blank, true
		}
		others := scalar.Expr{Args: slices.Delete(slices.Clone(n.Exprs), i, i+1)}
		if e.Op == scalar.OpColumn && !slices.Contains(others.Columns(), e.Column) {
			if input, ok := withoutProctime(n.Input, e.Column); ok {
				return n.WithInputs([]logical.Node{input}), true
			}
		}
	}
	return n, false
}

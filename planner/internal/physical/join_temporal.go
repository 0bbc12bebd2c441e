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
	if err := b.lowerSides(j); err != nil {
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
	switch n := n.(type) {
	case *logical.Scan:
		for i, position := range n.Positions {
			ids[position] = n.Output[i].ID
		}
		return n.Table, ids
	case *logical.Project:
		table, below := tableUnder(n.Input)
		for position, id := range below {
			if i := slices.IndexFunc(n.Exprs, func(e scalar.Expr) bool { return e.Op == scalar.OpColumn && e.Column == id }); i >= 0 {
				ids[position] = n.Output[i].ID
			}
		}
		return table, ids
	case *logical.Shared:
		return tableUnder(n.Plan)
	default:
		return tableUnder(n.Inputs()[0])
	}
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

// isProctime reports whether a column is a copy of proctime(), which a stream forgets when it loses its event times.
func isProctime(n logical.Node, id int) bool {
	i := slices.IndexFunc(n.Columns(), func(c logical.Column) bool { return c.ID == id })
	if i < 0 {
		return false
	}
	switch n := n.(type) {
	case *logical.Shared:
		return isProctime(n.Plan, id)
	case *logical.Project:
		e := n.Exprs[i]
		for e.Op == scalar.OpCast {
			e = e.Args[0]
		}
		return e.Op == "proctime" || e.Op == scalar.OpColumn && isProctime(n.Input, e.Column)
	default:
		return slices.ContainsFunc(n.Inputs(), func(input logical.Node) bool { return isProctime(input, id) })
	}
}

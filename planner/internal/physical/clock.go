package physical

import (
	"maps"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// BuildWithClock is Build, but sees to it that in a streaming query no volatile call is evaluated twice for a row,
// or with a time that has gone stale.
func (b *Builder) BuildWithClock(plan logical.Node) (Stream, error) {
	if !b.Streaming {
		return b.Build(plan)
	}
	result, err := b.Build(prepareVolatile(plan))
	if err != nil {
		return Stream{}, err
	}
	// The job does not wake to move a watermark of processing time for others, so their windows would not close.
	result.eventTimes = maps.Clone(result.eventTimes)
	maps.DeleteFunc(result.eventTimes, func(_ int, sources origins) bool { return len(sources) == 0 })
	for _, op := range b.operators() {
		if err := b.checkVolatile(&op); err != nil {
			return Stream{}, err
		}
	}
	return result, nil
}

// checkVolatile refuses a volatile call that lowering has left in an operator.
func (b *Builder) checkVolatile(op *jobgraph.Operator) error {
	if op.Source != nil || op.Stamp != nil {
		return nil // The only calls in a source are its table's defaults.
	}
	for _, e := range exprsIn(reflect.ValueOf(op)) {
		switch {
		case op.Values != nil && calls(e, readsTime):
			b.Notices = append(b.Notices, "now() in VALUES is computed once, when the query starts")
		case op.Values == nil && e.Volatile():
			return sql.Unsupported("a volatile function in the " + explain.Title(op) + " of a streaming query").
				WithDetail("Its value would differ from one evaluation to the next, so the result could not be kept up to date.").
				WithHint("Call it in the select list of a subquery, or compare with now() in WHERE or HAVING.")
		}
	}
	return nil
}

// exprsIn finds the expressions in plain data by reflection, so that no field of any operator can be missed.
func exprsIn(v reflect.Value) (found []scalar.Expr) {
	switch v.Kind() {
	case reflect.Pointer:
		return exprsIn(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			found = append(found, exprsIn(v.Index(i))...)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[scalar.Expr]() {
			return []scalar.Expr{v.Interface().(scalar.Expr)}
		}
		for _, field := range v.Fields() {
			found = append(found, exprsIn(field)...)
		}
	}
	return found
}

// A timeUse says what a query does with a column of processing time. A stream has one watermark,
// so the clock takes the place of a real one only where it must.
type timeUse int

const (
	asValue timeUse = iota
	// toLookUp is FOR SYSTEM_TIME AS OF, which needs to know the column but no watermark for it.
	toLookUp
	toCloseWindows
)

// A stampUse stands below a Project that calls proctime(), to tell calc what the operators above do with that.
type stampUse struct {
	input logical.Node
	use   timeUse
}

func (n *stampUse) Columns() []logical.Column                 { return n.input.Columns() }
func (n *stampUse) Inputs() []logical.Node                    { return []logical.Node{n.input} }
func (n *stampUse) WithInputs(in []logical.Node) logical.Node { return &stampUse{in[0], n.use} }

// prepareVolatile marks the uses of processing time, and moves volatile arguments of set-returning functions
// into Projects, where calc deals with them. Subtrees that were shared stay so.
func prepareVolatile(plan logical.Node) logical.Node {
	nodes := inputsFirst(plan, nil)
	uses := map[int]timeUse{}
	for _, n := range slices.Backward(nodes) {
		noteTimeUses(n, uses)
	}
	prepared := map[logical.Node]logical.Node{}
	for _, n := range nodes {
		inputs := slices.Clone(n.Inputs())
		for i, input := range inputs {
			inputs[i] = prepared[input]
		}
		switch own := n.(type) {
		case *logical.Shared:
			shared := *own
			shared.Plan, prepared[n] = prepared[own.Plan], &shared
		case *logical.Project:
			prepared[n] = withUseMarked(*own, inputs[0], uses)
		case *logical.Generate:
			prepared[n] = withArgumentsBelow(*own, inputs[0])
		default:
			prepared[n] = n.WithInputs(inputs)
		}
	}
	return prepared[plan]
}

// inputsFirst appends each node that is not yet listed, after those that it reads from.
func inputsFirst(n logical.Node, listed []logical.Node) []logical.Node {
	if slices.Contains(listed, n) {
		return listed
	}
	if shared, ok := n.(*logical.Shared); ok {
		listed = inputsFirst(shared.Plan, listed)
	}
	for _, input := range n.Inputs() {
		listed = inputsFirst(input, listed)
	}
	return append(listed, n)
}

// noteTimeUses passes the uses of a node's columns down to those of its inputs, and adds its own.
func noteTimeUses(n logical.Node, uses map[int]timeUse) {
	note := func(id int, use timeUse) { uses[id] = max(uses[id], use) }
	switch n := n.(type) {
	case *logical.Window:
		note(n.EventTime, toCloseWindows)
	case *logical.Join:
		note(n.AsOf, toLookUp)
	case *logical.Project:
		for i, e := range n.Exprs {
			if from, ok := copiedColumn(e); ok {
				note(from, uses[n.Output[i].ID])
			}
		}
	case *logical.Union:
		for _, branch := range n.Branches {
			for i, c := range branch.Columns() {
				note(c.ID, uses[n.Output[i].ID])
			}
		}
	}
}

func withUseMarked(n logical.Project, input logical.Node, uses map[int]timeUse) logical.Node {
	n.Input = input
	if calls(scalar.Expr{Args: n.Exprs}, readsTime) {
		n.Input = withIdentity(input)
	}
	use := asValue
	for i, e := range n.Exprs {
		if e.Op == opProctime {
			use = max(use, uses[n.Output[i].ID])
		}
	}
	if use != asValue {
		n.Input = &stampUse{n.Input, use}
	}
	return &n
}

func withArgumentsBelow(n logical.Generate, input logical.Node) logical.Node {
	if !(scalar.Expr{Args: n.Args}).Volatile() {
		return n.WithInputs([]logical.Node{input})
	}
	below := &logical.Project{Input: input, Output: slices.Clone(input.Columns()), Exprs: refs(input.Columns())}
	n.Input, n.Args, n.Omitted = below, slices.Clone(n.Args), slices.Clone(n.Omitted)
	for i, arg := range n.Args {
		if arg.Volatile() {
			c := helperColumn(below.Output, "argument", arg.Type)
			below.Output, below.Exprs = append(below.Output, c), append(below.Exprs, arg)
			n.Args[i], n.Omitted = c.Ref(), append(n.Omitted, c.ID)
		}
	}
	return &n
}

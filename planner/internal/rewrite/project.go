package rewrite

import (
	"slices"

	"github.com/millrace-sql/millrace/sql/logical"
	"github.com/millrace-sql/millrace/sql/scalar"
)

// inlinedParts bounds what inlining may add to an expression. Nested selects of a + a would otherwise double it each time.
const inlinedParts = 200

// inline rewrites an expression over a Project's output into one over its input.
func inline(e scalar.Expr, project *logical.Project) (scalar.Expr, bool) {
	added := 0
	inlined := e.Rewrite(func(part scalar.Expr) scalar.Expr {
		if part.Op != scalar.OpColumn || added > inlinedParts || indexOf(project.Output, part.Column) < 0 {
			return part
		}
		definition := project.Exprs[indexOf(project.Output, part.Column)]
		definition.Walk(func(scalar.Expr) { added++ })
		added--
		return definition
	})
	return inlined, added <= inlinedParts
}

// mergeProjects makes one Project of two, unless that would compute something twice.
func mergeProjects(n logical.Node) logical.Node {
	outer, ok := n.(*logical.Project)
	if !ok {
		return nil
	}
	inner, ok := outer.Input.(*logical.Project)
	if !ok || stampsTime(inner) || stampsTime(outer) {
		return nil
	}
	uses := map[int]int{}
	scalar.Expr{Args: outer.Exprs}.Walk(func(part scalar.Expr) {
		if part.Op == scalar.OpColumn {
			uses[part.Column]++
		}
	})
	for i, e := range inner.Exprs {
		if uses[inner.Output[i].ID] > 1 && e.Op != scalar.OpColumn && e.Op != scalar.OpConst {
			return nil
		}
	}
	merged := &logical.Project{Input: inner.Input, Output: outer.Output, Exprs: make([]scalar.Expr, len(outer.Exprs))}
	for i, e := range outer.Exprs {
		if merged.Exprs[i], ok = inline(e, inner); !ok {
			return nil
		}
	}
	return merged
}

// stampsTime reports whether a Project makes a column of processing time, which later operators know by its id.
func stampsTime(project *logical.Project) bool {
	return contains(scalar.Expr{Args: project.Exprs}, func(part scalar.Expr) bool { return part.Op == "proctime" })
}

func dropIdentityProject(n logical.Node) logical.Node {
	project, ok := n.(*logical.Project)
	if ok && slices.Equal(project.Output, project.Input.Columns()) {
		return project.Input
	}
	return nil
}

// computeBeforeHop computes what does not depend on the window before HOP repeats the row.
// That saves work, and a row that fails is rejected once instead of once for each window.
func computeBeforeHop(n logical.Node) logical.Node {
	project, ok := n.(*logical.Project)
	if !ok {
		return nil
	}
	window, ok := project.Input.(*logical.Window)
	if !ok || !window.Overlaps() {
		return nil
	}
	inputs := window.Input.Columns()
	before := passThrough(window.Input, inputs)
	after := &logical.Project{Output: project.Output, Exprs: slices.Clone(project.Exprs)}
	for i, e := range project.Exprs {
		if len(e.Args) > 0 && !e.Volatile() && readsOnly(e, inputs) {
			before.Output, before.Exprs = append(before.Output, project.Output[i]), append(before.Exprs, e)
			after.Exprs[i] = project.Output[i].Ref()
		}
	}
	if len(before.Output) == len(inputs) {
		return nil
	}
	after.Input = window.WithInputs([]logical.Node{before})
	return after
}

func passThrough(input logical.Node, columns []logical.Column) *logical.Project {
	project := &logical.Project{Input: input, Output: slices.Clone(columns)}
	for _, c := range columns {
		project.Exprs = append(project.Exprs, c.Ref())
	}
	return project
}

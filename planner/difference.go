package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// Difference names the first way in which the operators of a planned graph differ from those of another that has
// passed Validate, which the text calls by the given name. It is empty if they compute the same, and so keep the same state.
//
// It overlooks how they are run: parallelism, chaining and the graph's settings. Of a source it overlooks the splits,
// and all about its table but what the rows that are read look like. Of the sink it overlooks the table.
func Difference(planned, other *jobgraph.Graph, name string) string {
	ours, theirs := operatorsOf(planned), operatorsOf(other)
	for i := range min(len(ours), len(theirs)) {
		title := explain.Title(&ours[i])
		if path := differAt(meaning(withoutShortcuts(ours[i], theirs[i])), meaning(theirs[i])); path != nil {
			if otherTitle := explain.Title(&theirs[i]); otherTitle != title && (ours[i].Source == nil || theirs[i].Source == nil) {
				return fmt.Sprintf("operator %d is %s, but in %s it is %s", ours[i].ID, title, name, otherTitle)
			}
			return fmt.Sprintf("operator %d, %s, differs from that of %s in %s", ours[i].ID, title, name, *path)
		}
	}
	if len(ours) != len(theirs) {
		return fmt.Sprintf("the query has %d operators, but %s has %d", len(ours), name, len(theirs))
	}
	return ""
}

func operatorsOf(graph *jobgraph.Graph) (operators []jobgraph.Operator) {
	for _, task := range graph.Tasks {
		operators = append(operators, task.Operators...)
	}
	slices.SortFunc(operators, func(a, b jobgraph.Operator) int { return cmp.Compare(a.ID, b.ID) })
	return operators
}

// withoutShortcuts takes from an operator the leave to drop rows that its counterpart does not have. That changes no result.
func withoutShortcuts(op, counterpart jobgraph.Operator) jobgraph.Operator {
	if op.Join != nil && counterpart.Join != nil && counterpart.Join.Leading == nil {
		op.Join = new(*op.Join)
		op.Join.Leading = nil
	}
	op.Inputs = slices.Clone(op.Inputs)
	for i := range min(len(op.Inputs), len(counterpart.Inputs)) {
		if counterpart.Inputs[i].Leaders == nil {
			op.Inputs[i].Leaders = nil
		}
	}
	return op
}

// meaning returns as JSON values all of an operator that bears on its rows and its state.
func meaning(op jobgraph.Operator) (tree any) {
	op.Columns, op.Inputs = slices.Clone(op.Columns), slices.Clone(op.Inputs)
	for i := range op.Columns {
		op.Columns[i].Name = ""
	}
	for i, in := range op.Inputs {
		if in.Exchange == jobgraph.Chain || op.Sink != nil {
			op.Inputs[i] = jobgraph.Input{Operator: in.Operator, Exchange: jobgraph.Forward}
		}
	}
	if op.Source != nil {
		op.Source = sourceMeaning(op.Source)
	}
	if op.Sink != nil {
		op.Sink = &jobgraph.Sink{Kind: op.Sink.Kind, KeepsWatermarks: op.Sink.KeepsWatermarks}
	}
	// An operator is plain data, so neither call can fail.
	encoded, _ := json.Marshal(op)
	_ = json.Unmarshal(encoded, &tree)
	return tree
}

func sourceMeaning(s *jobgraph.Source) *jobgraph.Source {
	table := &catalog.Table{Kind: s.Table.Kind, Watermark: s.Table.Watermark}
	if table.Kind == catalog.External {
		table.Columns = s.Table.Columns // Their names say which fields are read.
	}
	return &jobgraph.Source{
		Table: table, Columns: s.Columns, EventTime: s.EventTime, JudgesTime: s.JudgesTime, AllWatermarks: s.AllWatermarks, Key: s.Key,
	}
}

// differAt returns the path of the first place where two JSON values differ, or nil.
func differAt(a, b any) *string {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	fieldsA, fieldsB := fieldsOf(a), fieldsOf(b)
	if fieldsA != nil && fieldsB != nil {
		keys := slices.Concat(slices.Sorted(maps.Keys(fieldsA)), slices.Sorted(maps.Keys(fieldsB)))
		for _, key := range keys {
			if rest := differAt(fieldsA[key], fieldsB[key]); rest != nil {
				return new(joinPath(key, *rest))
			}
		}
	}
	return new("")
}

func fieldsOf(value any) map[string]any {
	list, isList := value.([]any)
	if !isList {
		fields, _ := value.(map[string]any)
		return fields
	}
	fields := map[string]any{}
	for i, element := range list {
		fields[fmt.Sprintf("[%d]", i)] = element
	}
	return fields
}

func joinPath(key, rest string) string {
	if rest == "" || rest[0] == '[' {
		return key + rest
	}
	return key + "." + rest
}

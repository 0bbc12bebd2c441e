package executiongraph

import (
	"slices"
	"testing"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

func TestSlots(t *testing.T) {
	for _, test := range []struct {
		parallelism []int
		sharing     bool
		slots       int
		groups      []int
	}{
		{[]int{2, 2, 1}, false, 5, []int{0, 1, 2, 3, 4}},
		{[]int{6, 6, 1}, true, 6, []int{0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 4, 5, 0}},
		{[]int{1, 3}, true, 3, []int{0, 0, 1, 2}},
	} {
		job := &jobgraph.Graph{SlotSharing: test.sharing}
		for _, parallelism := range test.parallelism {
			job.Tasks = append(job.Tasks, jobgraph.Task{Parallelism: parallelism, Operators: []jobgraph.Operator{{}}})
		}
		g := New(job)
		var groups []int
		for _, subtask := range g.Subtasks {
			groups = append(groups, subtask.Group)
		}
		if g.Slots != test.slots || !slices.Equal(groups, test.groups) {
			t.Errorf("%v, sharing %v: %d slots and groups %v, want %d and %v",
				test.parallelism, test.sharing, g.Slots, groups, test.slots, test.groups)
		}
	}
}

func TestFeeds(t *testing.T) {
	source := func(kind catalog.Kind, bounded bool) jobgraph.Operator {
		return jobgraph.Operator{Source: &jobgraph.Source{Table: &catalog.Table{Kind: kind}, Bounded: bounded}}
	}
	for i, test := range []struct {
		first jobgraph.Operator
		want  Feed
	}{
		{source(catalog.Stored, false), Table},
		{source(catalog.Sink, false), Table},
		{source(catalog.External, true), Bounded},
		{source(catalog.External, false), Unbounded},
		{jobgraph.Operator{Values: &jobgraph.Values{}}, Bounded},
		{jobgraph.Operator{Inputs: []jobgraph.Input{{}}}, Exchange},
	} {
		g := New(&jobgraph.Graph{Tasks: []jobgraph.Task{{Parallelism: 2, Operators: []jobgraph.Operator{test.first}}}})
		if got := g.Count(test.want); got != 2 {
			t.Errorf("case %d: %d subtasks have feed %d, want 2", i, got, test.want)
		}
	}
}

package dispatcher

import (
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// readersOf leaves out candidates.
func (all *objects) readersOf(id catalog.TableID) []*job {
	return slices.DeleteFunc(slices.Clone(all.jobs.readers[id]), func(j *job) bool { return j.Candidate })
}

// dependentsOf returns the labels of all but candidates that depends on a table which a job owns.
func (all *objects) dependentsOf(t *catalog.Table) []string {
	if t.Kind != catalog.Sink {
		return nil
	}
	affected := doomed{objects: all}
	affected.add(tableObject(t))
	affected.addDependents()
	return slices.DeleteFunc(affected.labels, func(label string) bool {
		return label == tableObject(t).label || strings.HasPrefix(label, candidateLabel)
	})
}

// inflexibleReaders returns the jobs that cannot take any change to the rows of the output as just another commit:
// those planned for a table that only grows, and those that have acted on its watermark or its end.
func (u *upgrade) inflexibleReaders() []*job {
	if u.output.Kind != catalog.Sink {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(u.readers), func(j *job) bool {
		source := sourceOf(j.shape.Load().spec.Graph, u.output.ID)
		return !u.finished() && !source.Table.AppendOnly && !source.EventTime
	})
}

// sourceOf returns the one source by which a job reads a table, or nil.
func sourceOf(graph *jobgraph.Graph, id catalog.TableID) *jobgraph.Source {
	for _, source := range graph.Sources() {
		if source.Table.ID == id {
			return source
		}
	}
	return nil
}

// checkOutput is what CREATE checks of the table that a job is to write.
func (u *upgrade) checkOutput(all *objects) error {
	switch {
	case all.jobs.feeds(u.output.ID, u.after.Inputs):
		return u.refusal(sql.InvalidObjectDefinition, "it would form a cycle through table %q", u.output.Name).
			WithDetail("It would read the rows that it writes, directly or through other queries.")
	case u.output.Kind == catalog.Stored && !u.before.Exclusive && retracts(u.after.Graph):
		return u.refusal(sql.FeatureNotSupported, "the new version updates its rows, but table %q is shared", u.output.Name).
			WithDetail(whyExclusive).WithHint("Create the new version under another name, with a table of its own.")
	default:
		return nil
	}
}

// keepsTable is false if the result needs a new table, since the store can change neither the types nor the key of one.
func (u *upgrade) keepsTable() bool {
	if u.result == nil {
		return true
	}
	outsideKey := func(column int) bool { return !slices.Contains(u.output.Key, column) }
	return slices.Equal(u.output.Types(), u.result.Types()) &&
		(len(u.output.Key) == 0 || len(u.result.Key) > 0 && !slices.ContainsFunc(u.result.Key, outsideKey))
}

// checkDependents refuses a result that breaks a promise by which something else was planned.
func (u *upgrade) checkDependents(all *objects) error {
	if len(u.dependents) == 0 {
		return nil
	}
	var broken string
	switch {
	case !slices.EqualFunc(u.output.Columns, u.result.Columns, func(a, b catalog.Column) bool { return a.Name == b.Name && a.Type == b.Type }):
		broken = "its columns would change"
	case !u.keepsTable():
		broken = "its rows would no longer be unique by the same columns"
	case u.method == rebuild && len(u.readers) > len(u.inflexibleReaders()) && all.view.Expired(u.output.ID):
		broken = "retention has dropped rows of its table, so the net change is unknown"
	}
	for _, reader := range u.readers {
		switch source, is := sourceOf(reader.shape.Load().spec.Graph, u.output.ID), u.result.Watermark; {
		case broken != "":
		case source.Table.AppendOnly && !u.result.AppendOnly:
			broken = "it would begin to update its rows"
		case source.EventTime && (is == nil || is.Column != source.Table.Watermark.Column):
			broken = "its event time would change"
		}
	}
	if broken == "" {
		return nil
	}
	return u.refusal(sql.DependentObjectsStillExist, "%s, and other objects depend on it", broken).
		WithDetail("They are: %s.", strings.Join(u.dependents, ", ")).
		WithHint("Drop those, replace the query, and create them again. Or create the new version under another name, and move them to it with OR REPLACE.")
}

// addFollowers extends a plan by the readers that cannot take the net change, and by theirs.
// Each is rebuilt from the new version, as it is defined.
func (all *objects) addFollowers(plan upgrades) (upgrades, error) {
	for i := 0; i < len(plan); i++ {
		for _, reader := range plan[i].inflexibleReaders() {
			if plan.of(reader) != nil {
				continue
			}
			follower, err := all.newFollower(reader)
			if err != nil {
				return nil, err
			}
			plan = append(plan, follower)
		}
	}
	var ordered upgrades
	for len(plan) > 0 {
		ready := slices.IndexFunc(plan, func(u *upgrade) bool {
			return !slices.ContainsFunc(plan, func(other *upgrade) bool { return all.jobs.feeds(other.output.ID, u.after.Inputs) })
		})
		ordered = append(ordered, plan[ready])
		plan = slices.Delete(plan, ready, ready+1)
	}
	return ordered, nil
}

func (all *objects) newFollower(j *job) (*upgrade, error) {
	spec := j.shape.Load().spec
	graph, err := spec.Graph.Clone()
	if err != nil {
		return nil, err
	}
	graph.Sink().Sink.ClosedUpTo = nil
	for _, source := range graph.Sources() {
		source.Bridge, source.ReflectsUpTo, source.Mirror = nil, 0, 0
	}
	after, err := specOf(all.view, Submission{Name: spec.Name, Definition: spec.Definition, Dependencies: spec.Dependencies, Graph: graph})
	if err != nil {
		return nil, err
	}
	var result *catalog.Table
	if spec.OutputKind == catalog.Sink {
		result = all.view.TableByID(spec.Output)
	}
	return all.newUpgrade(j, after, result)
}

func (plan upgrades) of(j *job) *upgrade {
	for _, u := range plan {
		if u.old == j {
			return u
		}
	}
	return nil
}

// checkStillValid guards against what other sessions have done since the plan was made. The caller holds d.ddl.
func (plan upgrades) checkStillValid(all *objects) error {
	for _, u := range plan {
		unknown := func(label string) bool { return !slices.Contains(u.dependents, label) }
		readers := all.jobs.readers[u.output.ID]
		if all.jobs.byName[u.before.Name] != u.old || u.old.shape.Load().spec != u.before ||
			u.candidate != nil && all.jobs.byID[u.candidate.id()] == nil || slices.ContainsFunc(all.dependentsOf(u.output), unknown) ||
			u.result != nil && slices.ContainsFunc(readers, func(j *job) bool { return !slices.Contains(u.readers, j) }) {
			return u.interrupted()
		}
		if err := checkDependencies(all.view, u.after.Dependencies); err != nil {
			return err
		}
		if err := u.checkOutput(all); err != nil {
			return err
		}
	}
	return nil
}

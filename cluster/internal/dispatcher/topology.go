package dispatcher

import (
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// A topology is the set of jobs, and the tables that join them. It has no cycle, and is never changed.
type topology struct {
	// jobs are in the order of their creation, as are the lists of readers and writers.
	jobs             []*job
	byID             map[executiongraph.JobID]*job
	byName           map[string]*job
	readers, writers map[catalog.TableID][]*job
}

func newTopology(jobs []*job) *topology {
	t := &topology{
		jobs: jobs, byID: map[executiongraph.JobID]*job{}, byName: map[string]*job{},
		readers: map[catalog.TableID][]*job{}, writers: map[catalog.TableID][]*job{},
	}
	for _, j := range jobs {
		if t.byID[j.id()] = j; !j.Candidate {
			t.byName[j.Name] = j
		}
		t.writers[j.Output] = append(t.writers[j.Output], j)
		for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(j.Inputs, j.Logs)))) {
			t.readers[id] = append(t.readers[id], j)
		}
	}
	return t
}

func (t *topology) with(added []*job) *topology { return newTopology(slices.Concat(t.jobs, added)) }

func (t *topology) without(removed []*job) *topology {
	return newTopology(slices.DeleteFunc(slices.Clone(t.jobs), func(j *job) bool { return slices.Contains(removed, j) }))
}

// feeds reports whether the rows of table from reach any of tables, or it is one of them.
func (t *topology) feeds(from catalog.TableID, tables []catalog.TableID) bool {
	reached := []catalog.TableID{from}
	for i := 0; i < len(reached); i++ {
		if slices.Contains(tables, reached[i]) {
			return true
		}
		for _, reader := range t.readers[reached[i]] {
			if !slices.Contains(reached, reader.Output) {
				reached = append(reached, reader.Output)
			}
		}
	}
	return false
}

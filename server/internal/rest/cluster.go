package rest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/millrace-sql/millrace/cluster"
)

// An object is a part of a response that is only ever encoded. openapi.yaml gives its fields.
type object map[string]any

// listOf is never nil, which would be encoded as null.
func listOf[From, To any](items []From, convert func(int, From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(i, item)
	}
	return list
}

// known returns value, or nil if it is not.
func known[T any](value T, is bool) *T {
	if !is {
		return nil
	}
	return &value
}

func (a *API) config(_ http.ResponseWriter, r *http.Request) (any, error) {
	user, err := a.engine.Users().Rights(identityOf(r))
	if err != nil {
		return nil, err
	}
	return object{"version": a.engine.Version, "user": user.Name, "read-only": user.ReadOnly && !user.Superuser, "sql-address": a.sqlAddress}, nil
}

func countSlots(workers []cluster.TaskManager) (total, free int) {
	for _, tm := range workers {
		total, free = total+tm.Slots, free+tm.FreeSlots
	}
	return total, free
}

func (a *API) overview(http.ResponseWriter, *http.Request) (any, error) {
	workers, jobs := a.engine.Cluster.TaskManagers(), map[cluster.State]int{}
	for _, q := range a.engine.Cluster.Queries() {
		jobs[q.State]++
	}
	total, free := countSlots(workers)
	return object{
		"taskmanagers": len(workers), "slots-total": total, "slots-available": free,
		"jobs-running": jobs[cluster.Created] + jobs[cluster.Running] + jobs[cluster.Restarting],
		"jobs-paused":  jobs[cluster.Paused], "jobs-finished": jobs[cluster.Finished], "jobs-failed": jobs[cluster.Failed],
	}, nil
}

type slot struct {
	Index    int      `json:"index"`
	JobID    string   `json:"jobId"`
	JobName  string   `json:"jobName"`
	Subtasks []object `json:"subtasks"`
}

func (a *API) taskManagers(http.ResponseWriter, *http.Request) (any, error) {
	held := map[string][]*slot{}
	for _, q := range a.engine.Cluster.Queries() {
		id := jobID(q)
		for _, s := range q.Subtasks() {
			slots := held[s.TaskManager]
			i := slices.IndexFunc(slots, func(other *slot) bool { return other.Index == s.Slot && other.JobID == id })
			if i < 0 {
				i, slots = len(slots), append(slots, &slot{Index: s.Slot, JobID: id, JobName: q.Name})
			}
			slots[i].Subtasks = append(slots[i].Subtasks, object{"vertex": vertexID(s.Task), "name": q.Graph.Tasks[s.Task].Name, "subtask": s.Index})
			held[s.TaskManager] = slots
		}
	}
	return object{"taskmanagers": listOf(a.engine.Cluster.TaskManagers(), func(_ int, tm cluster.TaskManager) object {
		slots := append([]*slot{}, held[tm.ID]...)
		slices.SortFunc(slots, func(a, b *slot) int { return cmp.Compare(a.Index, b.Index) })
		return object{
			"id": tm.ID, "path": tm.Address, "slotsNumber": tm.Slots, "freeSlots": tm.FreeSlots, "slotMemory": tm.SlotMemory, "allocatedSlots": slots,
		}
	})}, nil
}

package physical

import (
	"strings"

	"github.com/millrace-sql/millrace/planner/internal/explain"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/logical"
)

// A Mode says what kind of job to build.
type Mode struct {
	// Streaming is unset for an ad-hoc statement, whose input is bounded and which runs as one task.
	Streaming   bool
	Parallelism int
	// Chaining joins operators that need no exchange into one task.
	Chaining bool
	// EmitUpdates shows windows before they close.
	EmitUpdates bool
	// StateTTL, if not 0, is given to each operator whose state no watermark frees.
	StateTTL int64
}

// A Builder collects operators into tasks. Operators are numbered from 1, in the order added.
type Builder struct {
	Mode
	Tasks []jobgraph.Task
	// Notices tell the user where the job will not do what the text may suggest.
	Notices []string
	// taskOf holds each operator's task.
	taskOf []int
	// lowered holds the stream of each shared plan.
	lowered map[logical.Node]Stream
	// sources holds the one source of each table that a streaming job reads.
	sources map[catalog.TableID]*jobgraph.Source
}

// An edge is how the next operator takes a stream.
type edge struct {
	jobgraph.Input
	parallelism int
}

// forward keeps rows in their subtask.
func (b *Builder) forward(in Stream) edge {
	exchange := jobgraph.Forward
	if b.Chaining {
		exchange = jobgraph.Chain
	}
	return edge{jobgraph.Input{Operator: in.operator, Exchange: exchange}, in.parallelism}
}

// keyBy brings together the rows that agree in the given columns. It is planned even at parallelism 1,
// because a stored graph is never planned again and its parallelism may change.
func (b *Builder) keyBy(in Stream, keys []int, parallelism int) edge {
	switch {
	case !b.Streaming:
		return b.forward(in)
	case len(keys) == 0:
		return edge{jobgraph.Input{Operator: in.operator, Exchange: jobgraph.Gather}, 1}
	default:
		return edge{jobgraph.Input{Operator: in.operator, Exchange: jobgraph.Hash, Keys: keys}, parallelism}
	}
}

// add appends an operator whose output is described by out. It joins the task of its input if that is chained,
// and otherwise starts one. An equal operator that is already there is used instead, so op's spec must be complete.
func (b *Builder) add(op jobgraph.Operator, out Stream, from ...edge) Stream {
	op.ID, op.AppendOnly = len(b.taskOf)+1, out.AppendOnly
	for _, c := range out.Columns {
		op.Columns = append(op.Columns, jobgraph.Column{Name: c.Name, Type: c.Type})
	}
	out.operator, out.parallelism = op.ID, b.Parallelism
	for _, e := range from {
		op.Inputs, out.parallelism = append(op.Inputs, e.Input), e.parallelism
	}
	if twin := b.twin(op); twin != 0 {
		out.operator = twin
		return out
	}
	index := len(b.Tasks)
	if len(from) == 1 && from[0].Exchange == jobgraph.Chain {
		index = b.taskOf[from[0].Operator-1]
	} else {
		b.Tasks = append(b.Tasks, jobgraph.Task{Parallelism: out.parallelism})
	}
	task := &b.Tasks[index]
	task.Operators = append(task.Operators, op)
	task.Name = strings.TrimPrefix(task.Name+" -> "+explain.Title(&op), " -> ")
	b.taskOf = append(b.taskOf, index)
	return out
}

// expire applies state_ttl to an operator whose state has that many key columns. With none there is no key to forget:
// one quiet spell would lose the value of a scalar subquery for all later rows, or let LIMIT 1 show two rows.
func (b *Builder) expire(op *jobgraph.Operator, out *Stream, keys int) {
	if b.StateTTL != 0 && keys > 0 {
		op.StateTTL, out.Key = b.StateTTL, nil
	}
}

// dropLate prepares a stream for an operator that finishes with a time once the watermark is strictly past it.
// The column must be an event time.
func (b *Builder) dropLate(in Stream, id int) Stream {
	in.eventTimes[id].judge()
	return b.add(jobgraph.Operator{DropLate: &jobgraph.DropLate{EventTime: in.Position(id)}}, in, b.forward(in))
}

// Sink ends the job, at the stream's own parallelism if the one given is 0.
func (b *Builder) Sink(in Stream, sink jobgraph.Sink, parallelism int) {
	if sink.KeepsWatermarks {
		in.eventTimes[in.Columns[in.EventTime()].ID].track()
	}
	from := b.forward(in)
	if parallelism != 0 && parallelism != in.parallelism {
		// Hashing sends a retraction the way that its row went, so it cannot overtake it.
		keys := in.KeyPositions()
		if in.Key == nil {
			keys = in.allPositions()
		}
		from = b.keyBy(in, keys, parallelism)
	}
	b.add(jobgraph.Operator{Sink: &sink}, in, from)
	b.spareTimelessBranches()
}

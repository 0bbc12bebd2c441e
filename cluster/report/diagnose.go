package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/scalar"
)

const (
	// A job that fails loopFailures times within loopSpan is in a loop, even if it saves some work in between.
	loopFailures, loopSpan = 3, 2 * time.Minute
	// remembered is how long a failure that the job has got over is still mentioned.
	remembered = 10 * time.Minute
	// noticeable is the shortest wait that is worth a word.
	noticeable = 3 * time.Second
	// One rejected row in this many is a problem even if none has come lately.
	rejectedShare = 100
)

func (j *Job) diagnose() {
	for _, check := range []func(){
		j.checkState, j.checkWorkers, j.checkUpstream, j.checkDrops, j.checkWatermarks, j.checkLoad, j.checkRejections,
		j.checkInput, j.checkCheckpoint,
	} {
		check()
	}
	notes := slices.DeleteFunc(slices.Clone(j.Findings), func(f Finding) bool { return f.Problem })
	j.Findings = append(slices.DeleteFunc(j.Findings, func(f Finding) bool { return !f.Problem }), notes...)
}

// sentences are the lines of a text.
type sentences []string

func say(format string, args ...any) sentences { return sentences{}.and(format, args...) }

func (s sentences) and(format string, args ...any) sentences {
	return append(s, fmt.Sprintf(format, args...))
}

func (j *Job) find(kind Kind, problem bool, operator int, text, remedy sentences) {
	j.Findings = append(j.Findings, Finding{
		Kind: kind, Problem: problem, Operator: operator,
		Text: strings.Join(text, " "), Remedy: strings.Join(remedy, " "), text: text, remedy: remedy,
	})
}

// A place is an operator with its figures, and where it is in the job.
type place struct {
	*Operator
	spec *jobgraph.Operator
	task *Task
	// number is that of the task, from 1.
	number int
}

func (p place) String() string { return fmt.Sprintf("%s in task %d", p.Title, p.number) }

// places lists the operators, each after those that feed it.
func (j *Job) places() (all []place) {
	for t := range j.Tasks {
		for i := range j.Tasks[t].Operators {
			all = append(all, j.placeAt(t, i))
		}
	}
	return all
}

func (j *Job) placeAt(task, position int) place {
	return place{&j.Tasks[task].Operators[position], &j.Graph.Tasks[task].Operators[position], &j.Tasks[task], task + 1}
}

func (j *Job) placeOf(id int) place {
	all := j.places()
	return all[slices.IndexFunc(all, func(p place) bool { return p.ID == id })]
}

// whole reports that there are figures for every subtask, so that a count of zero means what it says.
func (j *Job) whole() bool {
	return !slices.ContainsFunc(j.Tasks, func(t Task) bool { return len(t.Subtasks) < t.Parallelism })
}

func (j *Job) alter(action string) string {
	return fmt.Sprintf("ALTER STREAMING QUERY %s %s;", scalar.QuoteName(j.Name), action)
}

func (j *Job) checkState() {
	switch {
	case j.State == "PAUSED":
		j.find(Paused, true, NoOperator, say("The query is paused, and reads nothing."), say("%s", j.alter("RESUME")))
	case j.Error == nil:
		j.checkPastFailures()
	case j.State == "FAILED":
		j.find(Failed, true, NoOperator, withCause(say("The query has failed, and will not try again by itself."), j.Error),
			hintOf(j.Error).and("Remove the cause, then: %s", j.alter("RESUME")))
	case j.State == "CREATED" && j.Error.Code == sql.InsufficientResources:
		j.find(Slots, true, NoOperator, say("The query lacks slots, and is %s.", j.Error.Message),
			hintOf(j.Error).and("It starts as soon as there are enough."))
	default:
		text := say("The query keeps failing and trying again.")
		if j.Restarts > 0 {
			text = say("The query is failing and trying again, with %s so far.", count(int64(j.Restarts), "restart"))
		}
		j.find(Restarts, true, NoOperator, withCause(text, j.Error), loopRemedy(j.Error))
	}
}

// checkPastFailures catches a loop between two of its failures.
func (j *Job) checkPastFailures() {
	if len(j.Failures) == 0 || j.State == "FINISHED" {
		return
	}
	last, first := j.Failures[len(j.Failures)-1], len(j.Failures)-loopFailures
	switch {
	case first >= 0 && j.At.Sub(j.Failures[first].At) < loopSpan:
		text := say("The query keeps failing, with %s so far, and last did at %s.", count(int64(j.Restarts), "restart"), j.moment(last.At))
		j.find(Restarts, true, NoOperator, withCause(text, last.Cause), loopRemedy(last.Cause))
	case j.At.Sub(last.At) < remembered:
		j.find(Restarts, false, NoOperator, withCause(say("The query failed at %s, and has started again.", j.moment(last.At)), last.Cause), nil)
	}
}

func withCause(text sentences, cause *sql.Error) sentences {
	if text = text.and("The error: %s (SQLSTATE %s).", cause.Message, cause.Code); cause.Detail != "" {
		return append(text, cause.Detail)
	}
	return text
}

func hintOf(cause *sql.Error) sentences {
	if cause.Hint == "" {
		return nil
	}
	return sentences{cause.Hint}
}

func loopRemedy(cause *sql.Error) sentences {
	return hintOf(cause).and("Remove the cause, and the query goes on by itself from its last checkpoint.")
}

func (j *Job) checkWorkers() {
	if !j.Live {
		return
	}
	for _, id := range j.Silent {
		j.find(Silent, true, NoOperator, say("TaskManager %q did not answer in time, so the figures leave out its subtasks.", id),
			say("See whether its process is frozen, short of CPU or cut off. If it stays silent, the query restarts without it."))
	}
	for t, task := range j.Tasks {
		if slices.ContainsFunc(task.Subtasks, func(s Subtask) bool { return s.Restoring && s.Total.Span() >= noticeable }) {
			j.find(Restoring, false, NoOperator, say("Task %d has been loading its state since %s, and takes no rows until it is done.", t+1, j.moment(j.Since)), nil)
		}
	}
}

func (j *Job) checkUpstream() {
	for _, upstream := range j.Stalled {
		condition := "is " + upstream.State
		switch upstream.State {
		case "CREATED":
			condition = "has not started"
		case "RUNNING":
			condition = "keeps failing"
		}
		j.find(Stalled, true, NoOperator, say("Table %q is written by query %q, which %s.", upstream.Table, upstream.Name, condition),
			say("See why: EXPLAIN STREAMING QUERY %s;", scalar.QuoteName(upstream.Name)))
	}
}

var rejectionRemedies = map[string]string{
	"parse":      "Correct the data, or the table's column types or format options.",
	"expression": "Guard the expression with CASE, NULLIF or a WHERE, or correct the row.",
	"late":       "Lengthen the delay in the table's WATERMARK, or look for a row with a time far ahead of the others.",
	"future":     "Correct the clock or the unit of the times, or raise the table's option max_future.",
}

func (j *Job) checkRejections() {
	var ofAttempt, recent int64
	worst := j.placeAt(0, 0)
	for _, p := range j.places() {
		if ofAttempt, recent = ofAttempt+p.Total.Rejected, recent+p.Recent.Rejected; p.Total.Rejected > worst.Total.Rejected {
			worst = p
		}
	}
	// The stored count lags by a checkpoint, and that of the attempt may include rows that a failure has undone.
	rejected := j.RejectedRows
	if j.Live {
		rejected = max(rejected, ofAttempt)
	}
	if rejected == 0 {
		return
	}
	text, operator := say("The query has rejected %s.", count(rejected, "row")), NoOperator
	if worst.Total.Rejected >= rejected {
		text, operator = say("The query has rejected %s, at %s.", count(rejected, "row"), worst), worst.ID
	}
	var remedy sentences
	if r := j.Rejection; r != nil {
		origin := ""
		if r.Source != "" {
			origin = " from " + splitName(r.Source, r.Split)
		}
		text = text.and("A sample%s, for the reason %q: %s", origin, r.Reason, strings.TrimSuffix(r.Detail, ".")+".")
		if r.Raw != "" {
			text = text.and("The row: %s", r.Raw)
		}
		remedy = sentences{rejectionRemedies[r.Reason]}
	}
	remedy = remedy.and("To see them all: SELECT reason, detail, raw FROM millrace.rejected_rows WHERE query = '%s';", strings.ReplaceAll(j.Name, "'", "''"))
	j.find(Rejected, j.Live && recent > 0 || rejected*rejectedShare >= j.RowsRead, operator, text, remedy)
}

// checkCheckpoint explains the wait of a job whose checkpoints are far apart.
func (j *Job) checkCheckpoint() {
	if !j.Live || j.Graph.CheckpointInterval < noticeable {
		return
	}
	var waiting int64
	for _, p := range j.places() {
		if p.spec.Source != nil {
			waiting += p.Inputs[0] - p.Settled[0]
		}
	}
	if waiting > 0 {
		j.find(Checkpoint, false, NoOperator,
			say("The query has read %s since its last checkpoint. Results show only at checkpoints, which come every %s.", count(waiting, "row"), j.Graph.CheckpointInterval),
			say("FLUSH %s; takes one now. To have them more often: %s", scalar.QuoteName(j.Name), j.alter("SET (checkpoint_interval = '1 second')")))
	}
}

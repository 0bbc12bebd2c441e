package jobmaster

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/millrace-sql/millrace/cluster/internal/executiongraph"
	"github.com/millrace-sql/millrace/cluster/internal/resourcemanager"
	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

var startOfTest = time.Unix(1_000_000, 0)

// graphOf returns one subtask for each feed, and a last one that they feed, all in one slot.
func graphOf(feeds ...executiongraph.Feed) *executiongraph.Graph {
	g := &executiongraph.Graph{Slots: 1}
	for i, feed := range append(feeds, executiongraph.Exchange) {
		g.Subtasks = append(g.Subtasks, executiongraph.Subtask{Task: i, Feed: feed})
	}
	return g
}

// TestScripts runs testdata/*.txt. A line is "event => effects; phase", with the job's deadline if it has one.
// Times are milliseconds, the interval is 1000, and each job is created by commit 10.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var s script
			for i, line := range strings.Split(string(text), "\n") {
				if event, want, isStep := strings.Cut(line, "=>"); isStep {
					if got := s.run(t, strings.Fields(event)); got != strings.TrimSpace(want) {
						t.Fatalf("%s:%d: %s\n got: %s\nwant:%s", path, i+1, event, got, want)
					}
				}
			}
		})
	}
}

type script struct {
	job     Job
	now     time.Time
	waiters uint64
}

func (s *script) run(t *testing.T, words []string) string {
	attempt := uint64(0)
	if words[0] == "stale" {
		attempt, words = s.job.attempt.Number-1, words[1:]
	}
	var described []string
	for _, what := range s.parse(t, words) {
		var effects []Effect
		s.job, effects = Step(s.job, Event{At: s.now, Attempt: attempt, What: what})
		for _, effect := range effects {
			described = append(described, describe(effect))
		}
	}
	outcome := string(s.job.Phase)
	if deadline := s.job.Deadline(); !deadline.IsZero() && !deadline.Equal(never) {
		outcome += fmt.Sprint(" until ", deadline.Sub(startOfTest).Milliseconds())
	}
	return strings.TrimPrefix(strings.Join(described, ", ")+"; "+outcome, "; ")
}

func (s *script) parse(t *testing.T, words []string) []Happening {
	var number int
	if len(words) > 1 {
		number, _ = strconv.Atoi(words[1])
	}
	purposes := map[string]Purpose{"read": Read, "flush": Flush, "halt": Halt}
	offer := SlotsOffered{resourcemanager.Placement{Hosts: []resourcemanager.Host{{ID: "x"}}, Slots: []int{0}}}
	switch words[0] {
	case "create":
		var feeds []executiongraph.Feed
		for _, word := range words[1:] {
			feeds = append(feeds, map[string]executiongraph.Feed{
				"table": executiongraph.Table, "bounded": executiongraph.Bounded, "unbounded": executiongraph.Unbounded,
			}[word])
		}
		saved := Saved{Checkpoint: Checkpoint{Seq: 10}}
		*s = script{job: NewJob(graphOf(feeds...), time.Second, executiongraph.Attempt{Job: 1}, saved, 10), now: startOfTest}
		return []Happening{Start{}}
	case "at":
		s.now = startOfTest.Add(time.Duration(number) * time.Millisecond)
		return []Happening{Tick{}}
	case "timeout":
		s.job.timeout = time.Duration(number) * time.Millisecond
		return nil
	case "read", "flush", "halt":
		s.waiters++
		return []Happening{Await{s.waiters, Goal{purposes[words[0]], table.Seq(number)}}}
	case "caught":
		token, _ := strconv.ParseUint(words[2], 10, 64)
		return []Happening{CaughtUp{number, token}}
	case "acks":
		var acks []Happening
		for subtask := range s.job.graph.Subtasks {
			ack := ackOf(subtask, number, words[len(words)-1])
			for i := 2; i+1 < len(words); i += 2 {
				value, _ := strconv.ParseInt(words[i+1], 10, 64)
				switch words[i] {
				case "tick":
					ack.Ack.NextTick = startOfTest.UnixMicro() + 1000*value
				case "lead":
					ack.Ack.Splits = &task.Splits{Active: value, Idle: 0, Greatest: value}
				}
			}
			acks = append(acks, ack)
		}
		return acks
	}
	what, known := map[string]Happening{
		"offer": offer, "lack": SlotsLacking{}, "change": InputChanged{table.Seq(number)}, "end": SourceEnded{number},
		"ack": ackOf(0, number, ""), "committed": Committed{table.Seq(number)}, "abandon": Abandon{uint64(number)},
		"fail": Broke{&sql.Error{Code: sql.Code(words[len(words)-1])}}, "pause": Pause{},
		"condemn": Fail{&sql.Error{Code: sql.IOError}}, "leaving": SlotsLeaving{}, "resume": Resume{}, "stop": Stop{},
		"hold": Hold{}, "release": Release{},
	}[words[0]]
	if !known {
		t.Fatalf("unknown event %q", words[0])
	}
	return []Happening{what}
}

func ackOf(subtask, checkpoint int, kind string) Acked {
	ack := task.Ack{Checkpoint: uint64(checkpoint), Changed: kind != "unchanged", Watermark: batch.NoWatermark}
	if kind == "final" {
		ack.Watermark = batch.EndOfTime
	}
	return Acked{subtask, ack}
}

func describe(effect Effect) string {
	switch e := effect.(type) {
	case Negotiate:
		if request, is := e.Event.(resourcemanager.Requested); is {
			return fmt.Sprint("request ", request.Attempt.Number)
		}
		return "release"
	case Save:
		if e.Failure != nil {
			return "save " + string(e.Failure.Code)
		}
		return fmt.Sprint("save paused=", e.Paused)
	case Deploy:
		return fmt.Sprint("deploy from ", e.Seq)
	case Grant:
		return fmt.Sprint("grant ", e.Seq)
	case Trigger:
		if e.Barrier.Lead != batch.NoWatermark {
			return fmt.Sprint("trigger ", e.Barrier.Checkpoint, " after ", e.Barrier.Seq, " lead ", e.Barrier.Lead)
		}
		return fmt.Sprint("trigger ", e.Barrier.Checkpoint, " after ", e.Barrier.Seq)
	case CatchUp:
		return fmt.Sprint("catch up ", e.Token)
	case Completed:
		return fmt.Sprint("completed ", e.Checkpoint)
	case Commit:
		return fmt.Sprint("commit ", e.Next.ID)
	case Answer:
		return fmt.Sprint(map[bool]string{true: "met ", false: "unmet "}[e.Met], e.Waiter)
	default:
		return "cancel"
	}
}

func TestCheckpointSumsAcks(t *testing.T) {
	s := script{}
	for _, event := range []string{"create table table", "offer"} {
		s.run(t, strings.Fields(event))
	}
	var effects []Effect
	for subtask, ack := range []task.Ack{
		{Watermark: 50, RowsRead: 3, NextTick: 80, StateBytes: 1, Rejected: []table.Part{{Bytes: 20}}},
		{Watermark: 40, RowsRead: 4, OpenWindows: 2, NextClose: 90, NextTick: 70},
		{Watermark: 45, RowsWritten: 5, OpenWindows: 1, NextClose: 60, Rows: []table.Part{{Bytes: 300}}},
	} {
		ack.Checkpoint = 1
		s.job, effects = Step(s.job, Event{At: startOfTest.Add(time.Millisecond), What: Acked{subtask, ack}})
	}
	want := Checkpoint{
		ID: 1, Seq: 10, Drained: true, Time: startOfTest.UnixMicro(), NextTick: 70, Watermark: 40, OpenWindows: 3, NextClose: 60, RowsRead: 7, RowsWritten: 5,
		CompletedAt: startOfTest.Add(time.Millisecond), Duration: time.Millisecond, Bytes: 321,
	}
	if commit := effects[0].(Commit); commit.Next != want || len(commit.Rows) != 1 || len(commit.Rejected) != 1 {
		t.Errorf("got %+v, want one part of each kind and %+v", commit, want)
	}
}

func TestWhichFailuresArePermanent(t *testing.T) {
	for code, want := range map[sql.Code]bool{
		sql.DivisionByZero: true, sql.UniqueViolation: true, sql.UndefinedTable: true, sql.ProgramLimitExceeded: true,
		sql.FeatureNotSupported: true, sql.UndefinedFile: true, sql.DataCorrupted: true, sql.InternalError: true,
		sql.IOError: false, sql.DiskFull: false, sql.ConnectionFailure: false, sql.QueryCanceled: false,
	} {
		s := script{}
		for _, event := range []string{"create table", "offer", "fail " + string(code)} {
			s.run(t, strings.Fields(event))
		}
		if (s.job.Phase == Failed) != want {
			t.Errorf("after %s the job is %s", code, s.job.Phase)
		}
	}
	if got := backoff(1000); got != maxBackoff {
		t.Errorf("backoff after 1000 failures = %v", got)
	}
}

func TestAJobThatKeepsFailingShowsItsCauseUntilItCommits(t *testing.T) {
	job, at := NewJob(graphOf(executiongraph.Unbounded), time.Second, executiongraph.Attempt{}, Saved{}, 0), time.Unix(0, 0)
	happen := func(events ...Happening) {
		for _, what := range events {
			at = at.Add(time.Second)
			job, _ = Step(job, Event{At: at, What: what})
		}
	}
	happen(Start{}, SlotsOffered{})
	for failures := 1; failures <= patience; failures++ {
		happen(Broke{task.Cause(os.ErrDeadlineExceeded)}, Tick{}, SlotsOffered{})
		if job.Phase != Running || (job.Cause != nil) != (failures == patience) {
			t.Fatalf("after %d failures the job is %s, with the cause %v", failures, job.Phase, job.Cause)
		}
	}
	for subtask := range job.graph.Subtasks {
		happen(ackOf(subtask, int(job.begun), ""))
	}
	if happen(Committed{Seq: 1}); job.Cause != nil {
		t.Errorf("after a commit the cause is still %v", job.Cause)
	}
}

package cluster

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/statement"
)

func TestReadsOwnWritesThroughChains(t *testing.T) {
	h := start(t, 0)
	h.createStored("a", "b", "merged", "other")
	h.insert("a", 1)
	h.must(h.create("from_a", copyOf(2), "a", "merged"))
	h.must(h.create("copy_b", copyOf(1), "b", ""))
	h.must(h.create("from_b", copyOf(1), "copy_b", "merged"))
	h.must(h.create("total", countOf(), "merged", ""))
	for want := int64(1); want < 30; want++ {
		if chain := h.expect("total", want); len(chain) != 4 {
			t.Fatalf("%d queries are upstream, want 4", len(chain))
		}
		h.insert([]string{"a", "b", "merged"}[want%3], want)
	}
	h.must(h.FlushAll(h.ctx))

	h.insert("other", 1)
	h.expect("total", 30)
	h.must(h.FlushAll(h.ctx))
	if seq := h.store.Seq(); seq != h.lastWrite {
		t.Errorf("idle queries made %d commits", seq-h.lastWrite)
	}
}

func TestRestartResumes(t *testing.T) {
	h := start(t, 0)
	h.createStored("t")
	h.must(h.create("total", countOf(), "t", ""))
	h.must(h.create("paused", copyOf(2), "t", ""))
	h.insert("t", 1, 2)
	h.must(h.PauseQuery(h.ctx, "paused"))
	h.insert("t", 3)

	h.restart()
	written := h.lastWrite
	h.lastWrite = 0 // Without a wait, this shows what Close saved.
	h.expect("total", 3)
	h.lastWrite = written
	h.expect("paused", 1, 2)
	h.expectState("paused", Paused)
	h.must(h.FlushAll(h.ctx))

	h.insert("t", 4)
	h.must(h.wrote(h.ResumeQuery("paused")))
	h.expect("paused", 1, 2, 3, 4)
	h.expect("total", 4)
	h.restart()
	q := h.expectState("paused", Running)
	if q.RowsRead != 4 || q.RowsWritten != 4 || q.Definition != "the text of paused" || len(q.Checkpoints()) != 1 {
		t.Errorf("after a restart the status is %+v", q)
	}
}

func TestWaitsForSlots(t *testing.T) {
	h := start(t, 3)
	h.createStored("t")
	h.insert("t", 1)
	h.must(h.create("first", copyOf(2), "t", ""))
	h.must(h.create("second", copyOf(2), "t", ""))
	h.refused(h.expect("second")[0].Error, sql.InsufficientResources, "needs 2, with 1 free")
	h.refused(h.FlushAll(h.ctx), sql.InsufficientResources, `"second" is waiting for slots`)
	if got, want := h.TaskManagers(), []TaskManager{{"local", "in-process", 3, 1, 200}}; !slices.Equal(got, want) {
		t.Errorf("TaskManagers() = %v, want %v", got, want)
	}

	// A query that has never run still starts from the commit that created it.
	h.insert("t", 2)
	h.restart()
	h.expectState("second", Created)
	_, err := h.drop(statement.StreamingQuery, false, "first")
	h.must(err)
	want := []Subtask{{0, 0, "local", 0}, {1, 0, "local", 0}, {1, 1, "local", 1}}
	if got := h.expectState("second", Running).Subtasks(); !slices.Equal(got, want) {
		t.Errorf("Subtasks() = %v, want %v", got, want)
	}
	h.expect("second", 1, 2)
}

func TestFinishesAtTheEndOfAFile(t *testing.T) {
	h := start(t, 2)
	path := filepath.Join(t.TempDir(), "rows.json")
	h.must(os.WriteFile(path, []byte("{\"n\":1}\n{\"n\":2}\n"), 0o600))
	h.createExternal("file", map[string]string{"connector": "file", "path": path, "format": "json"})
	h.must(h.create("rows", copyOf(1), "file", ""))
	h.must(h.create("total", countOf(), "rows", ""))
	h.must(h.Flush(h.ctx, "total"))

	for range 2 {
		h.expect("total", 2)
		for _, name := range []string{"rows", "total"} {
			if q := h.expectState(name, Finished); q.Reading || q.Watermark != batch.EndOfTime {
				t.Errorf("finished as %+v", q)
			}
		}
		view := h.store.View()
		if readers, free := view.Readers(h.table("rows").ID), h.TaskManagers()[0].FreeSlots; len(readers) > 0 || free != 2 {
			t.Errorf("finished queries leave readers %v and %d free slots", readers, free)
		}
		view.Release()
		h.restart()
	}
	h.refused(h.PauseQuery(h.ctx, "rows"), sql.ObjectNotInPrerequisiteState, "has finished")
	_, err := h.drop(statement.Table, false, "file")
	h.refused(err, sql.DependentObjectsStillExist, "streaming query rows depends on table file")
}

func TestFlushOfAnUnboundedSource(t *testing.T) {
	h := start(t, 0)
	h.createExternal("endless", map[string]string{"connector": "datagen"})
	h.must(h.create("total", countOf(), "endless", ""))
	h.must(h.Flush(h.ctx, "total"))
	ctx, cancel := context.WithCancel(h.ctx)
	cancel()
	if err := h.FlushAll(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled flush returned %v", err)
	}
	h.expectState("total", Running)
}

func TestFailureIsStored(t *testing.T) {
	h := start(t, 0)
	h.createStored("t")
	h.must(h.create("strict", copyOf(1), "t", ""))
	h.must(h.create("total", countOf(), "t", ""))
	h.insert("t", 1)
	h.expect("strict", 1)
	null := rowsOf(0)
	null.Cols[0].SetNull(0)
	h.must(h.write("t", null))

	for range 2 {
		h.refused(h.FlushAll(h.ctx), sql.NotNullViolation, `streaming query "strict" has failed`)
		h.restart()
		h.refused(h.expectState("strict", Failed).Error, sql.NotNullViolation, "n is null")
		h.expect("strict", 1)
		h.expect("total", 2)
		h.must(h.wrote(h.ResumeQuery("strict")))
	}
}

func TestRestartsUntilTheFaultIsGone(t *testing.T) {
	h := start(t, 0)
	h.createStored("t")
	h.must(h.create("rows", copyOf(1), "t", ""))
	h.must(h.create("total", countOf(), "rows", ""))
	h.insert("t", 0)
	h.expect("total", 1)

	// Each of these writes rides inside its commit, but together they need an object, which has nowhere to go.
	h.must(h.PauseQuery(h.ctx, "rows"))
	many := make([]int64, table.InlineBytes/16)
	for i := range many {
		many[i] = int64(i) * 0x9e3779b97f4a7c1
	}
	for range 4 {
		h.insert("t", many...)
	}
	objects := filepath.Join(h.options.DataDir, "objects")
	h.must(os.Rename(objects, objects+".away"))
	h.must(h.wrote(h.ResumeQuery("rows")))
	if q := h.expect("total", 1)[0]; q.State != Restarting || q.Error == nil || q.Restarts == 0 {
		t.Fatalf("the read gave up on %+v", q)
	}
	h.refused(h.FlushAll(h.ctx), sql.IOError, `streaming query "rows" keeps failing`)

	h.must(os.Rename(objects+".away", objects))
	h.must(h.FlushAll(h.ctx))
	h.expect("total", int64(1+4*len(many)))
}

func TestDrop(t *testing.T) {
	h := start(t, 0)
	h.createStored("t", "kept")
	h.must(h.create("rows", copyOf(2), "t", ""))
	h.must(h.create("total", countOf(), "rows", "kept"))
	h.insert("t", 1, 2)
	h.expect("kept", 2)

	for _, test := range []struct {
		kind       statement.ObjectKind
		name, text string
		code       sql.Code
	}{
		{statement.Table, "t", "streaming query total depends on streaming query rows", sql.DependentObjectsStillExist},
		{statement.Table, "kept", "streaming query total depends on table kept", sql.DependentObjectsStillExist},
		{statement.StreamingQuery, "rows", "cannot drop streaming query rows", sql.DependentObjectsStillExist},
		{statement.Table, "rows", "is not a table", sql.WrongObjectType},
		{statement.MaterializedView, "t", "is not a materialized view", sql.WrongObjectType},
		{statement.StreamingQuery, "absent", "does not exist", sql.UndefinedTable},
	} {
		_, err := h.drop(test.kind, false, test.name)
		h.refused(err, test.code, test.text)
	}

	dropped, err := h.drop(statement.Table, true, "t")
	h.must(err)
	if !slices.Equal(dropped.Cascaded, []string{"streaming query rows", "streaming query total"}) {
		t.Errorf("the drop cascaded to %v", dropped.Cascaded)
	}
	h.insert("kept", 5)
	h.expect("kept", 2, 5)
	view := h.store.View()
	defer view.Release()
	if len(view.Records("")) > 0 || len(view.Tables()) != 1 || len(h.Queries()) > 0 || h.TaskManagers()[0].Slots > 0 {
		t.Errorf("the drop left %v, %v and %v", view.Records(""), view.Tables(), h.TaskManagers())
	}
}

func TestWhoMayWriteATable(t *testing.T) {
	h := start(t, 0)
	h.createStored("t", "shared", "full", "owned", "busy")
	keyed := describeTable("keyed", catalog.Stored)
	keyed.Key = []int{0}
	h.must(h.wrote(h.CreateTable(h.ctx, keyed)))
	h.insert("full", 1)
	h.must(h.create("rows", copyOf(1), "t", ""))
	h.must(h.create("appender", copyOf(1), "rows", "shared"))
	h.must(h.create("updater", countOf(), "t", "owned"))
	h.must(h.create("keeper", copyOf(1), "t", "keyed"))
	h.restart()

	h.refused(h.create("q", countOf(), "t", "shared"), sql.ObjectInUse, `"appender"`)
	h.refused(h.create("q", copyOf(1), "t", "owned"), sql.ObjectInUse, `"updater"`)
	h.refused(h.create("q", copyOf(1), "t", "keyed"), sql.ObjectInUse, `"keeper"`)
	h.refused(h.create("q", countOf(), "t", "full"), sql.ObjectNotInPrerequisiteState, "not empty")
	h.refused(h.create("q", copyOf(1), "full", "rows"), sql.WrongObjectType, "result of a streaming query")
	h.refused(h.create("q", copyOf(1), "t", "t"), sql.InvalidObjectDefinition, "cycle")
	h.refused(h.create("q", copyOf(1), "shared", "t"), sql.InvalidObjectDefinition, "cycle")
	h.refused(h.create("t", copyOf(1), "t", "shared"), sql.DuplicateTable, `"t"`)
	h.refused(h.wrote(h.CreateTable(h.ctx, describeTable("appender", catalog.Stored))), sql.DuplicateTable, `"appender"`)

	h.insert("full", 2)
	h.refused(h.write("owned", rowsOf(1)), sql.ObjectInUse, `"updater"`)
	tx := h.Begin()
	_, err := tx.Enter(h.ctx, h.table("keyed"))
	h.refused(err, sql.ObjectInUse, `"keeper"`)

	_, err = tx.Enter(h.ctx, h.table("busy"))
	h.must(err)
	h.refused(h.create("q", countOf(), "t", "busy"), sql.ObjectInUse, "another session")
	tx.Abort()
	h.must(h.create("q", countOf(), "t", "busy"))
}

// Sessions share one input, so each sees the others' commits and checkpoints come and go.
func TestConcurrentSessions(t *testing.T) {
	shared := start(t, 0)
	shared.createStored("all")
	shared.must(shared.create("total", countOf(), "all", ""))
	const sessions, rounds = 4, 10
	t.Run("sessions", func(t *testing.T) {
		for i := range sessions {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				t.Parallel()
				h := &harness{T: t, Cluster: shared.Cluster, ctx: shared.ctx}
				own, feeder, count := "own"+strconv.Itoa(i), "feeder"+strconv.Itoa(i), "count"+strconv.Itoa(i)
				h.createStored(own)
				h.must(h.create(feeder, copyOf(2), own, "all"))
				for round := range int64(rounds) {
					h.must(h.create(count, countOf(), own, ""))
					h.insert(own, round)
					h.expect(count, round+1)
					h.must(h.PauseQuery(h.ctx, feeder))
					h.must(h.wrote(h.ResumeQuery(feeder)))
					h.insert("all", round)
					h.must(h.FlushAll(h.ctx))
					_, err := h.drop(statement.StreamingQuery, false, count)
					h.must(err)
				}
			})
		}
	})
	shared.must(shared.FlushAll(shared.ctx))
	shared.expect("total", 2*sessions*rounds)
}

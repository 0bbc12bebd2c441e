package task

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/gauge"
	"github.com/millrace-sql/millrace/exec/internal/state"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql/types"
)

var oneInteger = []types.Type{types.Of(types.Int8)}

// A slowStore reads a segment only when it is told how the Put ends.
type slowStore struct {
	outcomes chan error
	stored   sync.Map
}

func (s *slowStore) Put(ctx context.Context, name string, data []byte) (err error) {
	if strings.HasSuffix(name, ".seg") {
		select {
		case err = <-s.outcomes:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err == nil {
		s.stored.Store(name, bytes.Clone(data))
	}
	return err
}

func (s *slowStore) Get(_ context.Context, name string) ([]byte, error) {
	if data, found := s.stored.Load(name); found {
		return data.([]byte), nil
	}
	return nil, errors.New("it was never stored")
}

// stageSegments stages rows that count from 0, in segments large enough to share buffers, and then asks for an Ack.
func stageSegments(t *testing.T, segments int) (context.Context, *slowStore, chan Ack) {
	store, acks := &slowStore{outcomes: make(chan error)}, make(chan Ack, 1)
	ctx, fail := context.WithCancelCause(t.Context())
	graph := &jobgraph.Graph{Tasks: []jobgraph.Task{{Parallelism: 1}}}
	u := startUploader(ctx, Config{Objects: store, OnAck: func(ack Ack) { acks <- ack }}, gauge.New(graph, 0, 0), fail)
	go func() {
		staged, b := u.newStager(oneInteger, &u.rows), batch.New(oneInteger)
		for n := range int64(segments) * rowsPerSegment {
			if b.AppendValues(types.Value{Int: n}); b.Len < rowsPerSegment {
				continue
			}
			if err := errors.Join(staged.add(b), staged.flush()); err != nil {
				fail(err)
				return
			}
			b.Reset()
		}
		if err := u.acknowledge(Ack{}, new(state.Store)); err != nil {
			fail(err)
		}
	}()
	return ctx, store, acks
}

const rowsPerSegment = 1 << 18

func TestAnAckWaitsForItsSegmentsAndNoneOverwritesAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const segments = 3 * segmentsInFlight
		ctx, store, acks := stageSegments(t, segments)
		for stored := range segments {
			if synctest.Wait(); len(acks) > 0 {
				t.Fatalf("the Ack came with %d of %d segments stored", stored, segments)
			}
			store.outcomes <- nil
		}
		var next int64
		for _, part := range (<-acks).Rows {
			batches, err := segment.Read(ctx, store, part, oneInteger)
			if err != nil {
				t.Fatal(err)
			}
			for _, b := range batches {
				for _, n := range b.Cols[0].Ints {
					if n != next {
						t.Fatalf("row %d is %d", next, n)
					}
					next++
				}
			}
		}
		if next != segments*rowsPerSegment {
			t.Errorf("the Ack names %d rows", next)
		}
	})
}

func TestASegmentThatIsNotStoredFailsTheSubtaskWithNoAck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store, acks := stageSegments(t, segmentsInFlight)
		full := errors.New("the disk is full")
		synctest.Wait()
		store.outcomes <- nil
		store.outcomes <- full
		if synctest.Wait(); len(acks) > 0 || !errors.Is(context.Cause(ctx), full) {
			t.Errorf("there are %d acks, and the subtask's error is %v", len(acks), context.Cause(ctx))
		}
	})
}

package connector

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/datagen"
	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/option"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

const (
	leastRate = 0.001
	mostRate  = 1e9
	// mostRows leaves room to count past the last row.
	mostRows = 1e18
)

type datagenSource struct {
	datagen.Config
	table string
}

func newDatagenSource(t *catalog.Table, o *option.Set) driver.Connector {
	s := &datagenSource{table: t.Name}
	s.Rate = o.Number(spelled(o, "", "rows-per-second"), 0, leastRate, mostRate)
	s.Rows = o.Integer(spelled(o, "", "number-of-rows"), datagen.Endless, 0, mostRows)
	s.Seed = o.Integer("seed", 0, math.MinInt64, math.MaxInt64)
	for i, column := range t.Columns {
		field, rows := newFieldOptions(o, column).field(slices.Contains(t.Key, i))
		s.Fields, s.Rows = append(s.Fields, field), min(s.Rows, rows)
	}
	if s.Rows == datagen.Endless && s.Rate == 0 {
		s.Rate = datagen.DefaultRate
	}
	for _, field := range s.Fields {
		if field.Sequence && s.Rows != datagen.Endless && s.Rows > 0 {
			if _, err := field.Nth(s.Rows - 1); err != nil {
				o.Fail("connector", sql.AsError(err))
			}
		}
	}
	return s
}

// spelled returns the key by which an option was given: Flink's, or the same with underscores.
func spelled(o *option.Set, prefix, name string) string {
	return o.Spelled(prefix+name, prefix+strings.ReplaceAll(name, "-", "_"))
}

func (s *datagenSource) Probe(context.Context) error { return nil }

func (s *datagenSource) Plan(_ context.Context, _ []int, subtasks int) ([]jobgraph.Split, bool, error) {
	var splits []jobgraph.Split
	for i, share := range s.Config.Plan(time.Now(), subtasks) {
		split, err := driver.NewSplit(fmt.Sprintf("datagen-%d", i), 1, share)
		if err != nil {
			return nil, false, err
		}
		splits = append(splits, split)
	}
	return splits, s.Rows != datagen.Endless, nil
}

// Recall gives up on a stream that keeps to a rate, which would take as long again to make its rows.
func (s *datagenSource) Recall(_ context.Context, known []driver.Place) (splits []jobgraph.Split, lost []string, _ error) {
	if s.Rows == datagen.Endless {
		return nil, []string{"an endless datagen table keeps none of its rows"}, nil
	}
	for _, place := range known {
		splits = append(splits, place.Split)
	}
	return splits, nil, nil
}

func (s *datagenSource) Start(_ context.Context, reading driver.Reading) (driver.Session, error) {
	return datagenSession{s, reading}, nil
}

type datagenSession struct {
	source *datagenSource
	driver.Reading
}

func (datagenSession) Close() error { return nil }

func (s datagenSession) Open(split jobgraph.Split, position []byte, wake func()) (driver.Reader, error) {
	var share datagen.Share
	if err := driver.DecodeSpec(split, &share); err != nil {
		return nil, err
	}
	reader, err := s.source.Open(datagen.Request{
		Share: share, Columns: s.Source.Columns, Position: position,
		BatchRows: s.BatchRows, AtOnce: s.ToPresentEnd, Now: time.Now,
	})
	if err != nil {
		return nil, err
	}
	return &datagenReader{Reader: reader, table: s.source.table, split: split.Name, wake: wake}, nil
}

type datagenReader struct {
	*datagen.Reader
	table, split string
	wake         func()
	timer        *time.Timer
}

func (r *datagenReader) Read() (*batch.Batch, []driver.BadRecord, error) {
	rows, wait, err := r.Reader.Read()
	switch {
	case rows != nil:
		rows.Source, rows.Split = r.table, r.split
	case err != nil || r.wake == nil:
	case r.timer == nil:
		r.timer = time.AfterFunc(wait, r.wake)
	default:
		r.timer.Reset(wait)
	}
	return rows, nil, err
}

// Close leaves a pending Wake to fire, since the caller may close an idle split and reopen it when woken.
func (r *datagenReader) Close() error { return nil }

package connector

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/internal/datagen"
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

func newDatagenSource(t *catalog.Table, o *options) source {
	s := &datagenSource{table: t.Name}
	s.Rate = o.number(spelled(o, "", "rows-per-second"), 0, leastRate, mostRate)
	s.Rows = o.integer(spelled(o, "", "number-of-rows"), datagen.Endless, 0, mostRows)
	s.Seed = o.integer("seed", 0, math.MinInt64, math.MaxInt64)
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
				o.fail("connector", sql.AsError(err))
			}
		}
	}
	return s
}

// spelled returns the key by which an option was given: Flink's, or the same with underscores.
func spelled(o *options, prefix, name string) string {
	key, other := prefix+name, prefix+strings.ReplaceAll(name, "-", "_")
	if _, given := o.values[other]; !given || other == key {
		return key
	}
	if _, given := o.values[key]; given && o.has(key) {
		o.fail(other, sql.Errorf(sql.InvalidParameterValue, `option "%s" is also given as "%s"`, other, key).WithHint("Keep to one spelling."))
	}
	return other
}

func (s *datagenSource) probe() error { return nil }

func (s *datagenSource) plan(_ []int, subtasks int) ([]jobgraph.Split, bool, error) {
	var splits []jobgraph.Split
	for i, share := range s.Plan(time.Now(), subtasks) {
		split, err := newSplit(fmt.Sprintf("datagen-%d", i), 1, share)
		if err != nil {
			return nil, false, err
		}
		splits = append(splits, split)
	}
	return splits, s.Rows != datagen.Endless, nil
}

func (s *datagenSource) open(request Request) (Reader, error) {
	var share datagen.Share
	if err := decodeSpec(request.Split, &share); err != nil {
		return nil, err
	}
	reader, err := s.Open(datagen.Request{
		Share: share, Columns: request.Source.Columns, Position: request.Position,
		BatchRows: request.BatchRows, AtOnce: request.ToPresentEnd, Now: time.Now,
	})
	if err != nil {
		return nil, err
	}
	return &datagenReader{Reader: reader, table: s.table, split: request.Split.Name, wake: request.Wake}, nil
}

type datagenReader struct {
	*datagen.Reader
	table, split string
	wake         func()
	timer        *time.Timer
}

func (r *datagenReader) Read() (*batch.Batch, []BadRecord, error) {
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

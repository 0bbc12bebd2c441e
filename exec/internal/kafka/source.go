package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/exec/internal/format"
	"github.com/millrace-sql/millrace/exec/internal/format/jsonl"
	"github.com/millrace-sql/millrace/exec/internal/format/message"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// sampleRecords is how many records must all lack the declared columns for that to be an error.
const sampleRecords = 1000

// Plan implements driver.Source.
func (c *connector) Plan(ctx context.Context, _ []int, _ int) ([]jobgraph.Split, bool, error) {
	brokers, err := c.connect(c.impatient())
	if err != nil {
		return nil, false, err
	}
	defer brokers.Close()
	partitions, err := c.partitions(ctx, brokers)
	if err != nil || len(partitions) == 0 {
		return nil, false, err
	}
	ends, err := brokers.offsets(ctx, partitions, latest)
	if err != nil {
		return nil, false, err
	}
	starts, err := c.startOffsets(ctx, brokers, partitions, ends)
	if err != nil {
		return nil, false, err
	}
	splits := make([]jobgraph.Split, len(partitions))
	for i, p := range partitions {
		if splits[i], err = newSplit(p, starts[p.place()], ends[p.place()]); err != nil {
			return nil, false, err
		}
	}
	filled := slices.DeleteFunc(partitions, func(p partition) bool { return starts[p.place()] >= ends[p.place()] })
	return splits, false, c.inspect(ctx, brokers, filled, starts)
}

// inspect refuses JSON in which no declared column is found, which would give rows of NULLs.
func (c *connector) inspect(ctx context.Context, brokers *cluster, partitions []partition, starts map[place]int64) error {
	columns := slices.DeleteFunc(slices.Clone(c.value.columns), func(position int) bool {
		return c.keyIsRead && slices.Contains(c.key.columns, position)
	})
	if c.value.format != message.JSON || len(columns) == 0 || c.formats.Text.Encoding != "" {
		return nil
	}
	table := narrowed(c.table, c.value.columns)
	var stranger []byte
	for _, p := range partitions {
		// Whatever goes wrong here does so again in reading, where it is explained.
		answers, _ := brokers.fetch(ctx, fetchRequest{level: readCommitted, bytes: minFetchBytes, asks: []ask{{p, starts[p.place()]}}})
		first := answers[p.place()].chunk
		records, _ := first.take(nil, sampleRecords, first.end)
		for _, r := range records {
			line := bytes.ReplaceAll(bytes.TrimPrefix(r.value, []byte(format.ByteOrderMark)), []byte("\n"), []byte(" "))
			if !json.Valid(line) || !bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) || !bytes.Contains(line, []byte(":")) {
				continue
			}
			if jsonl.Inspect(table, line, true) == nil {
				return nil
			}
			stranger = line
		}
	}
	if stranger == nil {
		return nil
	}
	return sql.Errorf(sql.UndefinedColumn, "none of the declared columns of table %q was found in the first records", table.Name).
		WithDetail("One of them is: %s", format.Printable(format.View(stranger), 200)).
		WithHint("Name the columns after the keys of each object, or set another format, such as debezium-json.")
}

// Start implements driver.Source.
func (c *connector) Start(ctx context.Context, reading driver.Reading) (driver.Session, error) {
	rows, err := newRowMaker(&c.layout, reading.Source.Columns, reading.BatchRows)
	if err != nil {
		return nil, err
	}
	var options []kgo.Opt
	if reading.ToPresentEnd {
		options = append(options, c.impatient())
	}
	brokers, err := c.connect(options...)
	if err != nil {
		return nil, err
	}
	s := &session{connector: c, Reading: reading, brokers: brokers, rows: rows, fetcher: newFetcher(brokers), readers: map[string]*reader{}}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.mirror = newMirror(brokers, cmp.Or(c.group, "millrace-"+reading.Source.Reader))
	s.running.Go(func() { s.fetcher.run(s.ctx) })
	s.running.Go(func() { s.mirror.run(s.ctx) })
	return s, nil
}

// A session is a driver.Follower.
type session struct {
	*connector
	driver.Reading
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	brokers *cluster
	rows    *rowMaker
	fetcher *fetcher
	mirror  *mirror
	// readers holds the last of each split, even if it is closed, so that what was fetched for it is not lost.
	readers map[string]*reader
}

func (s *session) Open(split jobgraph.Split, saved []byte, wake func()) (driver.Reader, error) {
	from, err := resume(split, saved)
	if err != nil {
		return nil, err
	}
	r := s.readers[split.Name]
	if r == nil || r.err != nil || r.next != from.Start || r.feed.partition != from.partition {
		r = newReader(s, from)
		s.readers[split.Name] = r
	}
	if !s.ToPresentEnd {
		s.fetcher.notify(r.feed, wake)
	}
	return r, nil
}

func (s *session) SurveyInterval() time.Duration { return s.discovery }

func (s *session) Survey(ctx context.Context) ([]driver.Extent, error) {
	partitions, err := s.partitions(ctx, s.brokers)
	if err != nil {
		return nil, whileReading(err)
	}
	ends, err := s.brokers.offsets(ctx, partitions, latest)
	extents := make([]driver.Extent, len(partitions))
	for i := 0; i < len(partitions) && err == nil; i++ {
		// A new partition starts at 0, not at its earliest offset: what it has lost already is missed too.
		extents[i].End = ends[partitions[i].place()]
		extents[i].Split, err = newSplit(partitions[i], 0, extents[i].End)
	}
	return extents, err
}

func (s *session) Confirm(positions map[string][]byte) {
	for name, saved := range positions {
		at, ok := decodePosition(saved)
		if r := s.readers[name]; ok && r != nil && at.Next != r.mirrored {
			r.mirrored = at.Next
			s.mirror.note(r.feed.partition, at.Next)
		}
	}
}

func (s *session) Close() error {
	s.cancel()
	s.running.Wait()
	s.brokers.Close()
	return nil
}

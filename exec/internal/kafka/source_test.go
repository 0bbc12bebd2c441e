package kafka

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
)

func readsMetadata(r *rig) {
	r.createTopic(2, map[string]*string{"retention.ms": new("-1")})
	at := time.Date(2026, 3, 4, 5, 6, 7, 8e6, time.UTC)
	r.produce(
		&kgo.Record{Partition: 1, Key: []byte(`{"id":7}`), Value: []byte("{\n  \"N\": \"1\"\n}\n"), Timestamp: at, Headers: []kgo.RecordHeader{
			{Key: "trace", Value: []byte("old")}, {Key: "raw", Value: []byte{0xff}}, {Key: "none"}, {Key: "trace", Value: []byte("new")},
		}},
		&kgo.Record{Partition: 1, Value: []byte(`{"n":2}`), Timestamp: at},
	)
	c := r.table(declare(r, "k_id bigint", "n integer", "k text from key", "p integer from partition", "o bigint from offset",
		"ts timestamp from timestamp", "h jsonb from headers", "trace text from headers.trace", "kind text from timestamp-type"),
		"key.format", "json", "key.fields", "k_id", "key.fields-prefix", "k_", "value.fields-include", "EXCEPT_KEY")
	r.equal(r.selectAll(c),
		`7|1|{"id":7}|1|0|2026-03-04 05:06:07.008|{"raw": "\\xff", "none": null, "trace": "new"}|new|CreateTime`,
		`∅|2|∅|1|1|2026-03-04 05:06:07.008|{}|∅|CreateTime`)
}

func reportsBadRecords(r *rig) {
	r.createTopic(1, nil)
	for _, value := range []string{`{"n":1}`, `{"n":`, `{"n":"x"}`, "", `{}`, "\x00\xff"} {
		r.produce(&kgo.Record{Value: []byte(value)})
	}
	r.produce(&kgo.Record{Key: []byte("gone")}, &kgo.Record{Key: []byte{0xff}, Value: []byte(`{"n":7}`)}, kgo.StringRecord(`{"n":8}`))
	r.equal(r.selectAll(r.table(declare(r, "n integer required", "o bigint from offset", "k text from key"))),
		"1|0|∅", "8|8|∅",
		`bad 1 {"n":: invalid JSON: unexpected end of JSON input at byte 5 of the line`,
		`bad 2 {"n":"x"}: column "n": invalid input syntax for type integer: "x"`,
		`bad 3 : invalid JSON: the message is empty`,
		`bad 4 {}: null value in column "n" violates not-null constraint`,
		`bad 5 \x00\xff: invalid JSON: invalid character '\x00' looking for beginning of value at byte 1 of the line`,
		`bad 6 : the record has no value`,
		`bad 7 {"n":7}: column "k": invalid byte sequence for encoding "UTF8": 0xff`)
}

func refusesStrangers(r *rig) {
	r.createTopic(1, nil)
	r.produce(kgo.StringRecord(`{"before":null,"after":{"n":1},"op":"c"}`))
	c := r.table(declare(r, "n integer"))
	_, _, err := c.Plan(r.ctx, nil, 1)
	r.fails(err, "none of the declared columns")
	r.produce(numbered(0, 2, 3)...)
	r.equal(r.selectAll(c), "∅", "2")
}

func startsWhereAsked(r *rig) {
	r.createTopic(1, nil)
	base := time.Now().Truncate(time.Second)
	for i, record := range numbered(0, 0, 4) {
		record.Timestamp = base.Add(time.Duration(i) * time.Second)
		r.produce(record)
	}
	var committed kadm.Offsets
	committed.AddOffset(r.topic, 0, 3, -1)
	r.until(func() bool { return r.admin.CommitAllOffsets(r.ctx, r.topic, committed) == nil })
	starts := []struct {
		first   int
		options []string
	}{
		{0, nil},
		{4, []string{"start", "latest"}},
		{4, []string{"scan.startup.mode", "latest-offset"}},
		{2, []string{"start", base.Add(1500 * time.Millisecond).Format(time.RFC3339Nano)}},
		{4, []string{"start", base.Add(time.Hour).Format(time.RFC3339)}},
		{1, []string{"scan.startup.mode", "timestamp", "scan.startup.timestamp-millis", fmt.Sprint(base.UnixMilli() + 1000)}},
		{3, []string{"scan.startup.mode", "group-offsets", "properties.group.id", r.topic}},
		{4, []string{"start", "group", "group_id", r.topic + "_new", "properties.auto.offset.reset", "latest"}},
		{2, []string{"scan.startup.mode", "specific-offsets", "scan.startup.specific-offsets", "partition:0,offset:2"}},
	}
	var read []func()
	for _, start := range starts {
		c := r.table(declare(r, "n integer"), start.options...)
		splits := r.plan(c)
		read = append(read, func() {
			s := r.start(c, driver.Reading{BatchRows: 10})
			r.equal(r.flush(s, open(s, splits[0], nil)), []string{"0", "1", "2", "3", "4"}[start.first:]...)
		})
	}
	// The start was fixed before this record came.
	r.produce(numbered(0, 4, 5)...)
	for _, check := range read {
		check()
	}
}

func readsCommitted(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "n integer"))
	s := r.start(c, driver.Reading{BatchRows: 2})
	reader := open(s, r.plan(c)[0], nil)
	producer := r.newClient(kgo.TransactionalID(r.topic))
	begin := func(from, to int) {
		r.check(producer.BeginTransaction())
		r.check(producer.ProduceSync(r.ctx, numbered(0, from, to)...).FirstErr())
	}
	end := func(how kgo.TransactionEndTry, stable int64) {
		r.check(producer.EndTransaction(r.ctx, how))
		r.until(func() bool { return must(s.Survey(r.ctx))[0].End == stable })
	}
	begin(0, 3)
	end(kgo.TryCommit, 4)
	r.equal(r.flush(s, reader), "0", "1", "2")
	begin(3, 6)
	end(kgo.TryAbort, 8)
	r.equal(r.flush(s, reader))
	r.equal(r.selectAll(c), "0", "1", "2")

	begin(6, 7)
	r.produce(numbered(0, 7, 8)...)
	r.equal(r.flush(s, reader))
	r.equal(r.selectAll(c), "0", "1", "2")
	end(kgo.TryCommit, 11)
	r.equal(r.flush(s, reader), "6", "7")
}

// readsInterleavedTransactions starts at every offset of a log in which producers commit and abort in turn.
func readsInterleavedTransactions(r *rig) {
	r.createTopic(1, nil)
	producers := []*kgo.Client{r.newClient(kgo.TransactionalID(r.topic + "a")), r.newClient(kgo.TransactionalID(r.topic + "b"))}
	rng := rand.New(rand.NewPCG(1, 2))
	var pending [2][]*kgo.Record
	var committed []int64
	end := func(p int, commit bool) {
		r.check(producers[p].EndTransaction(r.ctx, kgo.TransactionEndTry(commit)))
		for _, record := range pending[p] {
			if commit {
				committed = append(committed, record.Offset)
			}
		}
		pending[p] = nil
	}
	for range 24 {
		p, records := rng.IntN(2), numbered(0, 0, 1+rng.IntN(3))
		if pending[p] == nil {
			r.check(producers[p].BeginTransaction())
		}
		r.check(producers[p].ProduceSync(r.ctx, records...).FirstErr())
		if pending[p] = append(pending[p], records...); rng.IntN(2) == 0 {
			end(p, rng.IntN(2) == 0)
		}
	}
	end(0, false)
	end(1, true)
	last := numbered(0, 0, 1)[0]
	r.produce(last)
	committed = append(committed, last.Offset)
	slices.Sort(committed)

	c := r.table(declare(r, "o bigint from offset"))
	s := r.start(c, driver.Reading{BatchRows: 2, ToPresentEnd: true})
	var split jobgraph.Split
	r.until(func() bool {
		split = r.plan(c)[0]
		return must(resume(split, nil)).End > last.Offset
	})
	for from := range last.Offset + 1 {
		var want []string
		for _, offset := range committed {
			if offset >= from {
				want = append(want, fmt.Sprint(offset))
			}
		}
		reader := open(s, split, position{Version: version, Next: from}.encode())
		r.equal(must(reader.readTo(r.ctx, last.Offset+1)), want...)
		r.check(reader.Close())
	}
}

func readsEveryCodec(r *rig) {
	r.createTopic(1, nil)
	var want []string
	for _, codec := range codecs {
		records := numbered(0, len(want), len(want)+300)
		r.check(r.newClient(kgo.ProducerBatchCompression(codec)).ProduceSync(r.ctx, records...).FirstErr())
		for range records {
			want = append(want, fmt.Sprint(len(want)))
		}
	}
	r.equal(r.selectAll(r.table(declare(r, "n integer"))), want...)
}

func TestChunksOfCompactedAndDamagedBatches(t *testing.T) {
	encode := func(first int64, lastDelta int32, deltas ...int32) []byte {
		b := kmsg.RecordBatch{FirstOffset: first, Magic: 2, LastOffsetDelta: lastDelta, NumRecords: int32(len(deltas))}
		for _, delta := range deltas {
			one := kmsg.Record{Length: 6, OffsetDelta: delta}
			b.Records = one.AppendTo(b.Records)
		}
		raw := b.AppendTo(nil)
		b.Length, b.CRC = int32(len(raw)-lengthFrom), int32(crc32.Checksum(raw[checkedFrom:], castagnoli))
		return b.AppendTo(nil)
	}
	whole := slices.Concat(encode(10, 9, 1, 3, 7), encode(20, 4))
	for cut, wantEnd := range map[int]int64{0: 25, 1: 20, len(whole) - 30: 12} {
		c := must(newChunk(&kmsg.FetchResponseTopicPartition{RecordBatches: whole[:len(whole)-cut]}, 12, readCommitted))
		records := must(c.take(nil, 10, 100))
		if c.next != wantEnd || wantEnd > 12 && (len(records) != 2 || records[0].offset != 13 || records[1].offset != 17) {
			t.Errorf("less %d bytes: %d records up to offset %d", cut, len(records), c.next)
		}
	}
	whole[len(whole)/2]++
	if _, err := newChunk(&kmsg.FetchResponseTopicPartition{RecordBatches: whole}, 12, readCommitted); err == nil {
		t.Error("a damaged batch was accepted")
	}
}

func resumesAnywhere(r *rig) {
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 20)...)
	c := r.table(declare(r, "n integer"))
	split := r.plan(c)[0]
	var s driver.Follower
	var position []byte
	for n := 0; n < 20; n += 2 {
		if n%6 == 0 {
			s = r.start(c, driver.Reading{BatchRows: 2})
		}
		if n == 8 { // What a reader read past the saved position comes again.
			must(open(s, split, position).readTo(r.ctx, 14))
		}
		reader := open(s, split, position)
		r.equal(must(reader.readTo(r.ctx, int64(n+2))), strconv.Itoa(n), strconv.Itoa(n+1))
		position = reader.Position()
		r.check(reader.Close())
	}
	_, err := s.Open(split, position[1:], func() {})
	r.fails(err, "is damaged")
}

func findsNewPartitions(r *rig) {
	r.createTopic(1, nil)
	c := r.table(declare(r, "n integer"), "start", "latest", "topic", "", "topic-pattern", r.topic+".*")
	s := r.start(c, driver.Reading{BatchRows: 10})
	open(s, r.plan(c)[0], nil)
	must(r.admin.CreatePartitions(r.ctx, 1, r.topic))
	r.awaitPartitions(2)
	r.client = r.newClient()
	r.produce(numbered(1, 0, 2)...)
	extents := must(s.Survey(r.ctx))
	r.equal([]string{extents[0].Name, extents[1].Name}, r.topic+"-0", r.topic+"-1")
	r.equal(must(open(s, extents[1].Split, nil).readTo(r.ctx, extents[1].End)), "0", "1")
}

func mirrorsOffsets(r *rig) {
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 5)...)
	c := r.table(declare(r, "n integer"))
	split, s := r.plan(c)[0], r.start(c, driver.Reading{BatchRows: 3})
	reader := open(s, split, nil)
	must(reader.readTo(r.ctx, 3))
	saved := reader.Position()
	must(reader.readTo(r.ctx, 5))
	s.Confirm(map[string][]byte{split.Name: saved})
	r.until(func() bool {
		offsets, _ := r.admin.FetchOffsets(r.ctx, "millrace-"+r.topic)
		return offsets[r.topic][0].At == 3
	})
}

func failsOnLostOffsets(r *rig) {
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 5)...)
	c := r.table(declare(r, "n integer"))
	split := r.plan(c)[0]
	var cut kadm.Offsets
	cut.AddOffset(r.topic, 0, 3, -1)
	r.check(must(r.admin.DeleteRecords(r.ctx, cut)).Error())
	rows, err := open(r.start(c, driver.Reading{BatchRows: 10}), split, nil).readTo(r.ctx, 5)
	r.equal(rows)
	r.fails(err, "offsets 0 to 2 of partition "+r.topic+"-0 were deleted")
	r.equal(r.selectAll(c), "3", "4")
}

func failsOnReplacedTopic(r *rig) {
	r.createTopic(1, nil)
	r.produce(numbered(0, 0, 2)...)
	c := r.table(declare(r, "n integer"))
	s := r.start(c, driver.Reading{BatchRows: 10})
	reader := open(s, r.plan(c)[0], nil)
	r.equal(r.flush(s, reader), "0", "1")
	must(r.admin.DeleteTopic(r.ctx, r.topic))
	_, err := reader.readTo(r.ctx, 3)
	r.fails(err, "deleted while it was being read")

	r.createTopic(1, nil)
	r.client = r.newClient()
	r.produce(numbered(0, 10, 15)...)
	rows, err := open(r.start(c, driver.Reading{BatchRows: 10}), r.plan(c)[0], reader.Position()).readTo(r.ctx, 5)
	r.equal(rows)
	r.fails(err, "created anew")
}

func TestReadersFollowLeadersAndDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	brokers := fake(t)
	r := newRig(t, brokers.ListenAddrs()[0])
	r.createTopic(4, nil)
	c := r.table(declare(t, "n integer"))
	s, splits := r.start(c, driver.Reading{BatchRows: 10}), r.plan(c)
	reader := open(s, splits[0], nil)
	for _, unread := range splits[1:] {
		open(s, unread, nil)
	}
	for n := range 2 * readAhead {
		for partition := range int32(4) {
			r.produce(numbered(partition, n, n+1)...)
		}
		brokers.ShufflePartitionLeaders()
		r.equal(r.flush(s, reader), strconv.Itoa(n))
	}
}

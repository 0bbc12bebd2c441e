package kafka

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/sql"
)

// The layout of a record batch: where its fields are, and the bits of its attributes.
const (
	lengthAt, magicAt, checkedFrom = 8, 16, 21
	lengthFrom                     = lengthAt + 4

	codecBits, appendTimeBit, transactionalBit, controlBit = 0x07, 0x08, 0x10, 0x20
)

var (
	castagnoli   = crc32.MakeTable(crc32.Castagnoli)
	decompressor = kgo.DefaultDecompressor()
)

// A chunk is what one fetch gave for a partition. It stays as it came, compressed, until its records are taken.
// The client could parse them, but to make and collect its records costs more than to decode their JSON.
type chunk struct {
	batches []kmsg.RecordBatch
	// next is the offset before which all is taken, and end the one at which the next chunk starts.
	next, end int64
	// unparsed is the rest of the first batch's records, or nil if it has not been begun.
	unparsed []byte
}

// A record refers to the memory of its chunk.
type record struct {
	batch          *kmsg.RecordBatch
	offset, millis int64
	// headers are as they are encoded.
	key, value, headers []byte
}

// newChunk keeps the batches from an offset on. At readCommitted it drops aborted ones, and the markers that end transactions.
func newChunk(p *kmsg.FetchResponseTopicPartition, from int64, level isolation) (chunk, error) {
	c := chunk{next: from, end: from}
	aborts, aborting := p.AbortedTransactions, map[int64]bool{}
	slices.SortFunc(aborts, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	for data := p.RecordBatches; len(data) > magicAt; {
		size := lengthFrom + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			break // A broker may cut the last batch short.
		}
		if data[magicAt] != 2 {
			return chunk{}, sql.Unsupported("a record in the format of Kafka before 0.11")
		}
		var b kmsg.RecordBatch
		if b.ReadFrom(data[:size]) != nil || crc32.Checksum(data[checkedFrom:size], castagnoli) != uint32(b.CRC) {
			return chunk{}, kerr.CorruptMessage
		}
		// The offsets of a batch stay its own when compaction removes its records.
		data, c.end = data[size:], max(c.end, b.FirstOffset+int64(b.LastOffsetDelta)+1)
		for ; len(aborts) > 0 && aborts[0].FirstOffset <= b.FirstOffset; aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		if level == readCommitted && b.Attributes&controlBit != 0 {
			delete(aborting, b.ProducerID)
		} else if b.NumRecords > 0 && (b.Attributes&transactionalBit == 0 || !aborting[b.ProducerID]) {
			c.batches = append(c.batches, b)
		}
	}
	return c, kerr.ErrorForCode(p.ErrorCode)
}

// take appends about a batch of records, at most that many and all before an offset. With none left, next is at the end.
func (c *chunk) take(records []record, most int, before int64) (_ []record, err error) {
	for size := 0; len(c.batches) > 0 && len(records) < most && size < batch.TargetBytes; {
		b := &c.batches[0]
		if c.unparsed == nil {
			if c.unparsed, err = decompressor.Decompress(b.Records, kgo.CompressionCodecType(b.Attributes&codecBits)); err != nil {
				return nil, sql.Errorf(sql.DataCorrupted, "the records at offset %d cannot be decompressed: %v", b.FirstOffset, err)
			}
		}
		r := record{batch: b}
		if c.unparsed = r.parse(c.unparsed); c.unparsed == nil {
			return nil, sql.Errorf(sql.DataCorrupted, "the records at offset %d are damaged", b.FirstOffset)
		}
		if len(c.unparsed) == 0 {
			c.batches, c.unparsed = c.batches[1:], nil
		}
		if r.offset >= before {
			c.batches = nil
		} else if r.offset >= c.next {
			records, size, c.next = append(records, r), size+len(r.key)+len(r.value), r.offset+1
		}
	}
	if len(c.batches) == 0 {
		*c = chunk{next: c.end, end: c.end}
	}
	return records, nil
}

// parse reads the first record of data and returns the rest, or nil if it is damaged.
func (r *record) parse(data []byte) (rest []byte) {
	outer := kbin.Reader{Src: data}
	fields := kbin.Reader{Src: outer.VarintBytes()}
	fields.Int8() // No attribute is defined.
	r.millis = r.batch.FirstTimestamp + fields.Varlong()
	r.offset = r.batch.FirstOffset + int64(fields.Varint())
	r.key, r.value = fields.VarintBytes(), fields.VarintBytes()
	if r.headers = fields.Src; r.batch.Attributes&appendTimeBit != 0 {
		r.millis = r.batch.MaxTimestamp
	}
	if !fields.Ok() {
		return nil
	}
	return outer.Src
}

// eachHeader yields the names and values of the headers in order.
func (r *record) eachHeader(yield func(name, value []byte) bool) {
	fields := kbin.Reader{Src: r.headers}
	for range fields.VarintArrayLen() {
		if name, value := fields.VarintBytes(), fields.VarintBytes(); !fields.Ok() || !yield(name, value) {
			return
		}
	}
}

package kafka

import (
	"encoding/base64"
	"encoding/binary"

	"github.com/millrace-sql/millrace/exec/internal/driver"
	"github.com/millrace-sql/millrace/planner/jobgraph"
	"github.com/millrace-sql/millrace/sql"
)

// version is that of a split's spec, of a position and of a sink's progress.
const version = 1

// An id is a topic's. Its text is the one that Kafka's tools print.
type id [16]byte

func (i id) MarshalText() ([]byte, error) { return base64.RawURLEncoding.AppendEncode(nil, i[:]), nil }

func (i *id) UnmarshalText(text []byte) error {
	raw, err := base64.RawURLEncoding.AppendDecode(nil, text)
	copy(i[:], raw)
	return err
}

// differs reports whether two ids are known to be those of different topics.
func (i id) differs(other id) bool { return i != other && i != id{} && other != id{} }

// A spec describes a split.
type spec struct {
	Version int `json:"version"`
	partition
	Start int64 `json:"start"`
	// End is the latest offset when the split was listed. Only a statement stops there.
	End int64 `json:"end"`
}

func newSplit(p partition, start, end int64) (jobgraph.Split, error) {
	// What a partition will be sent matters more than what it holds, so all have one size.
	return driver.NewSplit(p.name(), 1, spec{Version: version, partition: p, Start: start, End: end})
}

// A position is a reader's saved state.
type position struct {
	Version uint8
	TopicID id
	Next    int64
}

func (p position) encode() []byte {
	saved, _ := binary.Append(nil, binary.LittleEndian, p) // It fails only for a type of no fixed size.
	return saved
}

func decodePosition(saved []byte) (p position, ok bool) {
	size, err := binary.Decode(saved, binary.LittleEndian, &p)
	return p, err == nil && size == len(saved) && p.Version == version && p.Next >= 0
}

// resume returns the split's spec, changed so that it starts at a saved position.
func resume(split jobgraph.Split, saved []byte) (s spec, _ error) {
	if err := driver.DecodeSpec(split, &s); err != nil {
		return s, err
	}
	ok := s.Version == version
	if len(saved) > 0 && ok {
		var at position
		at, ok = decodePosition(saved)
		s.TopicID, s.Start = at.TopicID, at.Next
	}
	if !ok {
		return s, sql.Errorf(sql.DataCorrupted, "the saved position in partition %s is damaged, or comes from a later release", split.Name)
	}
	return s, nil
}

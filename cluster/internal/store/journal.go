package store

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// The keys of the metadata. Numbers in them have a fixed width, so that they sort.
const (
	headKey      = "head"
	tablePrefix  = "table/"
	basePrefix   = "base/"
	logPrefix    = "log/"
	readerPrefix = "reader/"
	recordPrefix = "record/"

	numberDigits = 20
)

func tableKey(prefix string, id catalog.TableID) string {
	return fmt.Sprintf("%s%0*d", prefix, numberDigits, id)
}

func seqKey(prefix string, id catalog.TableID, seq table.Seq) string {
	return fmt.Sprintf("%s/%0*d", tableKey(prefix, id), numberDigits, seq)
}

func readerKey(id catalog.TableID, name string) string {
	return tableKey(readerPrefix, id) + "/" + name
}

// A write sets one key, or deletes a run of neighbouring keys.
type write struct {
	key     string
	value   any
	encoded []byte
	// objects are those that the value keeps alive.
	objects []string
	deletes []string
}

func encodeAll(writes []write) (err error) {
	for i := range writes {
		if w := &writes[i]; w.deletes == nil {
			if w.encoded, err = json.Marshal(w.value); err != nil {
				return fmt.Errorf("encoding %s: %w", w.key, err)
			}
		}
	}
	return nil
}

// A stored value is a CRC-32C of its key and of the rest, then the format version, then a form, then a body.
// Version 2 adds the bounds of segments and expired bases. Every value of version 1 is one of version 2.
const (
	valueVersion     = 2
	valueHeaderBytes = 6

	// The body of jsonForm is the value. That of objectForm names an object, which holds a stored value of jsonForm.
	jsonForm   = 'j'
	objectForm = 'o'
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func valueChecksum(key string, stored []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(key), castagnoli), castagnoli, stored[4:])
}

func sealValue(key string, form byte, body []byte) []byte {
	stored := append([]byte{4: valueVersion, 5: form}, body...)
	binary.LittleEndian.PutUint32(stored, valueChecksum(key, stored))
	return stored
}

func openValue(key string, stored []byte) (form byte, body []byte, err error) {
	if len(stored) < valueHeaderBytes || binary.LittleEndian.Uint32(stored) != valueChecksum(key, stored) {
		return 0, nil, sql.Errorf(sql.DataCorrupted, "data is damaged: its checksum does not match")
	}
	if stored[4] > valueVersion {
		return 0, nil, sql.Errorf(sql.FeatureNotSupported, "it has format version %d, but this release reads up to version %d", stored[4], valueVersion)
	}
	return stored[5], stored[valueHeaderBytes:], nil
}

// The journal stores values under keys, and knows which objects each keeps alive. Only the committer uses it.
type journal struct {
	store   *Store
	objects map[string][]string
}

func newJournal(s *Store) *journal { return &journal{store: s, objects: map[string][]string{}} }

// commit stores writes and the head of next, and then publishes next.
func (j *journal) commit(next *state, writes []write) error {
	// A commit that has begun is seen through, even while the store closes.
	ctx := context.Background()
	top := []write{{key: headKey, value: next.head}}
	if err := encodeAll(top); err != nil {
		return err
	}
	writes = append(writes, top...)
	spilled := &scratch{store: j.store}
	defer spilled.release()
	ops := make([]meta.Op, len(writes))
	for i := range writes {
		var err error
		if ops[i], err = j.prepare(ctx, &writes[i], spilled); err != nil {
			return err
		}
	}
	if err := j.store.meta.Commit(ctx, j.store.epoch, ops); err != nil {
		if isFatal(err) {
			j.store.keeper.halt()
		}
		return err
	}
	added, dropped := j.record(writes)
	j.store.keeper.publish(next, added, dropped)
	return nil
}

// prepare returns the operation for a write, having moved a large value to an object.
func (j *journal) prepare(ctx context.Context, w *write, spilled *scratch) (meta.Op, error) {
	if w.deletes != nil {
		return meta.Delete(w.deletes[0], w.deletes[len(w.deletes)-1]), nil
	}
	stored := sealValue(w.key, jsonForm, w.encoded)
	if len(stored) <= j.store.options.valueBytes {
		return meta.Put(w.key, stored), nil
	}
	name, err := spilled.put(ctx, "value", stored)
	w.objects = append(slices.Clip(w.objects), name)
	return meta.Put(w.key, sealValue(w.key, objectForm, []byte(name))), err
}

// record notes committed writes, and returns the references to objects that they add and drop.
func (j *journal) record(writes []write) (added, dropped []string) {
	forget := func(key string) {
		dropped = append(dropped, j.objects[key]...)
		delete(j.objects, key)
	}
	for _, w := range writes {
		for _, key := range w.deletes {
			forget(key)
		}
		forget(w.key)
		j.keep(w.key, w.objects...)
		added = append(added, w.objects...)
	}
	return added, dropped
}

func (j *journal) keep(key string, objects ...string) {
	if len(objects) > 0 {
		j.objects[key] = append(j.objects[key], objects...)
	}
}

func (j *journal) allObjects() []string {
	var all []string
	for _, names := range j.objects {
		all = append(all, names...)
	}
	return all
}

// decode checks a stored value and reads it into value.
func (j *journal) decode(ctx context.Context, pair meta.Pair, value any) error {
	where := fmt.Sprintf("metadata key %q", pair.Key)
	form, body, err := openValue(pair.Key, pair.Value)
	if err == nil && form == objectForm {
		name := string(body)
		where = fmt.Sprintf("object %q of %s", name, where)
		j.keep(pair.Key, name)
		if body, err = j.store.objects.Get(ctx, name); err == nil {
			_, body, err = openValue(pair.Key, body)
		}
	}
	if err == nil {
		err = json.Unmarshal(body, value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	return nil
}

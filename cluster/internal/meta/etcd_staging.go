package meta

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql"
)

// sealKey holds the checksum of the staged parts. It sorts after them.
const sealKey = "seal"

var clearStaged = Op{Key: stagedPrefix, End: stagedPrefix + "\xff"}

// stage makes a commit that is too large for one request durable, without applying it. It writes the flattened ops
// in parts, and then the seal, which is the moment of the commit. Parts without a seal mean nothing.
func (e *Etcd) stage(ops []Op) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(ops); err != nil {
		return err
	}
	writes := []Op{clearStaged}
	for part := range slices.Chunk(encoded.Bytes(), requestBytes) {
		writes = append(writes, Put(fmt.Sprintf("%s%08d", stagedPrefix, len(writes)), part))
	}
	writes = append(writes, Put(stagedPrefix+sealKey, seal(encoded.Bytes())))
	return e.writeAll(flatten(writes))
}

func seal(encoded []byte) []byte {
	return strconv.AppendUint(nil, uint64(crc32.Checksum(encoded, crc32.MakeTable(crc32.Castagnoli))), 16)
}

// applyStaged may be cut short and repeated, because the ops are flat and no other commit comes between.
func (e *Etcd) applyStaged(ops []Op) error { return e.writeAll(append(ops, clearStaged)) }

// writeAll applies ops in order, in as few requests as it can.
func (e *Etcd) writeAll(ops []Op) error {
	for len(ops) > 0 {
		count := fitting(ops)
		if err := e.write(ops[:count]); err != nil {
			return err
		}
		ops = ops[count:]
	}
	return nil
}

// recoverStaged applies a sealed commit, or drops the parts of one that was never sealed.
func (e *Etcd) recoverStaged(ctx context.Context) error {
	parts, err := e.list(ctx, stagedPrefix, "")
	if len(parts) == 0 {
		return err
	}
	last := parts[len(parts)-1]
	if last.Key != sealKey {
		return e.applyStaged(nil)
	}
	var encoded []byte
	for _, part := range parts[:len(parts)-1] {
		encoded = append(encoded, part.Value...)
	}
	var ops []Op
	if !bytes.Equal(seal(encoded), last.Value) || gob.NewDecoder(bytes.NewReader(encoded)).Decode(&ops) != nil {
		return sql.Errorf(sql.DataCorrupted, "the keys under %q in etcd are damaged: their checksum does not match", e.root+stagedPrefix)
	}
	return e.applyStaged(ops)
}

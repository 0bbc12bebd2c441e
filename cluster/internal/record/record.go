// Package record gives the control plane's records their stored form: a version in one byte, then JSON.
// The store adds the checksum.
package record

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/sql"
)

const version = 1

// Encode returns the record that holds a value.
func Encode(key string, value any) (store.Record, error) {
	encoded := bytes.NewBuffer([]byte{version})
	if err := json.NewEncoder(encoded).Encode(value); err != nil {
		return store.Record{}, fmt.Errorf("encoding record %s: %w", key, err)
	}
	return store.Record{Key: key, Value: encoded.Bytes()}, nil
}

// Flag returns a record with no JSON, which means something by being there.
func Flag(key string) store.Record { return store.Record{Key: key, Value: []byte{version}} }

// Put adds or replaces a record, which keeps the given objects alive.
func Put(tx *store.Tx, key string, value any, objects []string) error {
	encoded, err := Encode(key, value)
	if encoded.Objects = objects; err == nil {
		tx.PutRecord(encoded)
	}
	return err
}

// Get leaves value as it is if there is no such record.
func Get(view *store.View, key string, value any) error {
	stored, found := view.Record(key)
	if !found {
		return nil
	}
	encoded, known := bytes.CutPrefix(stored.Value, []byte{version})
	if !known {
		return fmt.Errorf("record %s is not in format version %d, which this release reads", key, version)
	}
	if err := json.Unmarshal(encoded, value); err != nil {
		return sql.Errorf(sql.DataCorrupted, "record %s is damaged: %v", key, err)
	}
	return nil
}

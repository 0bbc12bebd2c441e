package store

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/exec/table"
)

// A disk is both seams in memory, with failures on demand.
type disk struct {
	mutex   sync.Mutex
	changed sync.Cond
	epoch   meta.Epoch
	keys    map[string][]byte
	objects map[string][]byte

	// fault is asked before each write, and again after a Put. It runs without the mutex.
	fault func(operation string) error
	// uncertain makes commits take effect and then report meta.ErrUncertain.
	uncertain bool

	commits, reads, bytesRead, bytesPut, bytesCommitted int
}

func newDisk() *disk {
	d := &disk{keys: map[string][]byte{}, objects: map[string][]byte{}, fault: noFault}
	d.changed.L = &d.mutex
	return d
}

func noFault(string) error { return nil }

func diskFull(string) error { return syscall.ENOSPC }

// crash returns what a process would find had this one been killed at this instant.
func (d *disk) crash() *disk {
	defer d.lock()()
	found := newDisk()
	found.epoch, found.keys, found.objects = d.epoch, maps.Clone(d.keys), maps.Clone(d.objects)
	return found
}

func (d *disk) lock() (unlock func()) {
	d.mutex.Lock()
	return func() {
		d.changed.Broadcast()
		d.mutex.Unlock()
	}
}

// await returns once done, which runs under the mutex, is true.
func (d *disk) await(done func() bool) {
	defer d.lock()()
	for !done() {
		d.changed.Wait()
	}
}

func withPrefix(m map[string][]byte, prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

type diskMeta struct{ *disk }

func (d diskMeta) Lead(context.Context) (meta.Epoch, error) {
	defer d.lock()()
	d.epoch++
	return d.epoch, nil
}

func (d diskMeta) SkipEpochs(_ context.Context, floor meta.Epoch) error {
	defer d.lock()()
	d.epoch = max(d.epoch, floor)
	return nil
}

func (d diskMeta) Get(_ context.Context, key string) ([]byte, bool, error) {
	defer d.lock()()
	return d.keys[key], d.keys[key] != nil, nil
}

func (d diskMeta) List(_ context.Context, prefix string) (pairs []meta.Pair, _ error) {
	defer d.lock()()
	for _, key := range withPrefix(d.keys, prefix) {
		pairs = append(pairs, meta.Pair{Key: key, Value: d.keys[key]})
	}
	return pairs, nil
}

func (d diskMeta) Commit(_ context.Context, epoch meta.Epoch, ops []meta.Op) error {
	if len(ops) > 0 {
		if err := d.fault("commit"); err != nil {
			return err
		}
	}
	defer d.lock()()
	if epoch != d.epoch {
		return meta.ErrDeposed
	}
	d.commits += min(len(ops), 1)
	for _, op := range ops {
		if op.End == "" {
			d.keys[op.Key] = op.Value
			d.bytesCommitted += len(op.Value)
		} else {
			maps.DeleteFunc(d.keys, func(key string, _ []byte) bool { return op.Key <= key && key < op.End })
		}
	}
	if d.uncertain && len(ops) > 0 {
		return meta.ErrUncertain
	}
	return nil
}

func (diskMeta) Close() error { return nil }

type diskObjects struct{ *disk }

func (d diskObjects) Put(_ context.Context, name string, data []byte) error {
	if err := d.fault("put"); err != nil {
		return err
	}
	unlock := d.lock()
	_, reused := d.objects[name]
	d.objects[name] = bytes.Clone(data)
	d.bytesPut += len(data)
	unlock()
	if reused {
		return fmt.Errorf("name %q was used twice", name)
	}
	return d.fault("after put")
}

func (d diskObjects) Get(_ context.Context, name string) ([]byte, error) {
	defer d.lock()()
	d.reads++
	if d.objects[name] == nil {
		return nil, fmt.Errorf("object %q is missing", name)
	}
	d.bytesRead += len(d.objects[name])
	return bytes.Clone(d.objects[name]), nil
}

func (d diskObjects) GetStretches(_ context.Context, name string, stretches []table.Stretch) (fetched [][]byte, _ error) {
	defer d.lock()()
	d.reads++
	if d.objects[name] == nil {
		return nil, fmt.Errorf("object %q is missing", name)
	}
	for _, s := range stretches {
		fetched = append(fetched, bytes.Clone(d.objects[name][s.Offset:s.End()]))
		d.bytesRead += int(s.Length)
	}
	return fetched, nil
}

func (d diskObjects) List(_ context.Context, prefix string) ([]string, error) {
	defer d.lock()()
	return withPrefix(d.objects, prefix), nil
}

func (d diskObjects) Delete(_ context.Context, name string) error {
	if err := d.fault("delete"); err != nil {
		return err
	}
	defer d.lock()()
	delete(d.objects, name)
	return nil
}

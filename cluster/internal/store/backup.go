package store

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/millrace-sql/millrace/cluster/internal/archive"
	"github.com/millrace-sql/millrace/cluster/internal/meta"
	"github.com/millrace-sql/millrace/cluster/internal/objects"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// An image is the contents of a backup: the metadata as it is stored. The objects that it names are the backup's files.
// So a release reads a backup exactly if it reads the data folder that it was taken from.
type image struct {
	Epoch meta.Epoch `json:"epoch"`
	// Values has the stored value of each key.
	Values map[string][]byte `json:"values"`
}

var errOnlyLooked = errors.New("the request changes nothing")

// Backup copies the whole store, as of one commit, to a place of its own inside url, and returns the URL of that.
// Commits wait only while the metadata is listed. amend returns records, with no objects, to put in the copy alone.
func (s *Store) Backup(ctx context.Context, url string, amend func(*View) ([]Record, error)) (string, error) {
	return archive.Write(ctx, url, archive.Backup, func(w *archive.Writer) (any, error) {
		view, pairs, names, err := s.capture(ctx)
		if err != nil {
			return nil, err
		}
		defer view.Release()
		copied := image{Epoch: s.epoch, Values: map[string][]byte{}}
		for _, pair := range pairs {
			copied.Values[pair.Key] = pair.Value
		}
		records, err := amend(view)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			encoded, err := json.Marshal(record)
			if err != nil {
				return nil, err
			}
			copied.Values[recordPrefix+record.Key] = sealValue(recordPrefix+record.Key, jsonForm, encoded)
		}
		return copied, archive.Copy(ctx, s.objects, w, names)
	})
}

// capture returns a view, with the metadata and the names of the objects that make it up.
// It runs on the committer, between two commits, where all three agree.
func (s *Store) capture(ctx context.Context) (view *View, pairs []meta.Pair, names []string, err error) {
	_, err = s.submit(ctx, &request{compaction: true, steps: []func(*draft) error{func(*draft) (err error) {
		if pairs, err = s.meta.List(ctx, ""); err != nil {
			return err
		}
		// Being the leader after the listing proves that no successor wrote any of it.
		if err := s.meta.Commit(ctx, s.epoch, nil); err != nil {
			return err
		}
		view, names = s.View(), s.journal.allObjects()
		return errOnlyLooked
	}}})
	if view == nil {
		return nil, nil, nil, err
	}
	slices.Sort(names)
	return view, pairs, slices.Compact(names), nil
}

// A Backup is one whose manifest has been checked.
type Backup struct {
	// URL is that of the backup itself.
	URL   string
	image image
	files *archive.Reader
}

// OpenBackup opens the backup at url, or the newest that was written to it.
func OpenBackup(ctx context.Context, url string) (*Backup, error) {
	found, err := archive.Find(ctx, url, archive.Backup)
	if err != nil {
		return nil, err
	}
	b := &Backup{URL: found[len(found)-1]}
	if b.files, err = archive.Open(ctx, b.URL, archive.Backup, &b.image); err != nil {
		return nil, err
	}
	if b.image.Values[headKey] == nil {
		return nil, b.files.Damaged("it records no commit")
	}
	return b, nil
}

// Restore fills empty metadata and objects, which no Store may have open. If it fails they are left empty,
// as far as they can be reached. What a crash leaves behind has no head, so that Open refuses it.
func (b *Backup) Restore(ctx context.Context, metadata meta.Store, objectStore objects.Store) error {
	if err := checkEmpty(ctx, metadata, objectStore); err != nil {
		return err
	}
	// The names of objects hold the epoch that wrote them, so none of the backup's may come again.
	if err := metadata.SkipEpochs(ctx, b.image.Epoch); err != nil {
		return err
	}
	epoch, err := metadata.Lead(ctx)
	if err != nil {
		return err
	}
	if err := archive.Copy(ctx, b.files, objectStore, b.files.Names()); err != nil {
		return errors.Join(err, b.undo(context.WithoutCancel(ctx), objectStore))
	}
	var ops []meta.Op
	for key, value := range b.image.Values {
		if key != headKey {
			ops = append(ops, meta.Put(key, value))
		}
	}
	return objects.IOError("write the metadata", metadata.Commit(ctx, epoch, append(ops, meta.Put(headKey, b.image.Values[headKey]))))
}

func checkEmpty(ctx context.Context, metadata meta.Store, objectStore objects.Store) error {
	pairs, metaErr := metadata.List(ctx, "")
	names, objectsErr := objectStore.List(ctx, "")
	if err := errors.Join(metaErr, objectsErr); err != nil || len(pairs)+len(names) == 0 {
		return err
	}
	return sql.Errorf(sql.ObjectNotInPrerequisiteState, "the place to restore into is not empty").
		WithHint("Name a data folder, or an etcd prefix and a bucket prefix, that millrace has not run on.")
}

func (b *Backup) undo(ctx context.Context, objectStore objects.Store) error {
	for _, name := range b.files.Names() {
		if err := objectStore.Delete(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Changes returns the changes that the view shows of a table after a commit, as Store.Changes does.
// The view must outlive the reader.
func (v *View) Changes(scan table.Scan, after table.Seq) (table.Reader, error) {
	t, err := v.state.history(scan.Table.ID, after, v.Seq())
	if err != nil {
		return nil, err
	}
	return &changeReader{cursor: v.store.newCursor(t.Desc, t.changesIn(after, v.Seq())), columns: scan.Columns, release: func() {}}, nil
}

// AddEarlyReader gives a queue that this transaction creates a reader at an earlier commit,
// so that the changes which the transaction appends wait for that reader.
func (tx *Tx) AddEarlyReader(name string, queue catalog.TableID, seq table.Seq) {
	tx.step(func(d *draft) error {
		r := Reader{Name: name, Seq: seq}
		d.editReaders(d.tables[queue]).readers[name] = r
		d.put(readerKey(queue, name), r, nil)
		return nil
	})
}

// Expired reports whether retention has ever dropped rows of a table.
func (v *View) Expired(id catalog.TableID) bool {
	t := v.state.tables[id]
	return t != nil && t.base().Expired
}

// MarkExpired says that an empty table is to get the rows of one that was Expired, so a retraction may match none.
func (tx *Tx) MarkExpired(id catalog.TableID) {
	tx.step(func(d *draft) error {
		t, err := d.rowTable(id)
		if err != nil {
			return err
		}
		marked := *t.base()
		marked.Expired = true
		d.edit(t).bases = append(slices.Clone(t.bases[:len(t.bases)-1]), &marked)
		d.putBase(id, &marked)
		return nil
	})
}

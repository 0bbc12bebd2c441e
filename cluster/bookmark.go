package cluster

import (
	"bytes"
	"context"

	"github.com/millrace-sql/millrace/cluster/internal/store"
	"github.com/millrace-sql/millrace/exec/table"
)

// bookmarkKey names the record that holds the bookmark. The number is the version of its format.
const bookmarkKey = "bookmark/1"

// LastCommit returns the newest commit of any session or query.
func (c *Cluster) LastCommit() table.Seq { return c.store.Seq() }

// Bookmark returns the last mark that Bookmarked stored, or nil.
func (c *Cluster) Bookmark() []byte {
	view := c.store.View()
	defer view.Release()
	record, _ := view.Record(bookmarkKey)
	return record.Value
}

// Bookmarked runs one statement, and stores mark in the commit that it makes with the context it is given.
// If it succeeds without one, the mark gets a commit of its own. A nil mark is not stored.
func (c *Cluster) Bookmarked(ctx context.Context, mark []byte, run func(context.Context) error) error {
	if mark == nil {
		return run(ctx)
	}
	record := store.Record{Key: bookmarkKey, Value: mark}
	if err := run(store.WithRider(ctx, record)); err != nil || bytes.Equal(c.Bookmark(), mark) {
		return err
	}
	tx := c.store.Begin()
	tx.PutRecord(record)
	_, err := tx.Commit(ctx)
	return err
}

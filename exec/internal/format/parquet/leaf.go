package parquet

import (
	"errors"
	"io"

	pq "github.com/parquet-go/parquet-go"
)

// A leaf reads the values of one physical column of a row group. Its first fault ends it, and stays in err.
type leaf struct {
	column *pq.Column
	pages  pq.Pages
	page   pq.Page
	reader pq.ValueReader
	// unread is the rest of buffer. Its bytes lie in page.
	buffer [256]pq.Value
	unread []pq.Value
	err    error
}

var absent pq.Value

func (l *leaf) open(group pq.RowGroup, skippedRows int64) {
	l.close()
	l.pages = group.ColumnChunks()[l.column.Index()].Pages()
	if skippedRows == 0 {
		return
	}
	// The library finds a row by counting pages, within which a repeated column's rows need not end.
	if l.column.MaxRepetitionLevel() == 0 {
		l.err = l.pages.SeekToRow(skippedRows)
		return
	}
	for ; skippedRows > 0 && l.err == nil; skippedRows-- {
		for l.next(); l.repeats(1); {
			l.next()
		}
	}
}

func (l *leaf) release() {
	if l.page != nil {
		pq.Release(l.page)
	}
	l.page = nil
}

func (l *leaf) close() {
	l.release()
	if l.pages != nil {
		_ = l.pages.Close() // It only frees buffers.
	}
	l.pages, l.reader, l.unread = nil, nil, nil
}

// fill reports whether there is another value.
func (l *leaf) fill() bool {
	for len(l.unread) == 0 && l.err == nil {
		var err error
		if l.reader != nil {
			var n int
			n, err = l.reader.ReadValues(l.buffer[:])
			if l.unread = l.buffer[:n]; errors.Is(err, io.EOF) {
				l.reader, err = nil, nil
			} else if n == 0 && err == nil {
				err = io.ErrNoProgress
			}
		} else {
			l.release()
			if l.page, err = l.pages.ReadPage(); errors.Is(err, io.EOF) {
				return false
			} else if err == nil {
				l.reader = l.page.Values()
			}
		}
		l.err = err
	}
	return l.err == nil
}

// peek returns the next value, which must exist. It lasts until the value after it is asked for.
func (l *leaf) peek() *pq.Value {
	if len(l.unread) == 0 && !l.fill() {
		if l.err == nil {
			l.err = errors.New("a column has fewer values than its row group has rows")
		}
		return &absent
	}
	return &l.unread[0]
}

func (l *leaf) next() *pq.Value {
	value := l.peek()
	if len(l.unread) > 0 {
		l.unread = l.unread[1:]
	}
	return value
}

// repeats reports whether the next value belongs to the list at hand that has the given depth.
func (l *leaf) repeats(depth int) bool { return l.fill() && l.unread[0].RepetitionLevel() >= depth }

package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/exec/batch"
	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// Storage is the table.Log and table.Objects of one attempt, reached through the JobManager.
// It returns the errors of those as they are, and 08006 if the JobManager cannot be reached.
type Storage struct {
	JobManager JobManagerClient
	Caller     *Caller
}

// Snapshot implements table.Log.
func (s Storage) Snapshot(ctx context.Context, id catalog.TableID, columns []int, at table.Seq) (table.Reader, table.Progress, error) {
	return s.read(ctx, columns, &TableRead{Table: uint64(id), Snapshot: true, UpTo: uint64(at)})
}

// Changes implements table.Log.
func (s Storage) Changes(ctx context.Context, id catalog.TableID, columns []int, after, upTo table.Seq) (table.Reader, table.Progress, error) {
	return s.read(ctx, columns, &TableRead{Table: uint64(id), After: uint64(after), UpTo: uint64(upTo)})
}

func (s Storage) read(ctx context.Context, columns []int, read *TableRead) (table.Reader, table.Progress, error) {
	read.Caller = s.Caller
	for _, column := range columns {
		read.Columns = append(read.Columns, uint32(column))
	}
	call, cancel := context.WithCancel(ctx)
	var first *TableRows
	var progress table.Progress
	stream, err := s.JobManager.ReadTable(call, read)
	if err == nil {
		first, err = stream.Recv()
	}
	if err == nil {
		err = json.Unmarshal(first.Progress, &progress)
	}
	if err != nil {
		cancel()
		return nil, progress, fromStatus(ctx, err)
	}
	return &tableReader{stream: stream, cancel: cancel}, progress, nil
}

type tableReader struct {
	stream      JobManager_ReadTableClient
	cancel      context.CancelFunc
	columnTypes []types.Type
	unread      []*batch.Batch
}

func (r *tableReader) Next(ctx context.Context) (*batch.Batch, error) {
	for len(r.unread) == 0 {
		message, err := r.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		} else if err != nil {
			return nil, fromStatus(ctx, err)
		}
		if err := r.decode(ctx, message); err != nil {
			return nil, sql.Errorf(sql.ProtocolViolation, "rows from the JobManager cannot be read: %v", err)
		}
	}
	b := r.unread[0]
	r.unread = r.unread[1:]
	return b, nil
}

func (r *tableReader) decode(ctx context.Context, message *TableRows) (err error) {
	if len(message.Types) > 0 {
		if err := json.Unmarshal(message.Types, &r.columnTypes); err != nil {
			return err
		}
	}
	r.unread, err = segment.Read(ctx, nil, table.Part{Inline: message.Rows, Bytes: int64(len(message.Rows))}, r.columnTypes)
	return err
}

func (r *tableReader) Close() error {
	r.cancel()
	return nil
}

// Put implements table.Objects.
func (s Storage) Put(ctx context.Context, name string, data []byte) error {
	call, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.JobManager.PutObject(call)
	if err == nil {
		err = stream.Send(&ObjectChunk{Caller: s.Caller, Name: name})
	}
	if err == nil {
		err = sendChunks(data, stream.Send)
	}
	if err == nil || errors.Is(err, io.EOF) { // The JobManager has ended the call, and its answer says why.
		_, err = stream.CloseAndRecv()
	}
	return fromStatus(ctx, err)
}

// Get implements table.Objects.
func (s Storage) Get(ctx context.Context, name string) ([]byte, error) {
	stream, err := s.JobManager.GetObject(ctx, &ObjectChunk{Caller: s.Caller, Name: name})
	if err != nil {
		return nil, fromStatus(ctx, err)
	}
	data, err := receiveChunks(stream.Recv)
	return data, fromStatus(ctx, err)
}

package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/millrace-sql/millrace/exec/segment"
	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/sql"
	"github.com/millrace-sql/millrace/sql/catalog"
)

// chunkBytes keeps gRPC from copying a large object whole.
const chunkBytes = 1 << 20

// untilLeaseEnds lets a call return while it waits for a TaskManager that is frozen. That ends the stream,
// and so the wait, after which work soon finishes. The Deployment is busy until then.
func (s *service) untilLeaseEnds(ctx context.Context, caller *Caller, work func(context.Context, *Deployment) error) error {
	outcome := make(chan error, 2)
	go func() {
		outcome <- s.gateway.onBehalf(ctx, caller, func(ctx context.Context, d *Deployment) error {
			defer context.AfterFunc(ctx, func() { outcome <- toStatus(ctx.Err()) })()
			return work(ctx, d)
		})
	}()
	return <-outcome
}

// ReadTable serves Storage.Snapshot and Storage.Changes.
func (s *service) ReadTable(read *TableRead, stream JobManager_ReadTableServer) error {
	return s.untilLeaseEnds(stream.Context(), read.Caller, func(ctx context.Context, _ *Deployment) error {
		rows, progress, err := s.open(ctx, read)
		if err != nil {
			return err
		}
		defer rows.Close()
		first := &TableRows{}
		if first.Progress, err = json.Marshal(progress); err != nil {
			return err
		}
		if err := stream.Send(first); err != nil {
			return err
		}
		return sendRows(ctx, rows, stream)
	})
}

func (s *service) open(ctx context.Context, read *TableRead) (table.Reader, table.Progress, error) {
	id, columns := catalog.TableID(read.Table), make([]int, len(read.Columns))
	for i, column := range read.Columns {
		columns[i] = int(column)
	}
	if read.Snapshot {
		return s.Tables.Snapshot(ctx, id, columns, table.Seq(read.UpTo))
	}
	return s.Tables.Changes(ctx, id, columns, table.Seq(read.After), table.Seq(read.UpTo))
}

func sendRows(ctx context.Context, rows table.Reader, stream JobManager_ReadTableServer) error {
	var writer *segment.Writer
	for {
		b, err := rows.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		message := &TableRows{}
		if writer == nil {
			writer = segment.NewWriter(b.Types())
			if message.Types, err = json.Marshal(b.Types()); err != nil {
				return err
			}
		}
		if err := writer.Add(b); err != nil {
			return err
		}
		if message.Rows, _, _, err = writer.Finish(); err != nil {
			return err
		}
		if err := stream.Send(message); err != nil {
			return err
		}
	}
}

// PutObject serves Storage.Put. An attempt writes only under its own prefix, which is held for it.
func (s *service) PutObject(stream JobManager_PutObjectServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	return s.untilLeaseEnds(stream.Context(), first.Caller, func(ctx context.Context, d *Deployment) error {
		if !strings.HasPrefix(first.Name, d.objectPrefix) {
			return sql.Errorf(sql.ProtocolViolation, "object %q is not under %q, where its attempt writes", first.Name, d.objectPrefix)
		}
		data, err := receiveChunks(stream.Recv)
		if err != nil {
			return err
		}
		if err := s.Objects.Put(ctx, first.Name, data); err != nil {
			return err
		}
		return stream.SendAndClose(&Stored{})
	})
}

// GetObject serves Storage.Get.
func (s *service) GetObject(request *ObjectChunk, stream JobManager_GetObjectServer) error {
	return s.untilLeaseEnds(stream.Context(), request.Caller, func(ctx context.Context, _ *Deployment) error {
		data, err := s.Objects.Get(ctx, request.Name)
		if err != nil {
			return err
		}
		return sendChunks(data, stream.Send)
	})
}

func sendChunks(data []byte, send func(*ObjectChunk) error) error {
	for chunk := range slices.Chunk(data, chunkBytes) {
		if err := send(&ObjectChunk{Data: chunk}); err != nil {
			return err
		}
	}
	return nil
}

func receiveChunks(receive func() (*ObjectChunk, error)) ([]byte, error) {
	var chunks [][]byte
	for {
		chunk, err := receive()
		if errors.Is(err, io.EOF) {
			return bytes.Join(chunks, nil), nil
		} else if err != nil {
			return nil, err
		}
		chunks = append(chunks, chunk.Data)
	}
}

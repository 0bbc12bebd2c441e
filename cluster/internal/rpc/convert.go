// Package rpc carries the messages between the processes of a cluster. Each TaskManager has one gRPC stream to the
// JobManager, and one to each other TaskManager for each attempt that they share. A stream delivers in order and
// without loss until it ends, which it does when a peer falls silent. No sender waits for a peer.
//
// The JobManager's tables and objects are served only to attempts that are running. Telling any other stale message
// from a current one, by the job and attempt that it carries, is left to the receiver.
package rpc

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-sql/millrace/exec/table"
	"github.com/millrace-sql/millrace/exec/task"
	"github.com/millrace-sql/millrace/sql"
)

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative cluster.proto

// EncodeParts returns the wire form of parts.
func EncodeParts(parts []table.Part) []*Part {
	var encoded []*Part
	for _, p := range parts {
		encoded = append(encoded,
			&Part{Object: p.Object, Inline: p.Inline, Bytes: p.Bytes, Inserts: p.Inserts, Retractions: p.Retractions, Bounds: p.Bounds})
	}
	return encoded
}

// DecodeParts undoes EncodeParts.
func DecodeParts(encoded []*Part) []table.Part {
	var parts []table.Part
	for _, p := range encoded {
		parts = append(parts,
			table.Part{Object: p.Object, Inline: p.Inline, Bytes: p.Bytes, Inserts: p.Inserts, Retractions: p.Retractions, Bounds: p.Bounds})
	}
	return parts
}

// EncodeAck returns the wire form of a subtask's ack.
func EncodeAck(subtask int, ack task.Ack) *Ack {
	encoded := &Ack{
		Subtask: uint32(subtask), Checkpoint: ack.Checkpoint, Changed: ack.Changed,
		State: EncodeParts(ack.State), StateBytes: ack.StateBytes,
		Rows: EncodeParts(ack.Rows), Rejected: EncodeParts(ack.Rejected),
		Watermark: ack.Watermark, OpenWindows: ack.OpenWindows, NextClose: ack.NextClose,
		RowsRead: ack.RowsRead, RowsWritten: ack.RowsWritten, NextTick: ack.NextTick,
	}
	if s := ack.Splits; s != nil {
		encoded.Splits = &Splits{Active: s.Active, Idle: s.Idle, Greatest: s.Greatest}
	}
	return encoded
}

// Decode undoes EncodeAck.
func (a *Ack) Decode() (subtask int, ack task.Ack) {
	ack = task.Ack{
		Checkpoint: a.Checkpoint, Changed: a.Changed,
		State: DecodeParts(a.State), StateBytes: a.StateBytes,
		Rows: DecodeParts(a.Rows), Rejected: DecodeParts(a.Rejected),
		Watermark: a.Watermark, OpenWindows: a.OpenWindows, NextClose: a.NextClose,
		RowsRead: a.RowsRead, RowsWritten: a.RowsWritten, NextTick: a.NextTick,
	}
	if s := a.Splits; s != nil {
		ack.Splits = &task.Splits{Active: s.Active, Idle: s.Idle, Greatest: s.Greatest}
	}
	return int(a.Subtask), ack
}

// EncodeBarrier returns the wire form of a barrier.
func EncodeBarrier(b task.Barrier) *Trigger {
	return &Trigger{Checkpoint: b.Checkpoint, Seq: uint64(b.Seq), Time: b.Time, Lead: b.Lead}
}

// Decode undoes EncodeBarrier.
func (t *Trigger) Decode() task.Barrier {
	return task.Barrier{Checkpoint: t.Checkpoint, Seq: table.Seq(t.Seq), Time: t.Time, Lead: t.Lead}
}

// EncodeData returns the wire form of a packet, which shares its buffers.
func EncodeData(p task.Packet) *Data {
	data := &Data{
		Channel: uint32(p.Channel), Rows: p.Rows, Source: []byte(p.Source), Split: []byte(p.Split),
		Serials: p.Serials, Watermark: p.Watermark,
	}
	if p.Barrier != nil {
		data.Barrier = EncodeBarrier(*p.Barrier)
	}
	return data
}

// Decode undoes EncodeData.
func (d *Data) Decode() task.Packet {
	p := task.Packet{
		Channel: int(d.Channel), Rows: d.Rows, Source: string(d.Source), Split: string(d.Split),
		Serials: d.Serials, Watermark: d.Watermark,
	}
	if d.Barrier != nil {
		p.Barrier = new(d.Barrier.Decode())
	}
	return p
}

// EncodeFailure returns the wire form of err. It leaves out the position, since the cause is shown in answer
// to other statements than the one that it points into.
func EncodeFailure(err error) *Failure {
	cause := task.Cause(err)
	return &Failure{
		Sqlstate: string(cause.Code), Message: []byte(cause.Message), Detail: []byte(cause.Detail), Hint: []byte(cause.Hint),
	}
}

// Decode undoes EncodeFailure, and makes the texts fit to send to a client.
func (f *Failure) Decode() *sql.Error {
	text := func(raw []byte) string { return strings.ToValidUTF8(string(raw), "\uFFFD") }
	return &sql.Error{Code: sql.Code(f.Sqlstate), Message: text(f.Message), Detail: text(f.Detail), Hint: text(f.Hint)}
}

// toStatus returns an error for a call to end with, from which fromStatus gets err back.
func toStatus(err error) error {
	if err == nil {
		return nil
	}
	failed, err := status.New(codes.Aborted, "the call failed").WithDetails(EncodeFailure(err))
	if err != nil {
		return err
	}
	return failed.Err()
}

// fromStatus explains the error of a call to the JobManager that was made in ctx.
func fromStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	failed := status.Convert(err)
	for _, detail := range failed.Details() {
		if failure, is := detail.(*Failure); is {
			return failure.Decode()
		}
	}
	return sql.Errorf(sql.ConnectionFailure, "lost the connection to the JobManager: %s", failed.Message())
}

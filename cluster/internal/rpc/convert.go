// Package rpc carries the messages between the JobManager and its TaskManagers, over one gRPC stream for each
// TaskManager. A stream delivers in order and without loss until it ends. Telling a stale message from a current
// one, by the job and attempt that it carries, is left to the receiver.
package rpc

import (
	"strings"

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
			&Part{Object: p.Object, Inline: p.Inline, Bytes: p.Bytes, Inserts: p.Inserts, Retractions: p.Retractions})
	}
	return encoded
}

// DecodeParts undoes EncodeParts.
func DecodeParts(encoded []*Part) []table.Part {
	var parts []table.Part
	for _, p := range encoded {
		parts = append(parts,
			table.Part{Object: p.Object, Inline: p.Inline, Bytes: p.Bytes, Inserts: p.Inserts, Retractions: p.Retractions})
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

// EncodeFailure returns the wire form of err. It leaves out the position, since the cause is shown in answer
// to other statements than the one that it points into.
func EncodeFailure(err error) *Failure {
	cause := sql.AsError(err)
	return &Failure{
		Sqlstate: string(cause.Code), Message: []byte(cause.Message), Detail: []byte(cause.Detail), Hint: []byte(cause.Hint),
	}
}

// Decode undoes EncodeFailure, and makes the texts fit to send to a client.
func (f *Failure) Decode() *sql.Error {
	text := func(raw []byte) string { return strings.ToValidUTF8(string(raw), "\uFFFD") }
	return &sql.Error{Code: sql.Code(f.Sqlstate), Message: text(f.Message), Detail: text(f.Detail), Hint: text(f.Hint)}
}

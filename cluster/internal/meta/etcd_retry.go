package meta

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-sql/millrace/sql"
)

const (
	// A request's time is short at first, since the next try goes to another member, and doubles for a slow one.
	firstTimeout   = time.Second
	longestTimeout = 4 * time.Second
	retryPause     = 50 * time.Millisecond
	// patience is how long a request is tried in all.
	patience = 20 * time.Second
)

// persist repeats a request until etcd answers it, ctx ends, or patience does.
func persist(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for timeout := firstTimeout; ; timeout = min(2*timeout, longestTimeout) {
		if err := within(ctx, timeout, request); err == nil || isRefusal(err) || !pause(ctx, retryPause) {
			return err
		}
	}
}

// await repeats a request for as long as ctx lasts, and logs each new reason for waiting.
func (e *Etcd) await(ctx context.Context, request func(context.Context) error) error {
	for logged := ""; ; {
		err := within(ctx, longestTimeout, request)
		if err == nil || isRefusal(err) {
			return e.explain(err)
		}
		if !pause(ctx, retryPause) {
			return ctx.Err()
		}
		if reason := e.explain(err).Error(); reason != logged {
			e.logger.Warn("waiting for etcd", "error", reason)
			logged = reason
		}
	}
}

func within(ctx context.Context, timeout time.Duration, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return request(ctx)
}

// pause waits, and reports whether ctx still lasts.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// isRefusal reports a final answer: the request is no longer on its way, and trying again will not help.
func isRefusal(err error) bool {
	var ours *sql.Error
	var answer rpctypes.EtcdError
	if !errors.As(err, &answer) {
		return errors.As(err, &ours) || status.Code(err) == codes.ResourceExhausted
	}
	switch answer.Code() {
	case codes.InvalidArgument, codes.PermissionDenied, codes.OutOfRange, codes.NotFound, codes.DataLoss:
		return true
	default:
		return errors.Is(err, rpctypes.ErrNoSpace)
	}
}

func (e *Etcd) noteFailure(
	ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	if err == nil {
		e.unreachable.Store(nil)
	} else {
		e.unreachable.Store(new(status.Convert(err).Message()))
	}
	return err
}

// explain gives an error of the client its SQLSTATE and its cause.
func (e *Etcd) explain(err error) error {
	var ours *sql.Error
	where := "etcd at " + strings.Join(e.address.endpoints, ",")
	switch {
	case err == nil || errors.As(err, &ours) || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, rpctypes.ErrNoSpace):
		return sql.Errorf(sql.DiskFull, "%s has reached its quota of space", where).
			WithHint("Defragment etcd or raise --quota-backend-bytes, then run \"etcdctl alarm disarm\".")
	case errors.Is(err, rpctypes.ErrAuthFailed) || errors.Is(err, rpctypes.ErrUserEmpty) || errors.Is(err, rpctypes.ErrPermissionDenied):
		return sql.Errorf(sql.InsufficientPrivilege, "%s denied access: %v", where, err).
			WithHint("Put USER:PASSWORD@ in the URL, for a user who may read and write the keys under %s.", e.root)
	case isRefusal(err):
		return sql.Errorf(sql.IOError, "%s refused a request: %v", where, err)
	}
	reason := err.Error()
	if noted := e.unreachable.Load(); noted != nil {
		reason = *noted
	}
	return sql.Errorf(sql.IOError, "%s does not answer: %s", where, reason)
}

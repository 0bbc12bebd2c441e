package rest

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/millrace-sql/millrace/cluster/lobby"
)

const (
	// headerBytes leaves room for the cookies that other programs on localhost have set.
	headerBytes = 64 << 10
	headerWait  = 10 * time.Second
	// transferWait is the time in which a request must arrive, and that in which its response must be taken.
	transferWait = 30 * time.Second
)

type leaveKey struct{}

// NewServer returns a server that bounds what a client can make it hold, and for how long.
// A connection counts as a stranger's except while Admit has let a request of it in.
func NewServer(handler http.Handler, logger *slog.Logger) *http.Server {
	strangers := &lobby.Lobby{Size: lobby.DefaultSize}
	return &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		MaxHeaderBytes: headerBytes, ReadHeaderTimeout: headerWait, ReadTimeout: transferWait, WriteTimeout: transferWait,
		ConnContext: func(ctx context.Context, socket net.Conn) context.Context {
			return context.WithValue(ctx, leaveKey{}, func() { strangers.Leave(socket) })
		},
		ConnState: func(socket net.Conn, state http.ConnState) {
			if state != http.StateActive {
				strangers.Leave(socket)
			}
			if state == http.StateNew || state == http.StateIdle {
				strangers.Enter(socket, func() { go socket.Close() })
			}
		},
	}
}

func leaveLobby(r *http.Request) { r.Context().Value(leaveKey{}).(func())() }

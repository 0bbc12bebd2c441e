package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server/internal/pgwire"
	"github.com/millrace-sql/millrace/sql"
)

// errStandby has the code at which a client with several hosts tries the next.
var errStandby = sql.Errorf(sql.CannotConnectNow, "this JobManager is a standby").
	WithHint("Connect to the leader, or name every JobManager, as in psql -h HOST1,HOST2.")

// startStandby has the server take turns with other JobManagers, in the background.
func (s *Server) startStandby(open ports) {
	ctx, stop := context.WithCancel(context.Background())
	s.ended = make(chan struct{})
	var failure error
	go func() {
		defer close(s.ended)
		for ctx.Err() == nil && failure == nil {
			failure = s.takeTurn(ctx, open)
		}
	}()
	s.close = sync.OnceValue(func() error {
		stop()
		<-s.ended
		return errors.Join(failure, open.close())
	})
}

// takeTurn stands by until the server is elected, and leads until it is deposed. Either ends with ctx.
func (s *Server) takeTurn(ctx context.Context, open ports) error {
	jobs, err := s.standBy(ctx, open)
	if jobs == nil {
		return err
	}
	if err := s.appoint(ctx, jobs); err != nil {
		if ctx.Err() != nil || jobs.Leading() != nil {
			err = nil // The turn is over, and the next leader tries again.
		}
		return errors.Join(err, jobs.Close())
	}
	lent, err := open.duplicate()
	if err != nil {
		return errors.Join(err, jobs.Close())
	}
	stop := s.serve(jobs, lent)
	select {
	case <-ctx.Done():
	case <-jobs.Deposed():
		s.options.Logger.Warn("stepping down", "reason", jobs.Leading())
	}
	return stop()
}

// standBy turns clients and workers away until the server leads. It returns neither cluster nor error if ctx ends first.
func (s *Server) standBy(ctx context.Context, open ports) (*cluster.Cluster, error) {
	lent, err := open.duplicate()
	if err != nil {
		return nil, err
	}
	// Closing these cannot fail in a way that matters: the ports stay open.
	wire := pgwire.Serve(lent.sql, pgwire.Config{Refusal: errStandby, Certificate: s.credentials.certificate, Logger: s.options.Logger})
	defer func() { _ = wire.Close() }()
	closeHTTP := s.serveHTTP(lent.http, func() error { return errStandby }, http.NotFoundHandler())
	defer func() { _ = closeHTTP() }()
	if lent.rpc != nil {
		defer cluster.RefuseWorkers(lent.rpc, s.options.Trust)()
	}
	jobs, err := cluster.Start(ctx, s.options)
	if ctx.Err() != nil {
		err = nil
	}
	return jobs, err
}

// duplicate returns listeners whose closing leaves the ports open. So between two roles, connections wait in line.
func (p ports) duplicate() (ports, error) {
	var copies ports
	var errs [3]error
	copies.sql, errs[0] = duplicate(p.sql)
	copies.http, errs[1] = duplicate(p.http)
	if p.rpc != nil {
		copies.rpc, errs[2] = duplicate(p.rpc)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return ports{}, errors.Join(err, copies.close())
	}
	return copies, nil
}

func duplicate(listener net.Listener) (net.Listener, error) {
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FileListener(file)
}

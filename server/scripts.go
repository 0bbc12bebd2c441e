package server

import (
	"context"
	"errors"
	"io"

	"github.com/millrace-sql/millrace/server/internal/rest"
	"github.com/millrace-sql/millrace/server/internal/script"
)

// A Script is a file of SQL whose syntax is sound. Running it stops at the first statement that fails,
// with an error that names the file and line. Rows and command tags go to results, and all else to messages.
type Script struct {
	parsed *script.Script
	// Progress, if set, is given a table of the queries twice a second during Run, and no lines at its end.
	Progress func(lines []string)
}

// ParseScript reads the content of the named file.
func ParseScript(name string, content []byte) (Script, error) {
	parsed, err := script.Parse(name, content)
	return Script{parsed: parsed}, err
}

// A Remote is a JobManager, and how to call it.
type Remote struct {
	// Address is the host and port for HTTP, or a URL.
	Address string
	Login   Login
	// CA is a PEM file with the authority of the JobManager's certificate, if the system's do not vouch for it.
	CA string
}

// Submit is session mode. It plans each query here and posts it to a JobManager, where it goes on running after Submit returns.
func (s Script) Submit(ctx context.Context, to Remote, results, messages io.Writer) (err error) {
	client := rest.Client{Address: to.Address, User: to.Login.User}
	if client.Password, err = to.Login.Password.reveal("--password"); err != nil {
		return err
	}
	if client.Authorities, err = loadAuthorities("--tls-ca", to.CA); err != nil {
		return err
	}
	return s.parsed.Submit(ctx, client, script.Output{Results: results, Messages: messages})
}

// Run is application mode. It runs the script in a server that is there for it alone, and returns once the queries
// have read and delivered all there is. On data where an earlier Run stopped, it goes on from there.
// A standby first waits to be elected.
func (s Script) Run(ctx context.Context, in *Server, results, messages io.Writer) error {
	select {
	case engine := <-in.led:
		return s.parsed.Run(ctx, engine, in.rpcAddr != "", script.Output{Results: results, Messages: messages, Progress: s.Progress})
	case <-in.Ended():
		return errors.New("the JobManager gave up before it could lead")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Exec runs statements as whoever started the server, and discards their results. It is for a server without Etcd.
func (s *Server) Exec(ctx context.Context, text string) error {
	engine := <-s.led
	s.led <- engine
	return script.Exec(ctx, engine, text)
}

// Package child runs a command of millrace as a process of its own, on free loopback ports, so that the caller
// can measure it or kill it.
package child

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const anyPort = "127.0.0.1:0"

// readyText is what a server prints up to a blank line, or a TaskManager once it has joined.
var readyText = regexp.MustCompile(`(?s)psql -h (\S+) -p (\d+).*?(?:--jobmanager (\S+))?\n\n|has joined`)

// A Server is one process. Its methods may be called from any goroutine.
type Server struct {
	cmd *exec.Cmd
	// ready is closed once the addresses are set, and exited once stderr and cmd.ProcessState are final.
	ready, exited chan struct{}
	addr, rpcAddr string
	stderr        bytes.Buffer
}

// Start runs "millrace start" on dataDir, and does not wait for it to be ready. It is killed when ctx ends.
func Start(ctx context.Context, dataDir string, flags ...string) (*Server, error) {
	return run(ctx, []string{"start", "--data-dir", dataDir, "--listen", anyPort, "--http", anyPort}, flags)
}

// StartJobManager is Start for "millrace jobmanager". The flags may name its ports.
func StartJobManager(ctx context.Context, dataDir string, flags ...string) (*Server, error) {
	return run(ctx, []string{"jobmanager", "--data-dir", dataDir, "--listen", anyPort, "--http", anyPort, "--rpc", anyPort}, flags)
}

// StartTaskManager is Start for "millrace taskmanager", which is ready once it has joined one of jobManagers.
func StartTaskManager(ctx context.Context, dataDir, jobManagers string, flags ...string) (*Server, error) {
	return run(ctx, []string{"taskmanager", "--data-dir", dataDir, "--jobmanager", jobManagers}, flags)
}

// run starts this same executable.
func run(ctx context.Context, command, flags []string) (*Server, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append(command, flags...)
	s := &Server{cmd: exec.CommandContext(ctx, executable, args...), ready: make(chan struct{}), exited: make(chan struct{})}
	s.cmd.Stderr = &s.stderr
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go s.watch(stdout)
	return s, nil
}

func (s *Server) watch(stdout io.Reader) {
	var printed strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		printed.WriteString(lines.Text() + "\n")
		if match := readyText.FindStringSubmatch(printed.String()); match != nil {
			s.addr, s.rpcAddr = net.JoinHostPort(match[1], match[2]), match[3]
			close(s.ready)
			break
		}
	}
	_, _ = io.Copy(io.Discard, stdout)
	_ = s.cmd.Wait() // The outcome is kept in ProcessState.
	close(s.exited)
}

// Ready waits until the process is. If it ends first, the error holds what it logged.
func (s *Server) Ready() error {
	select {
	case <-s.ready:
		return nil
	case <-s.exited:
		return fmt.Errorf("the server ended before it was ready (%v): %s", s.cmd.ProcessState, s.stderr.Bytes())
	}
}

// URL waits until the server is ready and returns its connection string.
func (s *Server) URL() (string, error) {
	if err := s.Ready(); err != nil {
		return "", err
	}
	return "postgres://millrace@" + s.addr + "/millrace?sslmode=disable", nil
}

// RPCAddr waits until a JobManager is ready and returns the address at which TaskManagers join it.
func (s *Server) RPCAddr() (string, error) {
	if err := s.Ready(); err != nil {
		return "", err
	}
	return s.rpcAddr, nil
}

// Signal sends a signal, and does not wait for its effect.
func (s *Server) Signal(signal os.Signal) error { return s.cmd.Process.Signal(signal) }

// Connect waits until the server is ready and opens a session.
func (s *Server) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	url, err := s.URL()
	if err != nil {
		return nil, err
	}
	return pgconn.Connect(ctx, url)
}

// Execute runs statements one after another, and names the one that fails.
func Execute(ctx context.Context, conn *pgconn.PgConn, statements ...string) error {
	for _, statement := range statements {
		if err := conn.Exec(ctx, statement).Close(); err != nil {
			first, _, _ := strings.Cut(statement, "\n")
			return fmt.Errorf("%s: %w", first, err)
		}
	}
	return nil
}

// An Exit describes a process that has ended.
type Exit struct {
	// CPU is user and system time since the process started.
	CPU time.Duration
	// PeakMemory is the greatest resident size in bytes, on Linux. Elsewhere it is 0.
	PeakMemory int64
	// Code is the exit status, or -1 after a signal.
	Code int
	// Log is all that the process wrote to its standard error.
	Log string
}

// Kill ends the process as kill -9 does, and waits for it. It may be called again.
func (s *Server) Kill() Exit { return s.End(os.Kill) }

// End sends a signal that ends the process, and waits for it.
func (s *Server) End(signal os.Signal) Exit {
	peak := s.PeakMemory()
	if s.Signal(signal) != nil { // Windows can only kill.
		_ = s.Signal(os.Kill) // This fails only if the process has already ended.
	}
	exit := s.Wait()
	exit.PeakMemory = peak
	return exit
}

// Wait returns once the process has ended. It cannot tell the PeakMemory.
func (s *Server) Wait() Exit {
	<-s.exited
	state := s.cmd.ProcessState
	return Exit{CPU: state.UserTime() + state.SystemTime(), Code: state.ExitCode(), Log: s.stderr.String()}
}

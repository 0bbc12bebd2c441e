// Package child runs "millrace start" as a process of its own, on free loopback ports, so that the caller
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

var readyLine = regexp.MustCompile(`psql -h (\S+) -p (\d+)`)

// A Server is one process. Its methods may be called from any goroutine.
type Server struct {
	cmd *exec.Cmd
	// ready is closed once addr is set, and exited once stderr and cmd.ProcessState are final.
	ready, exited chan struct{}
	addr          string
	stderr        bytes.Buffer
}

// Start runs this same executable on dataDir, and does not wait for it to be ready. It is killed when ctx ends.
func Start(ctx context.Context, dataDir string, flags ...string) (*Server, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	args := append([]string{"start", "--data-dir", dataDir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)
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
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if match := readyLine.FindStringSubmatch(lines.Text()); match != nil {
			s.addr = net.JoinHostPort(match[1], match[2])
			close(s.ready)
			break
		}
	}
	_, _ = io.Copy(io.Discard, stdout)
	_ = s.cmd.Wait() // The outcome is kept in ProcessState.
	close(s.exited)
}

// URL waits until the server is ready and returns its connection string.
// If the process ends first, the error holds what it logged.
func (s *Server) URL() (string, error) {
	select {
	case <-s.ready:
		return "postgres://millrace@" + s.addr + "/millrace?sslmode=disable", nil
	case <-s.exited:
		return "", fmt.Errorf("the server ended before it was ready (%v): %s", s.cmd.ProcessState, s.stderr.Bytes())
	}
}

// Connect waits until the server is ready and opens a session.
func (s *Server) Connect(ctx context.Context) (*pgconn.PgConn, error) {
	url, err := s.URL()
	if err != nil {
		return nil, err
	}
	return pgconn.Connect(ctx, url)
}

// An Exit describes a process that has ended.
type Exit struct {
	// CPU is user and system time since the process started.
	CPU time.Duration
	// PeakMemory is the greatest resident size in bytes, on Linux. Elsewhere it is 0.
	PeakMemory int64
	// Log is all that the process wrote to its standard error.
	Log string
}

// Kill ends the process as kill -9 does, and waits for it. It may be called again.
func (s *Server) Kill() Exit {
	peak := peakMemory(s.cmd.Process.Pid)
	_ = s.cmd.Process.Kill() // This fails only if the process has already ended.
	<-s.exited
	state := s.cmd.ProcessState
	return Exit{CPU: state.UserTime() + state.SystemTime(), PeakMemory: peak, Log: s.stderr.String()}
}

// peakMemory asks /proc about a live process. The figure in its rusage would be at least its parent's own peak.
func peakMemory(pid int) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10
}

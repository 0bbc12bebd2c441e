//go:build integration && unix

package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// haPatience bounds every wait. It is long, because it only tells a slow machine from a cluster that is stuck.
const haPatience = 2 * time.Minute

// keepTrying repeats try until it succeeds, and fails the test with its last error.
func keepTrying(t testing.TB, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(haPatience); ; time.Sleep(20 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if t.Failed() || time.Now().After(deadline) {
			t.Fatalf("%s: %v", what, err)
		}
	}
}

func serviceAt(t testing.TB, variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set: see .ci/services", variable)
	}
	return value
}

var (
	firstFixedPort = rand.IntN(10000)
	fixedPorts     atomic.Int64
)

// fixedAddress returns one that a process can take again after a restart: the kernel hands out no port this low.
func fixedAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 10000+(firstFixedPort+int(fixedPorts.Add(1)))%10000)
		if listener, err := net.Listen("tcp", address); err == nil {
			listener.Close()
			return address
		}
	}
}

// A node is a millrace process that can be started again and again, each time on an empty disk.
type node struct {
	t         testing.TB
	name, dir string
	args, env []string
	// sql and http are a JobManager's addresses.
	sql, http string
	// links are its connections to the rest, by what they lead to.
	links map[string][]*netLink

	cmd    *exec.Cmd
	exited chan struct{}
}

var crashed = regexp.MustCompile(`panic|fatal error|DATA RACE`)

func newNode(t testing.TB, name string, args ...string) *node {
	n := &node{t: t, name: name, dir: t.TempDir(), args: args, links: map[string][]*netLink{}}
	t.Cleanup(func() {
		n.stop(syscall.SIGKILL)
		log := n.log()
		if at := crashed.FindStringIndex(log); at != nil {
			t.Errorf("%s crashed: %.5000s", name, log[at[0]:])
		}
		if lines := strings.Split(log, "\n"); t.Failed() {
			t.Logf("%s logged:\n%s", name, strings.Join(lines[max(0, len(lines)-40):], "\n"))
		}
	})
	return n
}

func (n *node) log() string {
	text, _ := os.ReadFile(filepath.Join(n.dir, "log")) // There is none before the first start.
	return string(text)
}

func (n *node) start() {
	log, err := os.OpenFile(filepath.Join(n.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		n.t.Fatal(err)
	}
	defer log.Close()
	cmd, exited := thisProgram(n.t, n.args...), make(chan struct{})
	cmd.Env = append(append(cmd.Env, "MILLRACE_DATA_DIR="+n.t.TempDir()), n.env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		n.t.Fatal(err)
	}
	n.cmd, n.exited = cmd, exited
	go func() { _ = cmd.Wait(); close(exited) }()
}

// thisProgram returns millrace with no environment, so that it reaches only what a test tells it to.
func thisProgram(t testing.TB, args ...string) *exec.Cmd {
	executable, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(executable, args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

// signal does nothing to a process that has ended.
func (n *node) signal(signal syscall.Signal) { _ = n.cmd.Process.Signal(signal) }

// stop sends a signal, or none if it is zero, and waits for the process to end.
func (n *node) stop(signal syscall.Signal) {
	if n.cmd == nil {
		return
	}
	n.signal(signal)
	select {
	case <-n.exited:
	case <-time.After(haPatience):
		n.signal(syscall.SIGQUIT)
		n.t.Errorf("%s is still there after the signal %q", n.name, signal)
		<-n.exited
	}
}

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

// link returns a new link of n to the address target.
func (n *node) link(to, target string) *netLink {
	l := newNetLink(n.t, target)
	n.links[to] = append(n.links[to], l)
	return l
}

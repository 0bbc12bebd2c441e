package child

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// PeakMemory returns the greatest resident size of a live process in bytes, on Linux. Elsewhere it is 0.
// The figure in the rusage of one that has ended would be at least its parent's own peak.
func (s *Server) PeakMemory() int64 {
	_, figure, _ := strings.Cut(s.describe("status"), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(figure, &kibibytes)
	return kibibytes << 10
}

// CPU returns the user and system time of a live process so far, in steps of 10 ms. It fails on any system but Linux.
func (s *Server) CPU() (time.Duration, error) {
	// The fields follow the program's name, which is in brackets and may hold anything.
	const userAt, tick = 11, 10 * time.Millisecond
	stat := s.describe("stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	var user, system time.Duration
	if _, err := fmt.Sscan(strings.Join(fields[min(userAt, len(fields)):], " "), &user, &system); err != nil {
		return 0, fmt.Errorf("reading the server's CPU time from /proc: %w", err)
	}
	return (user + system) * tick, nil
}

func (s *Server) describe(file string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.cmd.Process.Pid, file))
	return string(text)
}

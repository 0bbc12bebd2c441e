package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// The terminal's control sequences. A line that wrapped would take more rows than are erased.
const (
	eraseRows       = "\r\x1b[%dA\x1b[J"
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// A footer keeps some lines at the bottom of a terminal, below all else that is written there.
type footer struct {
	terminal io.Writer

	mutex sync.Mutex
	rows  int
	// midLine is set while someone else's line is unfinished.
	midLine bool
}

// footerOf routes what a command writes to its terminal above a footer, and returns how to fill that.
// It returns nil unless a person is watching standard error.
func footerOf(cmd *cobra.Command) func(lines []string) {
	if !isTerminal(cmd.ErrOrStderr()) || os.Getenv("TERM") == "dumb" || logsJSON(cmd) {
		return nil
	}
	f := &footer{terminal: cmd.ErrOrStderr()}
	cmd.SetErr(aboveFooter{f, f.terminal})
	if out := cmd.OutOrStdout(); isTerminal(out) {
		cmd.SetOut(aboveFooter{f, out})
	}
	return f.show
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// show replaces the lines. Given none, it leaves those that are there for good.
func (f *footer) show(lines []string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(lines) > 0 && !f.midLine {
		fmt.Fprint(f.terminal, f.eraser()+wrapOff+strings.Join(lines, "\n")+wrapOn+"\n")
		f.rows = len(lines)
	} else {
		f.rows = 0
	}
}

func (f *footer) eraser() string {
	if f.rows == 0 {
		return ""
	}
	return fmt.Sprintf(eraseRows, f.rows)
}

type aboveFooter struct {
	*footer
	to io.Writer
}

func (a aboveFooter) Write(p []byte) (int, error) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(p) > 0 {
		fmt.Fprint(a.terminal, a.eraser())
		a.rows, a.midLine = 0, p[len(p)-1] != '\n'
	}
	return a.to.Write(p)
}

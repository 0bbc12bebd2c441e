//go:build integration

package server_test

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"testing"

	"github.com/millrace-sql/millrace/server"
	"github.com/millrace-sql/millrace/server/internal/clienttest"
)

var uiPictures = flag.String("ui-pictures", "", "a folder for a screenshot of each step in the browser")

// The script prints a line to have the server stopped or started, and waits for one in return.
func TestWebUIInABrowser(t *testing.T) {
	config := onFreePorts(t, server.Config{Superuser: rootLogin, Slots: 8})
	running, err := server.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if running != nil {
			running.Close()
		}
	}()
	config.HTTP = running.HTTPAddr()

	script := clienttest.Browser(t, "testdata/ui/tour.js", "http://"+config.HTTP, *uiPictures)
	script.Stderr = t.Output()
	replies, inErr := script.StdinPipe()
	requests, outErr := script.StdoutPipe()
	if err := errors.Join(inErr, outErr, script.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(requests); lines.Scan(); {
		switch lines.Text() {
		case "stop":
			running, err = nil, running.Close()
		case "start":
			running, err = server.Start(config)
		}
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(replies)
	}
	if err := script.Wait(); err != nil {
		t.Fatal(err)
	}
}

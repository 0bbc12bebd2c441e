package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-sql/millrace/server"
)

// screenOf returns what a terminal shows after the output of a footer.
func screenOf(output string) string {
	output = strings.NewReplacer(wrapOff, "", wrapOn, "").Replace(output)
	for erase := regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`); ; {
		at := erase.FindStringSubmatchIndex(output)
		if at == nil {
			return output
		}
		rows, _ := strconv.Atoi(output[at[2]:at[3]])
		lines := strings.SplitAfter(output[:at[0]], "\n")
		output = strings.Join(lines[:len(lines)-1-rows], "") + output[at[1]:]
	}
}

func TestAFooterStaysBelowAllElse(t *testing.T) {
	var terminal strings.Builder
	f := &footer{terminal: &terminal}
	above := aboveFooter{f, &terminal}
	expect := func(want string) {
		t.Helper()
		if got := screenOf(terminal.String()); got != want {
			t.Fatalf("the screen is %q, want %q", got, want)
		}
	}
	f.show([]string{"a 1", "b 1"})
	f.show([]string{"a 2", "b 2"})
	expect("a 2\nb 2\n")
	fmt.Fprint(above, "half")
	f.show([]string{"a 3"})
	fmt.Fprint(above, " a line\n")
	f.show([]string{"a 4"})
	expect("half a line\na 4\n")
	f.show(nil)
	fmt.Fprint(above, "the end\n")
	expect("half a line\na 4\nthe end\n")
}

func TestARunTellsItsProgress(t *testing.T) {
	t.Parallel()
	script, err := server.ParseScript("job.sql", []byte(`
		CREATE TABLE few (n int) WITH (connector = 'datagen', 'number-of-rows' = 1500);
		CREATE TABLE endless (n int) WITH (connector = 'datagen');
		CREATE STREAMING QUERY done AS SELECT count(*) FROM few;
		CREATE STREAMING QUERY "`+"\x1b"+`[2J" AS SELECT count(*) FROM endless`))
	if err != nil {
		t.Fatal(err)
	}
	running, err := server.Start(server.Config{DataDir: t.TempDir(), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer running.Close()
	want := regexp.MustCompile(`^query +state +read +rows/s +left +written +rejected\n\\x1b\[2J +RUNNING +[1-9][\d,]* +[1-9].*\ndone +FINISHED +1,500 +1 +0$`)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	script.Progress = func(lines []string) {
		table := strings.Join(lines, "\n")
		if t.Log(table); want.MatchString(table) {
			interrupt()
		}
	}
	if err := script.Run(ctx, running, io.Discard, io.Discard); ctx.Err() == nil {
		t.Errorf("the run ended with %v before it showed its progress", err)
	}
}

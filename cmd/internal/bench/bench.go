// Package bench times Nexmark queries through SQL. Every run has a server process and a data folder of its own,
// and a query is timed only after it has given the true answer.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-sql/millrace/cmd/internal/nexmark"
	"github.com/millrace-sql/millrace/sql"
)

// A Benchmark says what to measure.
type Benchmark struct {
	Set nexmark.Set
	// DataDir holds the set, or is given it. If it is empty, a temporary folder serves.
	DataDir string
	// Queries are names. With none, all are tried, and those that the engine refuses are only listed.
	Queries            []string
	Parallelism, Runs  int
	CheckpointInterval time.Duration
	// IntoTable times each query into a sink table in place of a blackhole.
	IntoTable bool
	// TaskManagers, if not zero, is how many processes share the slots, beside a JobManager.
	TaskManagers int
	// Repeat is how many times a timed run reads the bids.
	Repeat int
	// Profiles, if set, is a folder for the CPU profile of each query's last timed run.
	Profiles string
	// Check compares each result with the answers in the file Expected, or else with the set's own.
	Check    bool
	Expected string
}

const tableRow = "%-14s %8s %10s %8s %8s  %s\n"

// Run prints a line for each query as it ends. A query that fails does not stop the others, but is an error.
func (b Benchmark) Run(ctx context.Context, out io.Writer) error {
	if b.Runs < 0 || b.Runs == 0 && !b.Check {
		return errors.New("--runs must be at least 1, or 0 to check the answers alone")
	}
	if b.Repeat < 1 || b.TaskManagers < 0 {
		return errors.New("--repeat must be at least 1, and --taskmanagers at least 0")
	}
	queries, err := nexmark.Queries(b.Queries...)
	if err != nil {
		return err
	}
	answers, err := b.answers(queries)
	if err != nil {
		return err
	}
	if b.DataDir == "" {
		if b.DataDir, err = os.MkdirTemp("", "millrace-nexmark-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.DataDir)
	}
	if err := b.Set.Ensure(b.DataDir); err != nil {
		return err
	}
	if b.Profiles != "" {
		if err := os.MkdirAll(b.Profiles, 0o755); err != nil {
			return fmt.Errorf("--profiles: %w", err)
		}
	}

	fmt.Fprintln(out, "#", b)
	fmt.Fprintf(out, tableRow, "query", "seconds", "events/s", "CPU_s", "peak_MB", "answer")
	var failures []error
	for _, q := range queries {
		err := b.report(ctx, out, q, answers[q.Name])
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			continue
		}
		reason, refused := refusal(err)
		if refused {
			fmt.Fprintf(out, "%-14s refused: %s\n", q.Name, reason)
		} else {
			fmt.Fprintf(out, "%-14s failed\n", q.Name)
		}
		if !refused || len(b.Queries) > 0 {
			failures = append(failures, fmt.Errorf("%s: %w", q.Name, err))
		}
	}
	return errors.Join(failures...)
}

// String returns the flags that decide b's figures.
func (b Benchmark) String() string {
	return fmt.Sprintf("%v --repeat %d --parallelism %d --taskmanagers %d --checkpoint-interval %v --into-table=%v --runs %d",
		b.Set, b.Repeat, b.Parallelism, b.TaskManagers, b.CheckpointInterval, b.IntoTable, b.Runs)
}

// answers fails unless every query that is to be checked has a true answer.
func (b Benchmark) answers(queries []nexmark.Query) (nexmark.Answers, error) {
	if !b.Check {
		return nexmark.Answers{}, nil
	}
	answers, err := b.Set.Answers()
	if b.Expected != "" {
		answers, err = readAnswers(b.Expected)
	}
	if err != nil {
		return nil, err
	}
	for _, q := range queries {
		if _, known := answers[q.Name]; !known {
			return nil, fmt.Errorf("no true answer is known for %s with %v: give it with --expected FILE, or pass --check=false",
				q.Name, b.Set)
		}
	}
	return answers, nil
}

func readAnswers(path string) (nexmark.Answers, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	answers, err := nexmark.ParseAnswers(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return answers, nil
}

// refusal reports whether err says that the engine lacks a construct or a function.
func refusal(err error) (reason string, refused bool) {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return "", false
	}
	code := sql.Code(pgErr.Code)
	return pgErr.Message, code == sql.FeatureNotSupported || code == sql.UndefinedFunction
}

// report checks and times q, and prints the run of median length.
func (b Benchmark) report(ctx context.Context, out io.Writer, q nexmark.Query, want nexmark.Digest) error {
	verdict := "unchecked"
	if b.Check {
		got, err := b.digest(ctx, q)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("wrong answer: got %v, want %v", got, want)
		}
		verdict = "correct"
	}
	if b.Runs == 0 {
		_, err := fmt.Fprintf(out, tableRow, q.Name, "-", "-", "-", "-", verdict)
		return err
	}
	runs := make([]measurement, b.Runs)
	for i := range runs {
		var err error
		if runs[i], err = b.measure(ctx, q); err != nil {
			return err
		}
	}
	slices.SortFunc(runs, func(x, y measurement) int { return cmp.Compare(x.elapsed, y.elapsed) })
	median := runs[len(runs)/2]
	seconds, rate, peak := median.elapsed.Seconds(), "-", "-"
	if b.Repeat == 1 {
		rate = fmt.Sprintf("%.0f", float64(b.Set.Events)/seconds)
	}
	if median.peakMemory > 0 {
		peak = strconv.FormatInt(median.peakMemory/1e6, 10)
	}
	_, err := fmt.Fprintf(out, tableRow, q.Name, fmt.Sprintf("%.3f", seconds), rate, fmt.Sprintf("%.2f", median.cpu.Seconds()), peak, verdict)
	return err
}

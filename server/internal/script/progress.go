package script

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/cluster/report"
	"github.com/millrace-sql/millrace/exec/gauge"
)

const (
	progressInterval = 500 * time.Millisecond
	// progressQueries keeps the table within a small terminal, which could not erase what has scrolled off.
	progressQueries = 10
)

// showProgress reports on the queries until stop, which makes a last report and then an empty one.
// A script that ends within the first interval shows none.
func showProgress(jobs *cluster.Cluster, show func(lines []string)) (stop func()) {
	stopped := make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		defer show(nil)
		for tick, shown := time.Tick(progressInterval), false; ; shown = true {
			select {
			case <-tick:
				show(progressOf(jobs))
			case <-stopped:
				if shown {
					show(progressOf(jobs))
				}
				return
			}
		}
	})
	return func() {
		close(stopped)
		showing.Wait()
	}
}

func progressOf(jobs *cluster.Cluster) []string {
	queries := jobs.Queries()
	if len(queries) == 0 {
		return nil
	}
	// If some must be left out, let it be those that have finished.
	if len(queries) > progressQueries {
		queries = slices.Concat(
			slices.DeleteFunc(slices.Clone(queries), func(q cluster.Query) bool { return q.State == cluster.Finished }),
			slices.DeleteFunc(slices.Clone(queries), func(q cluster.Query) bool { return q.State != cluster.Finished }))
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "query\tstate\tread\trows/s\tleft\twritten\trejected")
	for _, q := range queries[:min(len(queries), progressQueries)] {
		if job, dropped := jobs.Report(context.Background(), q.Name); dropped == nil {
			fmt.Fprintln(table, strings.Join(progressCells(job), "\t"))
		}
	}
	if more := len(queries) - progressQueries; more > 0 {
		fmt.Fprintf(table, "and %d more\n", more)
	}
	_ = table.Flush() // A Builder takes everything.
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func progressCells(job *report.Job) []string {
	totals, read, rate, left := job.Totals(), job.RowsRead, "", []string{}
	if job.Live {
		// The attempt is ahead of its last checkpoint, but does not count what earlier attempts read.
		read, rate = max(read, totals.Read), humanize.Comma(int64(totals.ReadPerSecond))
		if bytes, known := totals.Lag[gauge.Bytes]; known {
			left = append(left, humanize.Bytes(uint64(bytes)))
		}
		if records, known := totals.Lag[gauge.Records]; known {
			left = append(left, humanize.Comma(records)+" rows")
		}
	}
	// A name must not be taken for the terminal's control sequences.
	name := strings.Trim(strconv.QuoteToGraphic(job.Name), `"`)
	return []string{name, job.State, humanize.Comma(read), rate, strings.Join(left, ", "), humanize.Comma(job.RowsWritten), humanize.Comma(job.RejectedRows)}
}

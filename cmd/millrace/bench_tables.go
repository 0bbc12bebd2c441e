package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/cmd/internal/tablebench"
)

func newBenchTablesCommand() *cobra.Command {
	var b tablebench.Benchmark
	cmd := &cobra.Command{
		Use:   "tables",
		Short: "Time reads and writes of tables, beside PostgreSQL",
		Long: "Time single-row INSERTs, COPY, a scan with an aggregate, reads by key from a sink table, and a read of the last\n" +
			"hour of a year's windows. Each runs over the wire at the given size and at a tenth of it, and its answer is checked.\n" +
			"millrace runs in a process and a temporary folder of its own, and PostgreSQL in a schema that is dropped at the end.",
		Example: "  millrace bench tables --rows 1000000 --postgres postgres://postgres@127.0.0.1:5432/postgres",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return b.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&b.Rows, "rows", 10_000_000, "the `number` of rows in each table")
	flags.StringVar(&b.Postgres, "postgres", "", "the `URL` of a PostgreSQL database to compare with")
	flags.DurationVar(&b.InsertFor, "insert-for", 3*time.Second, "how long single rows are inserted")
	return cmd
}

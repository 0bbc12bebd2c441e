package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/cmd/internal/servebench"
)

func newBenchServingCommand() *cobra.Command {
	var b servebench.Benchmark
	cmd := &cobra.Command{
		Use:   "serving",
		Short: "Time start-up and the way from an INSERT to its result, and weigh idle queries",
		Long: "Time a start up to its first answer, measure the CPU and memory of idle queries, and time each of a steady\n" +
			"stream of INSERTs up to its committed result in a GROUP BY: once read by the writer, once sent to a subscriber.\n" +
			"Each has a server process and a temporary folder of its own, and its answers are checked. It needs Linux.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return b.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&b.Rate, "rate", 1000, "the `number` of single-row INSERTs a second")
	flags.IntVar(&b.Queries, "queries", 100, "the `number` of idle queries")
	flags.DurationVar(&b.For, "for", 30*time.Second, "how long rows are inserted, and idle queries watched")
	return cmd
}

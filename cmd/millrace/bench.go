package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/cmd/internal/bench"
	"github.com/millrace-sql/millrace/cmd/internal/nexmark"
)

func newBenchCommand() *cobra.Command {
	var b bench.Benchmark
	var generateOnly bool
	cmd := &cobra.Command{
		Use:   "bench [query ...]",
		Short: "Check and time Nexmark queries",
		Long: "Check and time Nexmark queries over generated JSON Lines files, which take 280 bytes an event.\n\n" +
			"Each query first runs into a sink table, whose rows must be the true answer. It is then timed into a\n" +
			"blackhole, from CREATE STREAMING QUERY to the end of FLUSH. Every run has a server process of its own.\n" +
			"CPU time and, on Linux, peak memory are that process's, with its TaskManagers', in the run of median length.\n" +
			"With no query named, all are tried, and those that the engine refuses are listed.",
		Example: "  millrace bench --events 200000\n  millrace bench --data ~/nexmark/5m q0 q1 q2 q17",
		RunE: func(cmd *cobra.Command, names []string) error {
			b.Queries = names
			switch {
			case !generateOnly:
				return b.Run(cmd.Context(), cmd.OutOrStdout())
			case b.DataDir == "":
				return errors.New("--generate-only needs --data")
			}
			return b.Set.Ensure(b.DataDir)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&b.Set.Events, "events", 5_000_000, "the `number` of persons, auctions and bids")
	flags.IntVar(&b.Set.Rate, "rate", nexmark.DefaultRate, "the `number` of events in a second of event time")
	flags.Uint64Var(&b.Set.Seed, "seed", nexmark.DefaultSeed, "the generator's seed")
	flags.BoolVar(&b.Set.Irregular, "irregular", false, "shuffle the keys of each event, and add spaces, escapes and nulls")
	flags.StringVar(&b.DataDir, "data", "", "a `folder` that keeps the events for the next time (default: a temporary one)")
	flags.BoolVar(&generateOnly, "generate-only", false, "write the events and run no query")
	flags.IntVar(&b.Parallelism, "parallelism", 2, "the parallelism of each query")
	flags.DurationVar(&b.CheckpointInterval, "checkpoint-interval", 10*time.Second, "the time between checkpoints")
	flags.BoolVar(&b.IntoTable, "into-table", false, "time each query into a sink table, not a blackhole")
	flags.IntVar(&b.TaskManagers, "taskmanagers", 0, "run on this `number` of TaskManager processes, not in the server's own")
	flags.IntVar(&b.Repeat, "repeat", 1, "the `number` of times that a timed run reads the bids")
	flags.StringVar(&b.Profiles, "profiles", "", "a `folder` for a CPU profile of each query")
	flags.IntVar(&b.Runs, "runs", 3, "the `number` of timed runs of each query; with 0, answers are only checked")
	flags.BoolVar(&b.Check, "check", true, "check each answer before timing it")
	flags.StringVar(&b.Expected, "expected", "", "a `file` of true answers, as testdata/nexmark/duckdb.sh prints them")
	cmd.AddCommand(newBenchTablesCommand(), newBenchServingCommand())
	return cmd
}

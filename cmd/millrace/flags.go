package main

import (
	"cmp"
	"os"
	"runtime/debug"

	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/exec/memory"
	"github.com/millrace-sql/millrace/server"
)

// addServerFlags adds what every process that serves SQL takes.
func addServerFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringVar(&config.DataDir, "data-dir", "./millrace-data", "the `folder` that holds tables, queries and their state")
	flags.StringVar(&config.Listen, "listen", server.DefaultListen, "the `host:port` for PostgreSQL clients")
	flags.StringVar(&config.HTTP, "http", server.DefaultHTTP, "the `host:port` for HTTP")
	flags.DurationVar(&config.CheckpointTimeout, "checkpoint-timeout", cluster.DefaultCheckpointTimeout,
		"the `time` that a checkpoint may take before its query restarts")
	flags.DurationVar(&config.SubscribeRetention, "subscribe-retention", cluster.DefaultSubscribeRetention,
		"the `time` for which a table keeps its changes for subscribers that are behind, or that come back")
	config.SubscribeBytes = cluster.DefaultSubscribeBytes
	flags.Var((*byteSize)(&config.SubscribeBytes), "subscribe-bytes", "how much of each table's changes is kept for subscribers")
	flags.Var((*byteSize)(&config.QueryMemory), "query-memory",
		"the memory that ad-hoc statements share (default: half of --memory, or a fifth of the machine's)")
	addClientPortFlags(flags, config)
	addInsecureFlag(flags, &config.Insecure)
}

// addSlotFlags adds what concerns a TaskManager in the server's own process.
func addSlotFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.IntVar(&config.Slots, "slots", 0, "a fixed `number` of task slots (default: as many as the queries need)")
	addMemoryFlag(flags, &config.Memory)
}

func addMemoryFlag(flags *pflag.FlagSet, bytes *int64) {
	*bytes = cmp.Or(memory.OfMachine(), cluster.DefaultMemory)
	flags.Var((*byteSize)(bytes), "memory", "the memory that the slots share, such as 512MB or 4GB; state past it spills to disk")
	flags.Lookup("memory").DefValue = "40% of the machine's or the container's"
}

// limitMemory has the collector keep the process in proportion to --memory, unless GOMEMLIMIT says otherwise.
func limitMemory(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory.SoftLimit(bytes))
	}
}

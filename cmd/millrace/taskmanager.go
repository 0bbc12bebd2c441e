package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/server"
)

func newTaskManagerCommand() *cobra.Command {
	var config server.WorkerConfig
	cmd := &cobra.Command{
		Use:   "taskmanager",
		Short: "Offer task slots to a JobManager",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Logger = loggerOf(cmd)
			limitMemory(config.Memory)
			return work(cmd.Context(), config, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&config.JobManagers, "jobmanager", []string{server.DefaultRPC},
		"the `host:port` of the JobManager, or of each that may lead, with commas between")
	flags.StringVar(&config.RPC, "rpc", server.DefaultWorkerRPC, "the `host:port` for other TaskManagers; port 0 takes a free one")
	flags.StringVar(&config.Address, "advertise", "", "the `host[:port]` at which other TaskManagers reach this one (default: that of --rpc)")
	flags.StringVar(&config.ID, "id", "", "a `name` that no other TaskManager has (default: the advertised address)")
	flags.IntVar(&config.Slots, "slots", 0, "the `number` of task slots (default: the cores)")
	addMemoryFlag(flags, &config.Memory)
	flags.StringVar(&config.DataDir, "data-dir", "", "a `folder` for state that outgrows memory (default: a temporary one)")
	addMembershipFlags(flags, &config.Membership)
	addReachFlags(flags, &config.Reach, "the JobManager's")
	addInsecureFlag(flags, &config.Insecure)
	return cmd
}

// work serves until ctx ends.
func work(ctx context.Context, config server.WorkerConfig, out io.Writer) error {
	worker, err := server.StartWorker(config)
	if err != nil {
		return err
	}
	if worker.AwaitRegistration(ctx) == nil {
		fmt.Fprintf(out, "TaskManager %s has joined %s. Ctrl-C stops it.\n", worker.ID(), strings.Join(config.JobManagers, ","))
	}
	<-ctx.Done()
	config.Logger.Info("shutting down")
	return worker.Close()
}

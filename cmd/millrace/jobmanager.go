package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

func newJobManagerCommand() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:   "jobmanager",
		Short: "Serve SQL, and coordinate TaskManagers in other processes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.RPC == "" {
				return errors.New("--rpc takes the HOST:PORT at which TaskManagers join")
			}
			config.Logger = loggerOf(cmd)
			return start(cmd.Context(), config, false, cmd.OutOrStdout())
		},
	}
	addServerFlags(cmd.Flags(), &config)
	addJobManagerFlags(cmd.Flags(), &config, server.DefaultRPC)
	addAvailabilityFlags(cmd.Flags(), &config)
	addProviderFlags(cmd.Flags(), &config.Provider)
	return cmd
}

// addJobManagerFlags adds what concerns TaskManagers in other processes.
func addJobManagerFlags(flags *pflag.FlagSet, config *server.Config, defaultRPC string) {
	flags.StringVar(&config.RPC, "rpc", defaultRPC, "the `host:port` at which TaskManagers join")
	flags.DurationVar(&config.HeartbeatTimeout, "heartbeat-timeout", cluster.DefaultHeartbeatTimeout,
		"the `time` for which a process may be silent before the others give it up")
	addMembershipFlags(flags, &config.Membership)
}

package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/server"
)

// errInterrupted keeps a script that was cut short from passing for one that ended.
var errInterrupted = errors.New("interrupted before the script had ended")

// interruptedStatus is what a shell reports after Ctrl-C.
const interruptedStatus = 130

func newRunCommand() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:   "run FILE.sql",
		Short: "Run a script in a cluster of its own, which ends with it",
		Long: "Run a script in a cluster of its own, which ends once the queries have read and delivered all there is.\n" +
			"With --rpc the workers are TaskManagers in other processes. With --data-dir a second run resumes the first.\n\n" +
			"The exit status is 0 at the end, 1 if a statement or a query failed, and 130 after a signal.",
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{usualLogLevel: "warn"},
		RunE: func(cmd *cobra.Command, args []string) error {
			script, err := readScript(args[0])
			if err != nil {
				return err
			}
			if config.DataDir == "" {
				if config.DataDir, err = os.MkdirTemp("", "millrace-run-"); err != nil {
					return err
				}
				defer os.RemoveAll(config.DataDir)
			}
			config.Logger = loggerOf(cmd)
			limitMemory(config.Memory + config.QueryMemory)
			return runScript(cmd, config, script)
		},
	}
	flags := cmd.Flags()
	addServerFlags(flags, &config)
	addSlotFlags(flags, &config)
	addJobManagerFlags(flags, &config, "")
	addAvailabilityFlags(flags, &config)
	addProviderFlags(flags, &config.Provider)
	// A script must not meet the tables of "millrace start", or of another script.
	dataDir := flags.Lookup("data-dir")
	config.DataDir, dataDir.DefValue, dataDir.Usage = "", "", dataDir.Usage+" (default: a temporary one)"
	return cmd
}

func runScript(cmd *cobra.Command, config server.Config, script server.Script) error {
	script.Progress = footerOf(cmd)
	running, err := server.Start(config)
	if err != nil {
		return err
	}
	if address := running.RPCAddr(); address != "" {
		fmt.Fprintf(messagesOf(cmd), "Workers join with: millrace taskmanager --jobmanager %s\n", address)
	}
	if err = script.Run(cmd.Context(), running, cmd.OutOrStdout(), messagesOf(cmd)); err != nil && cmd.Context().Err() != nil {
		err = errInterrupted
	}
	return errors.Join(err, running.Close())
}

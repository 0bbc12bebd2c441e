package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/server"
)

func newStartCommand() *cobra.Command {
	var config server.Config
	var demo bool
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Run a JobManager and one TaskManager in this process",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Logger = loggerOf(cmd)
			limitMemory(config.Memory + config.QueryMemory)
			return start(cmd.Context(), config, demo, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	addServerFlags(flags, &config)
	addSlotFlags(flags, &config)
	flags.BoolVar(&demo, "demo", false, "feed a generated stream into two queries")
	return cmd
}

// start serves until ctx ends.
func start(ctx context.Context, config server.Config, demo bool, out io.Writer) (err error) {
	running, err := server.Start(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	if demo {
		if err := running.Exec(ctx, demoScript); err != nil {
			return fmt.Errorf("setting up the demo: %w", err)
		}
	}
	host, port, _ := net.SplitHostPort(running.Addr())
	state, data := "is ready", config.DataDir
	if len(config.Etcd) > 0 {
		state, data = "is starting, and serves whenever it leads", "etcd"
	}
	if config.Store != "" {
		data += ", with objects in --store"
	}
	var login string
	if config.Superuser.Password != (server.Secret{}) {
		login = " -U " + config.Superuser.User
	}
	fmt.Fprintf(out, "millrace %s. Ctrl-C stops it.\n\n  SQL   psql -h %s -p %s%s\n  Web   %s\n  Data  %s\n",
		state, host, port, login, running.URL(), data)
	if address := running.RPCAddr(); address != "" {
		fmt.Fprintf(out, "  Work  millrace taskmanager --jobmanager %s\n", address)
	}
	fmt.Fprintln(out)
	if demo {
		fmt.Fprintf(out, "%s\n", demoGuide)
	}
	select {
	case <-ctx.Done():
		config.Logger.Info("shutting down")
	case <-running.Ended():
	}
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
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
			config.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return start(cmd.Context(), config, demo, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.DataDir, "data-dir", "./millrace-data", "the `folder` that holds tables, queries and their state")
	flags.StringVar(&config.Listen, "listen", server.DefaultListen, "the `host:port` for PostgreSQL clients")
	flags.StringVar(&config.HTTP, "http", server.DefaultHTTP, "the `host:port` for HTTP")
	flags.IntVar(&config.Slots, "slots", 0, "a fixed `number` of task slots (default: as many as the queries need)")
	flags.Var((*byteSize)(&config.Memory), "memory", "the memory that the slots share, such as 512MB or 4GB (default 1GB)")
	flags.BoolVar(&demo, "demo", false, "feed a generated stream into two queries")
	flags.BoolVar(&config.Insecure, "insecure", false, "allow addresses beyond loopback, although there is no authentication")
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
		if err := createDemo(ctx, running.Addr()); err != nil {
			return fmt.Errorf("setting up the demo: %w", err)
		}
	}
	host, port, _ := net.SplitHostPort(running.Addr())
	fmt.Fprintf(out, "millrace is ready. Ctrl-C stops it.\n\n  SQL   psql -h %s -p %s\n  Web   http://%s\n  Data  %s\n\n",
		host, port, running.HTTPAddr(), config.DataDir)
	if demo {
		fmt.Fprintf(out, "%s\n", demoGuide)
	}
	<-ctx.Done()
	config.Logger.Info("shutting down")
	return nil
}

package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/cluster"
	"github.com/millrace-sql/millrace/server"
)

func newRestoreCommand() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use:     "restore URL",
		Short:   "Fill empty storage from what BACKUP TO wrote",
		Long:    "Fill empty storage from a backup, or from the newest in a folder or under an s3:// prefix. The queries come back paused.",
		Example: "  millrace restore s3://backups/millrace --data-dir ./restored",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := cluster.Options{DataDir: config.DataDir, Etcd: config.Etcd, Store: config.Store, Logger: loggerOf(cmd)}
			used, err := cluster.Restore(cmd.Context(), options, args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Restored %s.\nStart millrace on the same storage. Each query waits for ALTER STREAMING QUERY ... RESUME.\n", used)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&config.DataDir, "data-dir", "./millrace-data", "the `folder` to fill, which must be missing or empty")
	addAvailabilityFlags(cmd.Flags(), &config)
	return cmd
}

package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/server"
)

func newSubmitCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "submit FILE.sql",
		Short: "Plan a script's queries here, and post them to a running cluster",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			script, err := readScript(args[0])
			if err != nil {
				return err
			}
			return script.Submit(cmd.Context(), address, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&address, "http", server.DefaultHTTP, "the JobManager's HTTP `host:port`, or its URL")
	return cmd
}

func readScript(path string) (server.Script, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return server.Script{}, err
	}
	return server.ParseScript(path, content)
}

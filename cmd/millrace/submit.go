package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/millrace-sql/millrace/server"
)

func newSubmitCommand() *cobra.Command {
	var remote server.Remote
	cmd := &cobra.Command{
		Use:   "submit FILE.sql",
		Short: "Plan a script's queries here, and post them to a running cluster",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			script, err := readScript(args[0])
			if err != nil {
				return err
			}
			return script.Submit(cmd.Context(), remote, cmd.OutOrStdout(), messagesOf(cmd))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&remote.Address, "http", server.DefaultHTTP, "the JobManager's HTTP `host:port`, or its URL")
	flags.StringVar(&remote.Login.User, "user", server.DefaultUser, "the `name` under which to log in")
	addSecretFlags(flags, &remote.Login.Password, "password", "the password of --user")
	flags.StringVar(&remote.CA, "tls-ca", "", "a PEM `file` with the authority of the JobManager's certificate; implies https")
	return cmd
}

func readScript(path string) (server.Script, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return server.Script{}, err
	}
	return server.ParseScript(path, content)
}

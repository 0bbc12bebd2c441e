// Millrace is a streaming SQL engine that speaks PostgreSQL's protocol. Run "millrace help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/server"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	root := newRootCommand()
	// Only here is a command the whole process.
	var profile cpuProfile
	root.PersistentFlags().StringVar(&profile.path, "cpu-profile", "", "a `file` for a CPU profile of this process, written when it ends")
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if err := prepare(cmd, args); err != nil {
			return err
		}
		logProcessTo(loggerOf(cmd))
		return profile.start()
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err = errors.Join(err, profile.stop()); err != nil {
		reportFailure(cmd, err)
		if errors.Is(err, errInterrupted) {
			os.Exit(interruptedStatus)
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "millrace",
		Short: "A streaming SQL engine that speaks PostgreSQL's protocol",
		Long: "A streaming SQL engine that speaks PostgreSQL's protocol.\n\n" +
			"Each flag has an environment variable, such as MILLRACE_DATA_DIR for --data-dir. The flag wins.",
		Example:           "  millrace start --demo",
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: prepare,
	}
	addLogFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newStartCommand(), newJobManagerCommand(), newTaskManagerCommand(),
		newSubmitCommand(), newRunCommand(), newRestoreCommand(), newBenchCommand(), newVersionCommand())
	return root
}

func prepare(cmd *cobra.Command, _ []string) error {
	if err := readEnvironment(cmd.Flags()); err != nil {
		return err
	}
	return openLog(cmd)
}

// readEnvironment gives each flag that the command line left out the value of its variable.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "MILLRACE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed {
			if invalid := flags.Set(flag.Name, value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", variable, invalid))
			}
		}
	})
	return err
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "millrace %s %s %s/%s\n", server.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

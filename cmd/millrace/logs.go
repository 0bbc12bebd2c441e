package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/grpclog"

	"github.com/millrace-sql/millrace/sql"
)

const (
	logFormatFlag, logLevelFlag = "log-format", "log-level"
	// usualLogLevel is the annotation of a command whose text log has another default level than info.
	usualLogLevel = "usual-log-level"
)

func addLogFlags(flags *pflag.FlagSet) {
	flags.String(logFormatFlag, "text", "the `format` of the log on standard error: text or json")
	flags.String(logLevelFlag, "", "the least `level` to log: debug, info, warn or error (default: info, but warn for run in text)")
}

func logsJSON(cmd *cobra.Command) bool { return cmd.Flag(logFormatFlag).Value.String() == "json" }

type loggerKey struct{}

// loggerOf returns the one logger of a command that has been through openLog.
func loggerOf(cmd *cobra.Command) *slog.Logger {
	return cmd.Context().Value(loggerKey{}).(*slog.Logger)
}

func openLog(cmd *cobra.Command) error {
	format, name := cmd.Flag(logFormatFlag).Value.String(), cmd.Flag(logLevelFlag).Value.String()
	if name == "" && format == "text" {
		name = cmd.Annotations[usualLogLevel]
	}
	var level slog.Level
	if name != "" && level.UnmarshalText([]byte(name)) != nil {
		return fmt.Errorf("--%s takes debug, info, warn or error, not %q", logLevelFlag, name)
	}
	var handler slog.Handler
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		handler = slog.NewTextHandler(stderrOf{cmd}, options)
	case "json":
		handler = slog.NewJSONHandler(stderrOf{cmd}, options)
	default:
		return fmt.Errorf("--%s takes text or json, not %q", logFormatFlag, format)
	}
	cmd.SetContext(context.WithValue(cmd.Context(), loggerKey{}, slog.New(handler)))
	return nil
}

// stderrOf follows a command that replaces its standard error, as one that shows progress does.
type stderrOf struct{ cmd *cobra.Command }

func (s stderrOf) Write(p []byte) (int, error) { return s.cmd.ErrOrStderr().Write(p) }

// logProcessTo takes over the process's own loggers: slog's default, package log's and gRPC's.
func logProcessTo(logger *slog.Logger) {
	slog.SetDefault(logger)
	// gRPC's lesser levels tell of every connection and retry.
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, slog.NewLogLogger(logger.Handler(), slog.LevelError).Writer()))
}

// messagesOf is where a command speaks to a person. Under a JSON log, each write is a record of that.
func messagesOf(cmd *cobra.Command) io.Writer {
	if logsJSON(cmd) {
		return slog.NewLogLogger(loggerOf(cmd).Handler(), slog.LevelInfo).Writer()
	}
	return cmd.ErrOrStderr()
}

// reportFailure says why the process ends.
func reportFailure(cmd *cobra.Command, err error) {
	hint := sql.AsError(err).Hint
	// There is no logger if the flags were at fault.
	if ctx := cmd.Context(); ctx != nil && ctx.Value(loggerKey{}) != nil && logsJSON(cmd) {
		loggerOf(cmd).Error("exiting", "error", err.Error(), "hint", hint)
		return
	}
	cmd.PrintErrln("millrace:", err)
	if hint != "" {
		cmd.PrintErrln(hint)
	}
}

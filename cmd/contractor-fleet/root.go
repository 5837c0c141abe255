package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/version"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/harness/proc"
)

// app is what every command knows of its process. Data goes to stdout, and progress to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            []string
	hurry          context.Context // ends with the second signal

	json bool
}

func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "contractor-fleet",
		Short: "Spend a budget on each of many repositories, on many machines",
		Long: `Spend a budget on each of many repositories, on many machines.

Workers and clients need the same Temporal server and the same store:
  TEMPORAL_ADDRESS    the server (default localhost:7233); TEMPORAL_NAMESPACE, TEMPORAL_API_KEY,
                      TEMPORAL_TLS* and TEMPORAL_PROFILE work as for Temporal's own tools
  CONTRACTOR_STORE    file:///a/folder or s3://a-bucket (default ~/.contractor/fleet/store)`,
		Example: `  temporal server start-dev --db-filename fleet.db
  contractor-fleet worker
  contractor-fleet submit jobs.jsonl --batch first --budget 5 --write --follow
  contractor-fleet fetch first --out results`,
		Version: version.String(),
		Args: func(root *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if meant := root.SuggestionsFor(args[0]); len(meant) > 0 {
				return config.Usagef("unknown command %q; did you mean %q?", args[0], meant[0])
			}
			return config.Usagef("unknown command %q; contractor-fleet --help lists the commands", args[0])
		},
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,

		SuggestionsMinimumDistance: 2,
	}
	root.AddCommand(a.workerCommand(), a.submitCommand(), a.statusCommand(), a.steerCommand(), a.stopCommand(), a.fetchCommand())
	root.PersistentFlags().BoolVar(&a.json, "json", false, "Print JSON on standard output; a worker logs JSON on standard error.")
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("contractor-fleet {{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 100 "))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			return config.Usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
		}
		return config.Usagef("%w; see %s --help", err, cmd.CommandPath())
	})
	return root
}

// between is a check of a command's arguments that fails as a usage error.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return config.Usagef("an argument is missing; the usage is: %s", cmd.UseLine())
		} else if len(args) > most {
			return config.Usagef("unexpected argument %q; the usage is: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// addRequestFlags gives cmd the flags of those options of a run that keep accepts, by their names in JSON.
func addRequestFlags(cmd *cobra.Command, request *config.Request, keep func(name string) bool) {
	for _, option := range request.Options() {
		if option.Flag == "" || !keep(option.Name) {
			continue
		}
		flag := cmd.Flags().VarPF(option.Value, option.Flag, "", option.Help)
		if option.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

func (a *app) getenv(name string) string {
	value, _ := proc.Environment{Ambient: a.env}.Lookup(name)
	return value
}

// printLine writes value with --json, and otherwise a line that is safe for a terminal.
func (a *app) printLine(value any, format string, args ...any) error {
	if a.json {
		return view.JSON(a.stdout, value)
	}
	_, err := fmt.Fprintln(a.stdout, view.SanitizeLine(fmt.Sprintf(format, args...)))
	return err
}

// notef writes a line that is safe for a terminal to stderr.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, view.SanitizeLine(fmt.Sprintf(format, args...)))
}

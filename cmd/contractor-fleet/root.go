package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/cli"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/view"
)

// app is what every command knows of its process. Data goes to stdout, and progress to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            []string
	hurry          context.Context // ends with the second signal

	json bool
}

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
	}
	root.AddCommand(a.workerCommand(), a.submitCommand(), a.statusCommand(), a.steerCommand(), a.stopCommand(), a.fetchCommand())
	root.PersistentFlags().BoolVar(&a.json, "json", false, "Print JSON on standard output; a worker logs JSON on standard error.")
	return cli.Root(root, a.stdout, a.stderr)
}

// between is a check of a command's arguments that fails as a usage error.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return option.Usagef("an argument is missing; the usage is: %s", cmd.UseLine())
		} else if len(args) > most {
			return option.Usagef("unexpected argument %q; the usage is: %s", args[most], cmd.UseLine())
		}
		return nil
	}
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

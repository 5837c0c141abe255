package main

import (
	"errors"
	"slices"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/runs"
)

// addRequestFlags gives cmd the flags of a request: all of them, or only those that are named.
func addRequestFlags(cmd *cobra.Command, request *config.Request, only ...string) {
	cmd.Flags().SortFlags = false
	for _, option := range request.Options() {
		if option.Flag == "" || option.Flag == "cwd" || len(only) > 0 && !slices.Contains(only, option.Flag) {
			continue
		}
		flag := cmd.Flags().VarPF(option.Value, option.Flag, "", option.Help)
		if option.Value.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
		if choices := option.Choices; choices != nil {
			// This fails only for a flag that does not exist.
			_ = cmd.RegisterFlagCompletionFunc(option.Flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

func addSelectionFlags(cmd *cobra.Command, selection *runs.Selection) {
	cmd.Flags().SortFlags = false
	cmd.Flags().Var(&selection.Cycle, "cycle", "Take the work up to the end of cycle `N`; this works while the run is live.")
	cmd.Flags().BoolVar(&selection.All, "all", false, "Take the final tree, even if it did not pass the run's --verify.")
}

// atMost is a check of a command's arguments that fails as a usage error.
func atMost(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > n {
			return config.Usagef("unexpected argument %q; the usage is: %s", args[n], cmd.UseLine())
		}
		return nil
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return config.Usagef("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if meant := closestFlag(cmd, unknown.GetSpecifiedName()); meant != "" {
			return config.Usagef("%w; did you mean --%s?", err, meant)
		}
	}
	return config.Usagef("%w; see %s --help", err, cmd.CommandPath())
}

func closestFlag(cmd *cobra.Command, name string) (meant string) {
	least := min(len(name)/2, 3)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if distance := levenshtein.ComputeDistance(name, flag.Name); distance < least {
			meant, least = flag.Name, distance
		}
	})
	return meant
}

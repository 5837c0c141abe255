package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/validate"
)

func (a *app) validateCommand() *cobra.Command {
	var opts validate.Options
	cmd := &cobra.Command{
		Use:     "validate",
		GroupID: groupSetUp,
		Short:   "Test the agents, for free or with a tiny real run",
		Long: `Test the agents, and write a summary under .contractor/validation.

By default no prompt is sent. With --real, each agent that is ready also gets a run of one cycle
with a --budget of its own ($0.05 by default), which one large request can overshoot.

Each agent ends as passed, blocked_missing_binary, blocked_auth, blocked_limit, blocked_model or
failed_runtime. The exit status is 0 if all passed, 1 if any failed, and otherwise 3.`,
		Example: `  contractor validate --agents codex,claude,cursor,pi,generic
  contractor validate --real --budget 0.05 --agents claude,pi --env-file .env.local
  contractor validate --real --agents generic --command "my-agent --prompt {{prompt}}"`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return a.validate(cmd.Context(), opts) },
	}
	cmd.Flags().StringArrayVar(&opts.Agents, "agents", nil, "The `list` of agents to test, with commas (default: all).")
	cmd.Flags().BoolVar(&opts.Real, "real", false, "Also run each agent for one cycle, which spends.")
	addRequestFlags(cmd, &opts.Request, validate.Flags...)
	return cmd
}

func (a *app) validate(ctx context.Context, opts validate.Options) error {
	caller, err := a.caller(&opts.Request)
	if err != nil {
		return err
	}
	if opts.Real {
		a.stayAwake()
	}
	opts.Starting = func(agent validate.Agent, run config.Resolved) {
		a.notef("Running %s with a budget of %s (%s)", agent.Name, run.Plan.Target(), agent.Detail())
	}
	summary, err := validate.Run(ctx, opts, caller)
	if len(summary.Results) == 0 {
		return err
	}
	printErr := a.print(summary, func(w io.Writer) error { return writeResults(w, summary.Results) })
	if err := cmp.Or(err, printErr); err != nil {
		return err
	}
	if !a.json {
		a.noteAll(summary.Notices)
		a.notef("%s", summary.Scope())
		a.notef("The summary is in %s, and beside it as JSON.", summary.MarkdownPath)
	}
	return exitForResults(summary.Results)
}

func writeResults(w io.Writer, results []validate.Result) error {
	var rows [][]string
	for _, r := range results {
		rows = append(rows, []string{r.Name, string(r.Status), r.Version, r.Spent(), r.Detail()})
	}
	return writeTable(w, []string{"AGENT", "STATUS", "VERSION", "SPENT", "DETAIL"}, rows)
}

func exitForResults(results []validate.Result) (exit error) {
	for _, result := range results {
		if result.Status == validate.FailedRuntime {
			return exitError(exitFailure)
		} else if result.Status != validate.Passed {
			exit = exitError(exitBlocked)
		}
	}
	return exit
}

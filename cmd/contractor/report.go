package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
)

// reportOutput is what report prints with --json.
type reportOutput struct {
	RunID    string `json:"runId"`
	Path     string `json:"path"`
	Markdown string `json:"markdown,omitempty"`
}

func (a *app) reportCommand() *cobra.Command {
	var html bool
	cmd := &cobra.Command{
		Use:     "report [ID]",
		GroupID: groupResult,
		Short:   "Print a run's report: the verdict and its evidence, the summary, the diff and the spend",
		Example: `  contractor report
  open "$(contractor report 20260610-0930 --html)"`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: a.withRun(func(ctx context.Context, run *runs.Run) error {
			if !html {
				return a.report(ctx, run)
			}
			path, err := run.HTMLReport(ctx)
			if err != nil {
				return err
			}
			return a.printLine(reportOutput{RunID: run.ID, Path: path}, path)
		}),
	}
	cmd.Flags().BoolVar(&html, "html", false, "Print the path of report.html instead.")
	return cmd
}

func (a *app) report(ctx context.Context, run *runs.Run) error {
	var markdown strings.Builder
	if err := run.Report(ctx, &markdown); err != nil {
		return err
	}
	return a.print(reportOutput{run.ID, run.Path(runs.ReportFile), markdown.String()}, func(w io.Writer) error {
		_, err := io.WriteString(w, markdown.String())
		return err
	})
}

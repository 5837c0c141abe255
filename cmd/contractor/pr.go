package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/pullrequest"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
)

func (a *app) prCommand() *cobra.Command {
	var opts runs.PullOptions
	cmd := &cobra.Command{
		Use:     "pr [ID]",
		GroupID: groupResult,
		Short:   "Push a run's work, and open a pull request for it",
		Long: `Push a run's work, and open a pull request for it with your own gh login.

It is a draft unless the run's verdict is Ready to merge. A second call updates the same
pull request, and keeps the commits and the words that people have added. After a failure,
the same command goes on where it stopped. Your checkout stays as it is.`,
		Example: `  contractor pr --dry-run
  contractor pr
  contractor pr 20260610-0930 --base release-2
  contractor pr --all`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			for flag, value := range map[string]string{"base": opts.Base, "branch": opts.Branch} {
				if cmd.Flags().Changed(flag) && value == "" {
					return option.Usagef("--%s needs a name", flag)
				}
			}
			run, err := a.find(args)
			if err != nil {
				return err
			}
			opts.Progress = a.noteProgress
			result, err := run.PullRequest(cmd.Context(), opts)
			if err != nil {
				return err
			}
			a.noteAll(result.Notices)
			if len(result.Excluded) > 0 {
				a.notef("Left out: %s", strings.Join(result.Excluded, ", "))
			} else if len(opts.Exclude) > 0 {
				a.notef("Note: --exclude leaves out none of the changed files")
			}
			return a.print(result, func(w io.Writer) error {
				_, err := io.WriteString(w, view.Sanitize(describePull(result.Result)))
				return err
			})
		},
	}
	cmd.Flags().StringVar(&opts.Base, "base", "", "The `branch` to merge into (default: the one that the run began on, or else the repository's default).")
	cmd.Flags().StringVar(&opts.Branch, "branch", "", "The `name` of the branch to push (default: the first words of the title).")
	cmd.Flags().BoolVar(&opts.Draft, "draft", false, "Make it a draft even if the work is ready to merge. No later call marks it as ready.")
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "Show the branch, the commits, the title and the body, and send nothing.")
	cmd.Flags().BoolVar(&opts.NoVerify, "no-verify", false, "Do not run the check on the result of a merge with today's base.")
	addSelectionFlags(cmd, &opts.Selection)
	return cmd
}

func describePull(r pullrequest.Result) string {
	kind := "pull request"
	if r.Draft {
		kind = "draft " + kind
	}
	var text strings.Builder
	switch {
	case r.Outcome == pullrequest.Unchanged:
		fmt.Fprintf(&text, "The %s is up to date: %s\n", kind, r.URL)
	case r.DryRun && r.Outcome == pullrequest.Opened:
		fmt.Fprintf(&text, "Would open a %s; nothing was sent.\n", kind)
	case r.DryRun:
		fmt.Fprintf(&text, "Would update the %s %s; nothing was sent.\n", kind, r.URL)
	case r.Outcome == pullrequest.Opened:
		fmt.Fprintf(&text, "Opened a %s: %s\n", kind, r.URL)
	default:
		fmt.Fprintf(&text, "Updated the %s: %s\n", kind, r.URL)
	}
	fmt.Fprintf(&text, "Title:  %s\nFrom:   %s of %s\nInto:   %s of %s\n", r.Title, r.Branch, r.HeadRepository, r.Base, r.Repository)
	for _, subject := range r.Commits {
		fmt.Fprintf(&text, "Commit: %s\n", subject)
	}
	if r.DryRun {
		fmt.Fprintf(&text, "\n%s\n", r.Body)
	}
	return text.String()
}

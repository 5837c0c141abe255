package main

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
)

var errNoPullRequests = errors.New("a pull request publishes work in the user's name, which needs this server's --allow-pr; " +
	"leave pr out, or ask the user to add that flag or to use a terminal")

// addPullTool offers the tool only if the user has allowed it.
func (s *server) addPullTool() {
	if !s.allowPR {
		return
	}
	add(s, tool{
		name: "contractor_pr", title: "Open a pull request", destructive: true, idempotent: true, openWorld: true,
		description: `Push a run's work to GitHub and open a pull request, in the user's name. It is a draft unless the run's verdict is Ready to merge. ` +
			`A second call updates the same pull request, and after a failure goes on where that stopped. dry_run shows all and sends nothing.`,
	}, s.pullRequest)
}

type pullInput struct {
	namedRun
	selected
	Base     option.Opt[string] `json:"base" help:"The branch to merge into (default: the one that the run began on, or else the repository's default)."`
	Branch   option.Opt[string] `json:"branch" help:"The name of the branch to push (default: the first words of the title)."`
	Draft    option.Opt[bool]   `json:"draft" help:"Make it a draft even if the work is ready to merge."`
	DryRun   option.Opt[bool]   `json:"dry_run" help:"Return the branch, the commits, the title and the body, and send nothing."`
	NoVerify option.Opt[bool]   `json:"no_verify" help:"Do not run the check on the merged result."`
}

func (s *server) pullRequest(ctx context.Context, call *mcp.CallToolRequest, in pullInput) (runs.PullResult, error) {
	run, err := s.findInRoot(anyRun(in.namedRun))
	if err != nil {
		return runs.PullResult{}, err
	}
	tell, stop := repeating(progressOf(ctx, call))
	defer stop()
	out, err := run.PullRequest(ctx, runs.PullOptions{
		Selection: in.selection(), Base: in.Base.Value, Branch: in.Branch.Value,
		Draft: in.Draft.Value, DryRun: in.DryRun.Value, NoVerify: in.NoVerify.Value, Progress: tell,
	})
	out.Commits, out.Excluded = fitting(out.Commits), fitting(out.Excluded)
	return out, explainBreak(err, "opens")
}

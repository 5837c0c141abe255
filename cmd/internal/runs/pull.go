package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/pullrequest"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

const pullNotesFile = "pull-request.json"

// PullOptions says what to put into a pull request, and where that goes.
type PullOptions struct {
	Selection
	Base   string // the branch to merge into, if not the one that the run began on
	Branch string // the branch to push, if not one that is named for the title
	Draft  bool   // even if the work is ready to merge
	DryRun bool
	// NoVerify and Progress are those of [ApplyOptions].
	NoVerify bool
	Progress func(string)
}

// PullResult describes a run's pull request.
type PullResult struct {
	RunID    string   `json:"runId"`
	Cycle    int      `json:"cycle"` // the last whose work it holds
	Excluded []string `json:"excluded,omitempty"`
	pullrequest.Result
}

// PullRequest pushes the selected work, and opens the run's pull request or updates it. After any failure it can be called again.
func (r *Run) PullRequest(ctx context.Context, opts PullOptions) (PullResult, error) {
	result, err := r.pullRequest(ctx, opts, r.load)
	if err == nil && !opts.DryRun {
		_ = r.refresh(context.WithoutCancel(ctx), probeWait) // the journal has it; the views can be made again
	}
	return result, err
}

// A loader reads a run. A supervisor has its own, since to all others its run is still live.
type loader func(context.Context) (journal.Run, error)

func (r *Run) pullRequest(ctx context.Context, opts PullOptions, load loader) (PullResult, error) {
	lock, err := acquire(ctx, r.Path(applyLockFile), applyWait)
	if err != nil {
		return PullResult{}, option.Errorf("open the pull request of run %s: %w", r.ID, err)
	}
	defer lock.Close()
	run, err := load(ctx)
	if err != nil {
		return PullResult{}, err
	}
	// Patterns add up, or an update would publish what the user has held back.
	earlier := slices.DeleteFunc(slices.Clone(run.HeldBack), func(pattern string) bool { return slices.Contains(opts.Exclude, pattern) })
	opts.Exclude = append(earlier, opts.Exclude...)
	to, err := r.choose(ctx, run, opts.Selection)
	if err := cmp.Or(opts.refuseLive(run), err, opts.refuseEmpty(run, to)); err != nil {
		return PullResult{}, err
	}
	request, err := r.pullRequestFor(ctx, run, to, opts)
	if err != nil {
		return PullResult{}, err
	}
	made, err := pullrequest.Open(ctx, request)
	result := PullResult{r.ID, to.cycle, to.excluded, made}
	if err != nil || opts.DryRun {
		return result, err
	}
	err = r.record(journal.PullRequest{
		Number: made.Number, URL: made.URL, Branch: made.Branch, Base: made.Base, Draft: made.Draft,
		Cycle: to.cycle, Tree: to.whole.tree, Commit: made.Commit, Checkpoint: request.Work.Checkpoint,
	})
	if err != nil {
		return result, fmt.Errorf("%s is open, but the run could not note it: %w", made.URL, err)
	}
	return result, nil
}

func (opts PullOptions) refuseLive(run journal.Run) error {
	if !run.Live() || opts.Cycle.IsSet {
		return nil
	}
	return stillLive(run)
}

func (opts PullOptions) refuseEmpty(run journal.Run, to choice) error {
	switch {
	case to.tree != run.Created.Workspace.Base.Tree:
		return nil
	case len(to.excluded) > 0:
		return option.Errorf("%s leaves none of the changes of run %s", option.Name("exclude"), run.ID)
	case !opts.All && run.HasOnlyLaterWork():
		return option.Errorf("the patch of run %s is empty, since none of its work was good enough to keep; %s opens a draft of its final tree",
			run.ID, option.Name("all"))
	}
	return fmt.Errorf("run %s has no changes, so there is nothing to open a pull request for", run.ID)
}

func (r *Run) pullRequestFor(ctx context.Context, run journal.Run, to choice, opts PullOptions) (pullrequest.Request, error) {
	store, err := r.checkpoints(run)
	if err != nil {
		return pullrequest.Request{}, err
	}
	known, err := r.knownSecrets(ctx, run, store)
	if err != nil {
		return pullrequest.Request{}, err
	}
	commit, err := r.checkpointAt(run, to.whole, !opts.Cycle.IsSet)
	chosen, scrub := run.At(to.whole.tree, to.cycle), r.scrubber(run, known.Mask)
	return pullrequest.Request{
		Run: chosen, Base: opts.Base, Draft: opts.Draft, Scrub: scrub, Notes: r.Path(pullNotesFile), DryRun: opts.DryRun,
		Work: deliver.BranchConfig{
			Workspace: run.Created.Workspace, Name: opts.Branch, Checkpoint: commit, Message: commitMessage(chosen, scrub),
			Exclude: to.excludes, Secrets: known, Env: r.env,
		},
		Judge: func(ctx context.Context, chosen *journal.Run, base string) ([]string, error) {
			m := merger{Run: r, run: run, from: run.Created.Workspace.Base.Tree, to: to, onto: base, progress: opts.Progress}
			return m.judgeForPull(ctx, chosen, opts.NoVerify)
		},
		Sending: func() error {
			if slices.Equal(opts.Exclude, run.HeldBack) {
				return nil
			}
			return r.record(journal.HeldBack{Patterns: opts.Exclude})
		},
	}, err
}

// judgeForPull checks the work on the base as it is today, and returns what a reviewer should know of that.
// Without some of its files, the work keeps its grade only if it passes again.
func (m merger) judgeForPull(ctx context.Context, chosen *journal.Run, skip bool) (remarks []string, err error) {
	var again *Recheck
	if !skip {
		again, err = m.recheck(ctx)
	}
	switch {
	case errors.As(err, new(*deliver.ConflictError)):
		remarks = append(remarks, "The work does not apply to today's base as it is, so it was not checked there.")
	case errors.As(err, new(*BreaksError)):
		return nil, option.Errorf("%w\n%s opens the pull request anyway", err, option.Name("no_verify"))
	case err != nil:
		return nil, err
	case again != nil && again.Passed:
		remarks = append(remarks, "The check passes on today's base with this work merged in.")
	case again != nil:
		remarks = append(remarks, "On today's base the check fails, with this work and without it.")
	case skip && m.mayLearn() && m.onto != m.run.Created.Workspace.SourceHead:
		remarks = append(remarks, "The work was not checked on today's base.")
	}
	if m.to.isPartial() {
		remarks = append(remarks, "Some of the agent's changes were left out.")
		if chosen.Grade == protocol.GradePassed && (again == nil || !again.Passed) {
			chosen.Grade = protocol.GradeUnchecked
		}
	}
	return remarks, nil
}

// notePullRequestDue keeps the run live until it has the pull request that it was launched with. One that was stopped gets none.
func (l *Lease) notePullRequestDue(ctx context.Context, ended journal.State) {
	if l.launch.PullRequest && ctx.Err() == nil && ended.Status != protocol.StatusStopped {
		_ = l.Run.record(journal.PullRequestDue{}) // the patch meets the same fault
	}
}

// endWithPullRequest opens the pull request that is due, once the patch is written.
func (l *Lease) endWithPullRequest(ctx context.Context, files *publisher) {
	run, err := files.catchUp()
	control := relay{dir: l.Run.Path(controlDir), start: l.start}
	if err != nil || !run.PullRequestDue || run.PatchDue || ctx.Err() != nil || control.holdsCancel() {
		return
	}
	files.showLive(ctx)
	ctx, done := l.untilStopped(ctx, false)
	defer done()
	l.Run.openDuePullRequest(ctx, run.State, func(context.Context) (journal.Run, error) { return files.catchUp() })
}

// RetryPullRequest tries again the pull request that a run has failed to end with. The run's state tells how that went.
func (r *Run) RetryPullRequest(ctx context.Context, ended journal.State) {
	r.openDuePullRequest(ctx, ended, r.load)
	_ = r.refresh(context.WithoutCancel(ctx), probeWait) // the journal has it; the views can be made again
}

// openDuePullRequest sends the final tree if the patch is empty, and records a failure.
func (r *Run) openDuePullRequest(ctx context.Context, ended journal.State, load loader) {
	if _, err := r.pullRequest(ctx, PullOptions{Selection: Selection{All: ended.HasOnlyLaterWork()}}, load); err != nil {
		_ = r.record(journal.PullRequestFailed{Message: r.Secrets(context.WithoutCancel(ctx)).Text(err.Error())}) // the files that follow meet the same fault
	}
}

// dropProposals deletes the private refs that only an update of the pull request needs.
func (r *Run) dropProposals(ctx context.Context, ws workspace.Workspace) {
	if files.Exists(r.Path(pullNotesFile)) {
		_ = deliver.DropProposals(ctx, ws, r.env) // if they stay, they are in nobody's way
	}
}

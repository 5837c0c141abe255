package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

// applyWait is how long one apply waits for another of the same run, or to the same folder, which may be running a check.
const applyWait = time.Hour

// ApplyOptions says what to bring to the user's folder, and how.
type ApplyOptions struct {
	Selection
	Reverse bool   // take the run's changes out again
	Check   bool   // only try
	Branch  string // make this branch, and leave the folder alone
	// NoVerify skips the [Recheck] of the result.
	NoVerify bool
	// Progress, if set, gets a sentence before each slow step.
	Progress func(string)
}

// Outcome says what an apply did, or with Check what it would do.
type Outcome string

// The outcomes. Only the first three change anything.
const (
	Applied        Outcome = "applied"
	Reversed       Outcome = "reversed"
	Branched       Outcome = "branched"
	AlreadyApplied Outcome = "already_applied"
	NotApplied     Outcome = "not_applied" // there was nothing to reverse, or the user's own files were in the way
	NoChanges      Outcome = "no_changes"
)

// ApplyResult describes an apply.
type ApplyResult struct {
	RunID   string              `json:"runId"`
	Outcome Outcome             `json:"outcome"`
	Check   bool                `json:"check"`
	Folder  string              `json:"folder"`
	Cycle   int                 `json:"cycle"` // the last whose work is meant
	Files   []checkpoint.Change `json:"files"`
	// Yours lists files of the patch that were left alone, because the user had their own before any apply.
	Yours    []string `json:"yours,omitempty"`
	Excluded []string `json:"excluded,omitempty"` // the changed files that [Selection.Exclude] has matched
	// Grade is the host's word on the selected work, before any exclusion. A reverse has none.
	Grade   protocol.Grade `json:"grade,omitempty"`
	Recheck *Recheck       `json:"recheck,omitempty"`
	Branch  string         `json:"branch,omitempty"`
	*deliver.Branched
	Warnings []journal.Warning `json:"warnings"`
}

// Apply brings the user's folder to the selected tree, or back to where the run found it. It changes
// all or nothing, and brings only what earlier applies have not. A conflict is a [*deliver.ConflictError],
// and a patch that breaks the run's check on today's tree a [*BreaksError].
func (r *Run) Apply(ctx context.Context, opts ApplyOptions) (ApplyResult, error) {
	if opts.Branch != "" && (opts.Reverse || opts.Check) {
		return ApplyResult{}, option.Usagef("%s leaves the folder alone, so it goes with neither %s nor %s",
			option.Name("branch"), option.Name("reverse"), option.Name("check"))
	}
	if opts.Reverse && len(opts.Exclude) > 0 {
		return ApplyResult{}, option.Usagef("%s takes out all that was applied, so it needs no %s", option.Name("reverse"), option.Name("exclude"))
	}
	lock, err := opts.takeTurn(func(wait time.Duration) (*os.File, error) { return acquire(ctx, r.Path(applyLockFile), wait) })
	if err != nil {
		return ApplyResult{}, option.Errorf("apply run %s: %w", r.ID, err)
	}
	defer lock.Close()
	a := applier{Run: r, opts: opts}
	if err := a.prepare(ctx); err != nil {
		return ApplyResult{}, err
	}
	if opts.Branch == "" && !opts.Check {
		folderLock, err := opts.takeTurn(func(wait time.Duration) (*os.File, error) { return lockFolder(ctx, a.result.Folder, wait) })
		if err != nil {
			return ApplyResult{}, option.Errorf("apply run %s to %s: %w", r.ID, a.result.Folder, err)
		}
		defer folderLock.Close()
		if _, err := deliver.Recover(a.result.Folder); err != nil {
			return ApplyResult{}, cannotWrite(err)
		}
	}
	step := a.forward
	if opts.Branch != "" {
		step = a.branch
	} else if opts.Reverse {
		step = a.back
	}
	record, err := step(ctx)
	if err != nil || record == nil || opts.Check {
		return a.result, err
	}
	if err := r.record(record); err != nil {
		return a.result, fmt.Errorf("the changes were %s, but the run could not note it: %w", a.result.Outcome, err)
	}
	if !a.run.Live() {
		_ = r.refresh(context.WithoutCancel(ctx), probeWait) // the journal has it; the views can be made again
	}
	return a.result, nil
}

// takeTurn takes a lock, and says so if it has to wait for long.
func (opts ApplyOptions) takeTurn(lock func(wait time.Duration) (*os.File, error)) (*os.File, error) {
	held, err := lock(keeperWait)
	if !errors.Is(err, errLocked) {
		return held, err
	}
	if opts.Progress != nil {
		opts.Progress("Waiting for another apply.")
	}
	return lock(applyWait)
}

// applier is one apply. Its steps fill in the result, and return what the journal is to note.
type applier struct {
	*Run
	opts   ApplyOptions
	run    journal.Run
	base   string // the tree that the run began with
	at     string // the tree that earlier applies have brought the folder to
	to     choice
	result ApplyResult
}

func (a *applier) prepare(ctx context.Context) (err error) {
	if a.run, err = a.load(ctx); err != nil {
		return err
	}
	if err := a.checkHome(a.run); err != nil {
		return err
	}
	ws, live := a.run.Created.Workspace, a.run.Live()
	switch {
	case live && ws.Isolation == workspace.None && a.opts.Branch == "":
		return fmt.Errorf("the agent of run %s is at work in the folder itself; stop the run first", a.ID)
	case live && !a.opts.Cycle.IsSet && !a.opts.Reverse:
		return stillLive(a.run)
	}
	a.base, a.at = ws.Base.Tree, folderTree(a.run)
	a.to.target, err = a.opts.resolve(a.run)
	a.result = ApplyResult{
		RunID: a.ID, Outcome: NoChanges, Check: a.opts.Check, Folder: ws.Source, Cycle: a.to.cycle,
		Files: []checkpoint.Change{}, Warnings: a.run.Warnings,
	}
	if !a.opts.Reverse {
		a.result.Grade = a.run.At(a.to.tree, a.to.cycle).Grade
	}
	return err
}

// narrow leaves the excluded files as fromTree has them.
func (a *applier) narrow(ctx context.Context, fromTree string) (err error) {
	a.to, err = a.exclude(ctx, a.run, a.opts.Exclude, fromTree, a.to.target)
	a.result.Excluded = a.to.excluded
	return err
}

// recheck judges the step from fromTree on a commit, or with "" on the folder.
func (a *applier) recheck(ctx context.Context, fromTree, onto string) (err error) {
	if a.opts.NoVerify {
		return nil
	}
	m := merger{Run: a.Run, run: a.run, from: fromTree, to: a.to, onto: onto, progress: a.opts.Progress}
	if a.result.Recheck, err = m.recheck(ctx); errors.As(err, new(*deliver.ConflictError)) {
		if onto != "" { // in the folder, the apply itself reports the conflict
			m.tell("The branch is not checked, since the work cannot be parted from your uncommitted changes.")
		}
		return nil
	}
	return err
}

func (a *applier) forward(ctx context.Context) (journal.Record, error) {
	from, err := a.folderState(ctx)
	if err == nil {
		err = a.narrow(ctx, from)
	}
	switch {
	case err != nil:
		return nil, err
	case from == a.to.tree:
		if from != a.base {
			a.result.Outcome = AlreadyApplied
		}
	default:
		if err := a.recheck(ctx, from, ""); err != nil {
			return nil, err
		}
		switch err := a.patchFolder(ctx, from, a.to.tree); {
		case err == nil:
			a.result.Outcome = Applied
		case errors.Is(err, deliver.ErrAlreadyApplied):
			a.result.Outcome = AlreadyApplied
		case errors.Is(err, deliver.ErrNotApplied):
			a.result.Outcome = NotApplied
			return nil, nil
		case a.at == a.to.tree:
			return nil, option.Errorf("run %s was already applied, and %w", a.ID, err)
		default:
			return nil, err
		}
	}
	if a.at == a.to.tree && a.result.Outcome != Applied {
		return nil, nil
	}
	return journal.Applied{Cycle: a.to.cycle, FromTree: from, ToTree: a.to.tree, Whole: a.to.cutFrom()}, nil
}

// folderState returns the tree of the work that the folder has. The folder, not the journal, decides
// that for each file: git restore may have undone some of an earlier apply.
func (a *applier) folderState(ctx context.Context) (string, error) {
	if a.at == a.base {
		return a.base, nil
	}
	left, err := a.try(ctx, a.at, true)
	switch again := a.at == a.to.tree && len(a.opts.Exclude) == 0; {
	case again && err == nil && len(left.Undone) == 0:
		return a.at, nil
	case again || a.run.WorkspaceRemoved && errors.Is(err, deliver.ErrNotApplied):
		return a.base, nil
	case a.run.WorkspaceRemoved:
		return "", option.Errorf("without the workspace the new part cannot be told from the old; use apply %s first", option.Name("reverse"))
	case len(left.Undone) == 0:
		return a.at, nil
	}
	store, err := a.checkpoints(a.run)
	if err != nil {
		return "", err
	}
	tree, err := deliver.Without(ctx, store, a.base, a.at, left.Undone, a.Dir)
	return tree, cannotWrite(err)
}

// try finds out whether all work up to tree would go into the folder, or in reverse come out of it.
func (a *applier) try(ctx context.Context, tree string, reverse bool) (deliver.Applied, error) {
	return a.apply(ctx, a.base, tree, reverse, true)
}

func (a *applier) apply(ctx context.Context, fromTree, toTree string, reverse, check bool) (deliver.Applied, error) {
	return a.applyTo(ctx, a.run, fromTree, toTree, deliver.ApplyConfig{
		Folder: a.result.Folder, Notes: a.Path(applyNotesFile), Fresh: a.at == a.base, Reverse: reverse, Check: check,
	})
}

// applyTo completes cfg with the patch between two trees, and applies that.
func (r *Run) applyTo(ctx context.Context, run journal.Run, fromTree, toTree string, cfg deliver.ApplyConfig) (left deliver.Applied, err error) {
	cfg.Objects, cfg.Env = checkpoint.OwnObjects(run.Created.Workspace.Store), r.env
	err = r.withPatch(ctx, run, fromTree, toTree, func(patch checkpoint.Patch, count int) (err error) {
		cfg.Patch, cfg.Files = patch, count
		left, err = deliver.Apply(ctx, cfg)
		return err
	})
	return left, cannotWrite(err)
}

func (a *applier) back(ctx context.Context) (journal.Record, error) {
	if a.at != a.base {
		applied := a.run.Applied[len(a.run.Applied)-1].Cycle
		if a.opts.Cycle.IsSet && a.to.tree != a.at && a.to.cycle != applied {
			return nil, option.Usagef("the folder has the work up to cycle %d; go to cycle %d without %s, or take all out without %s",
				applied, a.to.cycle, option.Name("reverse"), option.Name("cycle"))
		}
		a.to.target, a.result.Cycle = target{a.at, applied}, applied
	}
	if a.to.tree == a.base {
		return nil, nil
	}
	if a.at == a.base { // the user may have applied it by hand, but then all of it
		left, err := a.try(ctx, a.to.tree, false)
		_, conflicts := errors.AsType[*deliver.ConflictError](err)
		if err == nil || errors.Is(err, deliver.ErrNotApplied) || conflicts && len(left.Skipped) == 0 {
			a.result.Outcome = NotApplied
			return nil, nil
		}
	}
	switch err := a.patchFolder(ctx, a.base, a.to.tree); {
	case err == nil:
		a.result.Outcome = Reversed
		for i, file := range a.result.Files {
			a.result.Files[i] = file.Inverse()
		}
	case errors.Is(err, deliver.ErrNotApplied):
		a.result.Outcome = NotApplied
		if a.at == a.base || len(a.result.Yours) > 0 {
			return nil, nil // the next reverse would take the user's own changes for a patch that was applied by hand
		}
	default:
		return nil, err
	}
	return journal.Reversed{Cycle: a.to.cycle, FromTree: a.to.tree, ToTree: a.base}, nil
}

func (a *applier) patchFolder(ctx context.Context, fromTree, toTree string) error {
	left, err := a.apply(ctx, fromTree, toTree, a.opts.Reverse, a.opts.Check)
	a.result.Yours = left.Yours
	if err == nil {
		a.listFiles(ctx, fromTree, toTree)
		untouched := files.Set(append(left.Skipped, left.Yours...))
		a.result.Files = slices.DeleteFunc(a.result.Files, func(c checkpoint.Change) bool { return untouched[c.Path] || untouched[c.OldPath] })
	}
	return err
}

// listFiles is only for the message: what is done must not be reported as failed.
func (a *applier) listFiles(ctx context.Context, fromTree, toTree string) {
	if files, err := a.changes(ctx, a.run, fromTree, toTree); err == nil {
		a.result.Files = files
	}
}

func (a *applier) branch(ctx context.Context) (journal.Record, error) {
	if err := a.narrow(ctx, a.base); err != nil || a.to.tree == a.base {
		return nil, err
	}
	store, err := a.checkpoints(a.run)
	if err != nil {
		return nil, err
	}
	known, err := a.knownSecrets(ctx, a.run, store)
	if err != nil {
		return nil, err
	}
	commit, err := a.checkpointAt(a.run, a.to.whole, !a.opts.Cycle.IsSet)
	if err != nil {
		return nil, err
	}
	// The branch begins where the run did, but lacks the excluded files and the user's uncommitted work.
	if ws := a.run.Created.Workspace; ws.SourceHead != "" {
		if err := a.recheck(ctx, a.base, ws.SourceHead); err != nil {
			return nil, err
		}
	}
	made, err := deliver.Branch(ctx, deliver.BranchConfig{
		Workspace: a.run.Created.Workspace, Name: a.opts.Branch, Checkpoint: commit, Env: a.env,
		Message: commitMessage(a.run.At(a.to.whole.tree, a.to.cycle), a.scrubber(a.run, known.Mask)), Secrets: known, Exclude: a.to.excludes,
	})
	if err != nil {
		return nil, err
	}
	a.result.Outcome, a.result.Branch, a.result.Branched = Branched, a.opts.Branch, &made
	a.listFiles(ctx, a.base, a.to.tree)
	a.result.Files = slices.DeleteFunc(a.result.Files, func(c checkpoint.Change) bool { return c.Beside == checkpoint.Ignored })
	return journal.Applied{Cycle: a.to.cycle, FromTree: a.base, ToTree: a.to.tree, Whole: a.to.cutFrom(), Branch: a.opts.Branch, Checkpoint: commit}, nil
}

// checkpointAt returns the commit of the checkpoint that has a tree together with the agent's commits.
// With final, the run's last one is preferred to a cycle's.
func (r *Run) checkpointAt(run journal.Run, to target, final bool) (string, error) {
	var m manifest
	if final && files.ReadJSON(r.Path(manifestFile), &m) == nil && m.Final.Tree == to.tree && m.Unsound == "" {
		return m.Final.Commit, nil
	}
	cycle, _ := run.FindCycle(to.cycle)
	best := cmp.Or(run.Best, new(protocol.Graded))
	for _, candidate := range []*protocol.Checkpoint{cycle.Checkpoint, &best.Checkpoint, run.Last, run.Base, {Tree: m.Final.Tree, Commit: m.Final.Commit}} {
		if candidate != nil && candidate.Tree == to.tree {
			return candidate.Commit, nil
		}
	}
	return "", option.Errorf("%s is missing or damaged; choose a cycle with %s", r.Path(manifestFile), option.Name("cycle"))
}

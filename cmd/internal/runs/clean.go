package runs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/host/workspace"
)

// CleanOptions says how far [Run.Clean] goes.
type CleanOptions struct {
	// Spare keeps the workspace of a run that was cut short after some work, so that it can be resumed.
	Spare  bool
	Force  bool // remove a workspace even if it holds the only copy of some work
	DryRun bool // only decide
}

// Cleaned says what became of a run's workspace.
type Cleaned struct {
	RunID     string `json:"runId"`
	Workspace string `json:"workspace"`
	Removed   bool   `json:"removed"`        // by this call, or with DryRun would be
	Kept      string `json:"kept,omitempty"` // why not, unless it was gone already
}

// Clean removes the workspace, its git registration and its checkpoints, if its work is safe
// elsewhere. The run directory stays, so the patch can still be applied and reversed.
func (r *Run) Clean(ctx context.Context, opts CleanOptions) (Cleaned, error) {
	state, err := r.State()
	result := Cleaned{RunID: r.ID, Workspace: state.Workspace}
	if err != nil || state.WorkspaceRemoved {
		return result, err
	}
	if err := r.checkOrigin(ctx); err != nil {
		return result, err
	}
	for _, name := range []string{runLockFile, applyLockFile} {
		lock, err := acquire(ctx, r.Path(name), probeWait)
		if errors.Is(err, errLocked) {
			result.Kept = "the run is live or being applied"
			return result, nil
		} else if err != nil {
			return result, err
		}
		defer lock.Close()
	}
	run, doubt, err := r.assess(ctx)
	if err != nil {
		return result, err
	}
	if opts.Spare && run.CutShort() && len(run.Log) > 0 && r.checkWorkspace(run) == nil {
		doubt = cmp.Or(doubt, fmt.Errorf("its status is %s, and it can be resumed; give its ID to remove it", run.Status))
	}
	if doubt != nil && !opts.Force {
		result.Kept = doubt.Error()
		return result, nil
	}
	if !opts.DryRun {
		err = r.removeWorkspace(ctx, run)
	}
	result.Removed = err == nil
	return result, err
}

// assess returns, as doubt, why the workspace should stay. The caller holds the lock.
func (r *Run) assess(ctx context.Context) (run journal.Run, doubt, err error) {
	unmended := r.mend(ctx)
	history, err := journal.Replay(r.Dir, nil)
	if err != nil {
		return run, nil, err
	}
	run = history.Run(false)
	if err := r.checkHome(run); err != nil {
		return run, nil, err
	}
	if _, err := os.Stat(run.Workspace); errors.Is(err, os.ErrNotExist) && !patchIsDue(run.State) {
		return run, nil, nil // deleted by hand; the registration and the refs remain
	}
	if unmended != nil || run.Isolation == workspace.None {
		return run, unmended, nil
	}
	return run, r.onlyCopy(ctx, run), nil
}

// onlyCopy says what would be lost with the workspace, if anything.
func (r *Run) onlyCopy(ctx context.Context, run journal.Run) error {
	ws := run.Created.Workspace
	held, err := ws.Holdings(ctx, r.env)
	if err != nil {
		return err
	}
	tree := held.Checkpoint.Tree
	// A plain folder has no place for commits, so there the files are all of the work.
	historySafe := held.Commits == 0 || !ws.Repository || r.onBranch(ctx, run, tree)
	switch {
	case held.Stranded > 0:
		return errors.New("it has commits on other branches or in the stash, which no patch holds")
	case !historySafe:
		return errors.New("no branch holds the agent's commits; make one with apply --branch")
	case tree == ws.Base.Tree:
		return nil
	}
	return r.provePatch(ctx, run, tree)
}

func (r *Run) onBranch(ctx context.Context, run journal.Run, tree string) bool {
	repo, err := workspace.Open(ctx, run.Created.Workspace.Source, r.env)
	return err == nil && slices.ContainsFunc(run.Branches, func(made journal.Applied) bool {
		exists, _ := repo.HasCommit(ctx, "refs/heads/"+made.Branch)
		return exists && made.ToTree == tree
	})
}

// provePatch checks that an artifact is, byte for byte, a patch that rebuilds tree.
func (r *Run) provePatch(ctx context.Context, run journal.Run, tree string) error {
	base := run.Created.Workspace.Base.Tree
	patch, ok := r.storedPatch(run, base, tree)
	if !ok {
		return errors.New("its files are in no patch: they were changed after the run, or the patch was deleted")
	}
	tracker, err := r.track(ctx, run)
	if err != nil {
		return err
	}
	file, err := os.Open(patch.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	stored, fresh := sha256.New(), sha256.New()
	_, err = io.Copy(stored, file)
	if err := errors.Join(err, tracker.Patch(ctx, fresh, base, tree)); err != nil {
		return err
	}
	if !bytes.Equal(stored.Sum(nil), fresh.Sum(nil)) {
		return fmt.Errorf("%s has been changed since the run wrote it", patch.Path)
	}
	return nil
}

func (r *Run) removeWorkspace(ctx context.Context, run journal.Run) error {
	ws, applied := run.Created.Workspace, folderTree(run)
	if _, stored := r.storedPatch(run, ws.Base.Tree, applied); !stored && applied != ws.Base.Tree {
		// What was applied with --cycle must stay reversible without the checkpoints.
		if tracker, err := r.track(ctx, run); err == nil {
			write := func(w io.Writer) error { return tracker.Patch(ctx, w, ws.Base.Tree, applied) }
			if err := replaceFile(r.Path(appliedPatchFile), write); err != nil {
				return err
			}
		}
	}
	if err := ws.Remove(ctx, r.env); err != nil {
		return cannotWrite(err)
	}
	if err := r.record(journal.WorkspaceRemoved{}); err != nil {
		return err
	}
	return r.mend(ctx)
}

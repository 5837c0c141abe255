package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/host/workspace"
)

// Selection says how much of a run's work is meant. The zero value is changes.patch, or for a live
// run what that would hold if the run had ended after its latest cycle.
type Selection struct {
	Cycle config.Opt[int] // all work up to the end of this cycle
	All   bool            // the final tree, even if it did not pass the check
}

// target is a tree of the workspace, and the last cycle whose work it holds.
type target struct {
	tree  string
	cycle int
}

func (s Selection) resolve(run journal.Run) (target, error) {
	base := run.Created.Workspace.Base.Tree
	switch {
	case s.Cycle.IsSet && s.All:
		return target{}, config.Usagef("--cycle and --all each choose a tree; give one of them")
	case s.Cycle.IsSet && s.Cycle.Value == 0:
		return target{base, 0}, nil
	case s.Cycle.IsSet:
		return cycleTarget(run, s.Cycle.Value)
	case run.Patch != nil && !run.PatchDue && s.All && run.Patch.AllTree != "":
		return target{run.Patch.AllTree, run.Cycles}, nil
	case run.Patch != nil && !run.PatchDue:
		return target{run.Patch.ToTree, run.Patch.Cycle}, nil
	case run.Green != nil && !s.All:
		return target{run.Green.Tree, run.Green.Cycle}, nil
	case run.Last != nil:
		return target{run.Last.Tree, run.Last.Cycle}, nil
	}
	return target{base, 0}, nil
}

func cycleTarget(run journal.Run, number int) (target, error) {
	cycle, _ := run.FindCycle(number)
	switch {
	case cycle.Checkpoint != nil:
		return target{cycle.Checkpoint.Tree, number}, nil
	case run.Cycles == 0:
		return target{}, config.Usagef("run %s has not finished a cycle yet", run.ID)
	case number > run.Cycles:
		return target{}, config.Usagef("run %s has not finished cycle %d; --cycle takes 1 to %d", run.ID, number, run.Cycles)
	}
	return target{}, config.Usagef("cycle %d of run %s left no checkpoint; choose another", number, run.ID)
}

// load reads the run, after writing whatever files its supervisor did not live to.
func (r *Run) load(ctx context.Context) (journal.Run, error) {
	if err := r.checkOrigin(ctx); err != nil {
		return journal.Run{}, err
	}
	run, err := r.replay()
	if err != nil {
		return run, err
	}
	if !patchIsDue(run.State) {
		_ = r.refresh(ctx, probeWait) // only views can be stale, and the caller needs none
		return run, nil
	}
	cause := r.refresh(ctx, keeperWait)
	if run, err = r.replay(); err != nil || !patchIsDue(run.State) {
		return run, err
	}
	return run, fmt.Errorf("write the patch of run %s: %w", r.ID, cmp.Or(cause, errors.New("another process is at it; try again")))
}

// Diff writes the patch from the run's start to the selected tree. Its bytes are the agent's, and not safe for a terminal.
func (r *Run) Diff(ctx context.Context, w io.Writer, selection Selection) error {
	run, err := r.load(ctx)
	if err != nil {
		return err
	}
	to, err := selection.resolve(run)
	if err != nil {
		return err
	}
	return r.withPatch(ctx, run, run.Created.Workspace.Base.Tree, to.tree, func(path string) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	})
}

// Changes lists the files of the patch that [Run.Diff] writes.
func (r *Run) Changes(ctx context.Context, selection Selection) ([]workspace.Change, error) {
	run, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	to, err := selection.resolve(run)
	if err != nil {
		return nil, err
	}
	return r.changes(ctx, run, run.Created.Workspace.Base.Tree, to.tree)
}

func (r *Run) changes(ctx context.Context, run journal.Run, fromTree, toTree string) ([]workspace.Change, error) {
	if patch, _ := r.storedPatch(run, fromTree, toTree); patch.Files != nil || fromTree == toTree {
		return append([]workspace.Change{}, patch.Files...), nil
	}
	tracker, err := r.track(ctx, run)
	if err != nil {
		return nil, err
	}
	return tracker.Changes(ctx, fromTree, toTree)
}

// withPatch calls use with the path of a patch between two trees.
func (r *Run) withPatch(ctx context.Context, run journal.Run, fromTree, toTree string, use func(path string) error) error {
	if patch, ok := r.storedPatch(run, fromTree, toTree); ok {
		return use(patch.Path)
	}
	tracker, err := r.track(ctx, run)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(r.Dir, ".patch-")
	if err != nil {
		return cannotWrite(err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(tracker.Patch(ctx, file, fromTree, toTree), file.Close()); err != nil {
		return cannotWrite(err)
	}
	return use(file.Name())
}

// storedPatch finds an artifact that leads from one tree to the other. It needs no workspace.
func (r *Run) storedPatch(run journal.Run, fromTree, toTree string) (patch journal.Patch, ok bool) {
	if fromTree != run.Created.Workspace.Base.Tree || run.Written == nil {
		return patch, false
	}
	var name string
	switch written := run.Written; {
	case written.Patch.ToTree == toTree:
		patch, name = written.Patch, PatchFile
	case written.All != nil && written.All.ToTree == toTree:
		patch, name = *written.All, AllPatchFile
	case run.WorkspaceRemoved && toTree == folderTree(run):
		name = appliedPatchFile
	default:
		return patch, false
	}
	patch.Path = r.Path(name)
	_, err := os.Stat(patch.Path)
	// While a patch is due, the file may already be the next one.
	return patch, err == nil && !run.PatchDue
}

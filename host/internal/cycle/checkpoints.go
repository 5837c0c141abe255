package cycle

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/prompt"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

// checkpoint records the tree, also while the Attempt is ending. It returns nil if there is none
// to deliver. If none can be taken, the run must not spend on, and l.fault says why.
func (l *loop) checkpoint() *protocol.Checkpoint {
	return l.checkpointBefore(func() {})
}

// checkpointBefore calls next as soon as the checkpoint has read the files, if it gets that far.
func (l *loop) checkpointBefore(next func()) *protocol.Checkpoint {
	if l.Store == nil {
		return nil
	}
	ctx, stop := l.Grace()
	defer stop()
	h := l.History()
	cycle := h.Cycles
	if h.Open {
		cycle++
	}
	label := fmt.Sprint("After cycle ", cycle)
	taken, err := l.Store.TakeBefore(ctx, label, next)
	if err != nil && ctx.Err() == nil { // it may have met a file that somebody was saving, or a git gc
		taken, err = l.Store.Take(ctx, label)
	}
	if errors.Is(err, checkpoint.ErrDamaged) && l.Repair != nil {
		if err = l.Repair(ctx); err == nil {
			l.files.Repaired = true
			l.Notice("the workspace's .git was deleted or damaged, and has been made anew from the last checkpoint")
			taken, err = l.Store.Take(ctx, label)
		}
	}
	if err != nil {
		l.Notice("no checkpoint was taken after cycle %d: %v", cycle, err)
		l.fault = fmt.Errorf("the run has ended, since it could neither keep nor check further work: %w", err)
		if errors.Is(err, checkpoint.ErrGone) || errors.Is(err, checkpoint.ErrDamaged) {
			l.fault = harness.Errorf(harness.Agent, "%w", l.fault)
		}
		return nil
	}
	l.announceFindings(cycle, taken)
	l.files.Taken, l.files.Branch = taken, l.Store.Branch
	if taken.Unsound != "" {
		return nil
	}
	return &protocol.Checkpoint{Cycle: cycle, Tree: taken.Tree, Commit: taken.Commit, Head: taken.Head}
}

// announceFindings tells a person what is new and wrong about a checkpoint.
func (l *loop) announceFindings(cycle int, taken checkpoint.Taken) {
	if taken.Unsound != "" {
		l.Notice("cycle %d is not delivered, since %s", cycle, taken.Unsound)
	}
	if taken.Line != "" && l.files.Line == "" {
		l.Notice("in cycle %d HEAD has left the commits that the run builds on; their changes stay in the result", cycle)
	}
	if omitted := prompt.Omitted(taken.Omitted); omitted != prompt.Omitted(l.files.Omitted) && omitted != "" {
		l.Notice("the checkpoint of cycle %d lacks %s", cycle, omitted)
	}
}

// undo takes back what a check has written since a checkpoint, and returns the tree that it undid, if any.
func (l *loop) undo(commit string) (undone string) {
	ctx, stop := l.Grace()
	defer stop()
	undone, err := l.Store.Undo(ctx, commit)
	if errors.Is(err, checkpoint.ErrDamaged) && l.Repair != nil && l.Repair(ctx) == nil {
		undone, err = l.Store.Undo(ctx, commit)
	}
	if err != nil {
		l.Notice("what the verify command wrote could not be undone: %v", err)
	}
	return undone
}

// rewind goes back to the checkpoint whose check an earlier Attempt died in. Somebody may have
// edited the files since, so what it undoes is kept as a patch.
func (l *loop) rewind(ctx context.Context, to protocol.Checkpoint) {
	undone := l.undo(to.Commit)
	if undone == "" {
		return
	}
	stateDir := l.StateDir
	patch := checkpoint.Patch{
		Path: filepath.Join(stateDir, "artifacts", fmt.Sprintf("undone-%.12s.patch", undone)), To: undone, Versions: filepath.Join(stateDir, "versions"),
	}
	before, err := l.Store.Lookup(ctx, to.Commit)
	if patch.From = before.Files; err == nil {
		err = files.Write(patch.Path, "")
	}
	if err == nil {
		_, err = l.Store.WritePatch(ctx, patch)
	}
	if err != nil {
		l.Notice("what had changed since cycle %d was undone, and is kept only as the tree %s: %v", to.Cycle, undone, err)
	} else {
		l.Notice("what had changed since cycle %d was undone, and is kept in %s", to.Cycle, patch.Path)
	}
}

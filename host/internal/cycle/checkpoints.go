package cycle

import (
	"cmp"
	"errors"
	"fmt"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/prompt"
	"example.com/runhost/internal/checkpoint"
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
		l.fault = cannotGoOn(err)
		return nil
	}
	if len(taken.Withdrawn) > 0 && l.Store.Kind == checkpoint.Shared && l.Options.IsJudged() { // there nothing brings them back
		taken.Unsound = cmp.Or(taken.Unsound, "the check would miss files that have left the sparse checkout: "+prompt.ListNames(taken.Withdrawn))
	}
	l.announceFindings(cycle, taken)
	if len(taken.PutBack) > 0 && l.Store.Kind == checkpoint.Shared { // there the edits may be a person's
		l.keepAsPatch(ctx, taken.Commit, taken.Before, h.Cycles)
	}
	if l.files.Files != "" && l.Options.IsJudged() {
		_ = l.Store.Freshen(ctx, l.files.Files, taken.Files) // at worst, a file keeps its time
	}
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
	if len(taken.PutBack) > 0 {
		l.Notice("after cycle %d these protected files were put back: %s", cycle, prompt.ListNames(taken.PutBack))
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
	defer l.Store.SetAside(l.files.Outputs)() // or they would pass for the check's
	undone, err := l.Store.Undo(ctx, commit)
	if errors.Is(err, checkpoint.ErrDamaged) && l.Repair != nil && l.Repair(ctx) == nil {
		undone, err = l.Store.Undo(ctx, commit)
	}
	if err != nil {
		l.Notice("what the verify command wrote could not be undone: %v", err)
	}
	return undone
}

// cannotGoOn is the end of a run whose checkout has failed it.
func cannotGoOn(err error) error {
	fault := fmt.Errorf("the run has ended, since it could neither keep nor check further work: %w", err)
	if errors.Is(err, checkpoint.ErrGone) || errors.Is(err, checkpoint.ErrDamaged) {
		return harness.Errorf(harness.Agent, "%w", fault)
	}
	return fault
}

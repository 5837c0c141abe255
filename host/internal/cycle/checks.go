package cycle

import (
	"context"
	"errors"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/judge"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// prepare does all that comes before any spending: the first checkpoint, setup, and a first verdict.
func (l *loop) prepare(ctx context.Context, earlier history.History) (err error) {
	if l.Store != nil {
		l.Store.Protect(l.Options.Protect, l.Dir)
		l.judge, err = judge.New(judge.Config{
			Options: l.Options, Store: l.Store, Dir: l.Dir, Beside: l.Beside,
			Run: l.Shell, Undo: func(commit string) { l.undo(commit) }, TempDir: l.TempDir,
		})
		if err != nil {
			return harness.Errorf(harness.Agent, "nothing was spent, since %w", err)
		}
	}
	if l.Store != nil && l.Options.Resume != nil {
		l.Store.ClearLocks()
		if earlier.Verifying != nil {
			l.rewind(ctx, *earlier.Verifying)
		}
		if l.Store.Kind == checkpoint.Shared { // the user has been at work there since
			_ = l.Store.Disown(ctx) // the checkpoint meets the same fault, and reports it
		}
	}
	start := l.firstCheckpoint(ctx)
	if start != nil && earlier.Base == nil {
		l.Report(protocol.BaseRecorded{Checkpoint: *start})
	}
	needsSetup := l.Options.Setup != "" && !earlier.SetupDone
	if needsSetup && l.fault == nil {
		if err := l.setUp(ctx); err != nil && errors.Is(context.Cause(ctx), errDeadline) {
			return nil // the run has run out of time, which is no failure
		} else if err != nil {
			return err
		}
		start = l.checkpoint()
	}
	if start != nil {
		if needsSetup || earlier.Base != nil {
			l.Report(protocol.StartRecorded{Checkpoint: *start})
		}
		l.verify(ctx, *start)
		if l.files.Tree != start.Tree && !earlier.HasSeen(start.Tree) { // somebody has edited the files
			l.keepAsPatch(ctx, l.files.Commit, start.Tree, earlier.Cycles)
		}
	}
	return l.fault
}

// firstCheckpoint overlaps with the first candidate's launch, unless something has to come between them.
func (l *loop) firstCheckpoint(ctx context.Context) *protocol.Checkpoint {
	if o := l.Options; o.Resume != nil || o.Setup != "" || o.IsJudged() {
		return l.checkpoint()
	}
	return l.checkpointBefore(func() {
		if ctx.Err() == nil {
			l.tryLaunch(ctx, l.Route.Next(wallClock()))
		}
	})
}

func (l *loop) setUp(ctx context.Context) error {
	began := time.Now()
	if outcome := l.Shell(ctx, judge.Command{Script: l.Options.Setup, Timeout: protocol.SetupTimeout}); outcome.Failure != "" {
		return harness.Errorf(harness.Agent, "the setup command failed, so nothing was spent: %s", outcome.Complaint())
	}
	l.GatherSecrets(ctx) // it may have fetched an .env file
	if l.Store != nil {
		if err := l.Store.AfterSetup(ctx); err != nil {
			return err
		}
	}
	l.Report(protocol.SetupFinished{Duration: protocol.MillisOf(time.Since(began))})
	return nil
}

// verify has the latest checkpoint judged, and rolls it back if it is no gain. An interrupted judge gives no verdict.
func (l *loop) verify(ctx context.Context, latest protocol.Checkpoint) {
	if !l.Options.IsJudged() {
		return
	}
	h := l.History()
	c := judge.Case{Record: l.files.Record, Cycle: latest.Cycle, Base: h.Base.Tree, Standing: h.Standing}
	if start := h.Standing.Start; start != nil && start.Cycle == 0 {
		c.Base = start.Tree // with what setup has written
	}
	verdict, known := l.judge.Recall(ctx, c)
	if !known {
		defer l.Store.SetAside(l.files.Outputs)()
		l.Store.Outdate(l.files.Built)
		l.Report(protocol.VerifyStarted{Checkpoint: latest})
		err := l.Store.BringBack(ctx, l.files.Withdrawn) // so that the check meets what the user will have
		if err == nil {
			verdict, err = l.judge.Assess(ctx, c)
		}
		if err != nil {
			l.giveUpJudging(ctx, err)
			return
		}
	}
	if verdict.Dropped == "" || l.rollBack(ctx, h.Standing.Top().Checkpoint) {
		l.Report(verdict)
	}
}

// giveUpJudging ends the run, which must not spend on work that nothing can judge.
func (l *loop) giveUpJudging(ctx context.Context, err error) {
	if _, refused := errors.AsType[*judge.BaselineError](err); refused {
		l.fault = harness.Errorf(harness.Agent, "nothing was spent, since %w", err)
	} else if ctx.Err() == nil {
		l.fault = cannotGoOn(err)
	}
}

// judgeResult runs the hold-out on the tree to deliver, and measures that afresh. No agent may be alive.
func (l *loop) judgeResult(ctx context.Context) {
	h := l.History()
	if h.Cycles == 0 || h.Standing.Top() == nil || ctx.Err() != nil {
		return
	}
	defer l.Store.SetAside(l.files.Outputs)()
	left := protocol.Checkpoint{Cycle: h.Cycles, Tree: l.files.Tree, Commit: l.files.Commit, Head: l.files.Head}
	for next := h.Standing.NextHoldout(); next != nil; next = l.History().Standing.NextHoldout() {
		l.Report(protocol.VerifyStarted{Checkpoint: left})
		verdict, err := l.judge.Holdout(ctx, l.files.Record, next.Checkpoint)
		if err != nil {
			l.Notice("the result stays unchecked: %v", err)
			return
		}
		l.Report(verdict)
	}
	best := l.History().Standing.Best()
	if start := h.Standing.Start; start != nil && start.Score != nil && start.Tree != best.Tree && l.History().Standing.BestGain() == nil {
		l.Report(protocol.VerifyStarted{Checkpoint: left})
		gain, err := l.judge.Gain(ctx, l.files.Record, h.Standing, best.Tree)
		if err != nil {
			l.Notice("the result was not measured against the start: %v", err)
		}
		l.Report(protocol.GainMeasured{Gain: gain})
	}
}

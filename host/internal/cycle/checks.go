package cycle

import (
	"cmp"
	"context"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

const (
	setupTimeout  = time.Hour
	verifyTimeout = 30 * time.Minute // unless the Start says otherwise
)

// prepare does all that comes before any spending: the first checkpoint, setup, and a first check.
func (l *loop) prepare(ctx context.Context, earlier history.History) error {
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
		if err := l.setUp(ctx); err != nil {
			return err
		}
		start = l.checkpoint()
	}
	if start != nil {
		if needsSetup || earlier.Base != nil {
			l.Report(protocol.StartRecorded{Checkpoint: *start})
		}
		l.verify(ctx, *start)
	}
	return l.fault
}

// firstCheckpoint overlaps with the first candidate's launch, unless something has to come between them.
func (l *loop) firstCheckpoint(ctx context.Context) *protocol.Checkpoint {
	if o := l.Options; o.Resume != nil || o.Setup != "" || o.Verify != "" {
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
	if complaint := l.Shell(ctx, l.Options.Setup, setupTimeout); complaint != "" {
		return harness.Errorf(harness.Agent, "the setup command failed, so nothing was spent: %s", complaint)
	}
	if l.Store != nil {
		if err := l.Store.Disown(ctx); err != nil {
			return err
		}
	}
	l.Report(protocol.SetupFinished{Duration: protocol.MillisOf(time.Since(began))})
	return nil
}

// verify runs the user's check on the tree of the latest checkpoint, and undoes what it wrote.
func (l *loop) verify(ctx context.Context, checkpoint protocol.Checkpoint) {
	if l.Options.Verify == "" {
		return
	}
	l.Report(protocol.VerifyStarted{Checkpoint: checkpoint})
	began := time.Now()
	var complaint string
	if err := l.Store.Stage(ctx, l.files.Record); err != nil {
		complaint = err.Error()
	} else {
		complaint = l.Shell(ctx, l.Options.Verify, cmp.Or(l.Options.VerifyTimeout.Duration(), verifyTimeout))
	}
	took := protocol.MillisOf(time.Since(began))
	if l.undo(checkpoint.Commit); ctx.Err() == nil { // an interrupted check has no verdict
		l.Report(protocol.VerifyFinished{Checkpoint: checkpoint, Passed: complaint == "", Output: complaint, Duration: took})
	}
}

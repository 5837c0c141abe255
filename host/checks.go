package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/host/workspace"
	"example.com/runhost/protocol"
)

// prepare does all that comes before any spending: the first checkpoint, setup, and a first check.
func (c *cycles) prepare(ctx context.Context) error {
	a, earlier := c.a, resumeOf(c.a.options)
	if err := c.openCheckout(ctx); err != nil {
		return err
	}
	start := c.firstCheckpoint(ctx)
	if start != nil && c.history.base == nil {
		c.history.base = start
		a.do(func() {
			a.spending.summary.Base = start
			a.report(protocol.BaseRecorded{Checkpoint: *start})
		})
	}
	if start != nil && earlier.Unverified != nil {
		// The check that the last Attempt died in may have left files. start keeps them, just in case.
		start = earlier.Unverified
		c.restore(*start)
	}
	if a.options.Setup != "" && !earlier.SetupDone {
		if err := c.setUp(ctx); err != nil {
			return err
		}
		start = c.checkpoint(earlier.Cycles)
	}
	if start != nil {
		c.history.see(start)
		a.do(func() { a.spending.summary.Last = start })
		c.verify(ctx, *start)
	}
	return nil
}

// openCheckout inspects the checkout and prepares its checkpoints, side by side since each waits for git.
func (c *cycles) openCheckout(ctx context.Context) (err error) {
	a := c.a
	var inspecting errgroup.Group
	inspecting.Go(func() (err error) {
		c.checkout, err = a.inspect(ctx)
		return err
	})
	c.tracker, err = workspace.Track(ctx, workspace.TrackConfig{
		Dir: a.cfg.Dir, StateDir: a.cfg.StateDir, Name: a.spec.AttemptID, Env: a.cfg.Env,
	})
	if fatal := inspecting.Wait(); fatal != nil || err == nil {
		return fatal
	}
	if limits := a.options.Budget; a.options.Verify != "" || limits != nil && limits.MaxIdleCycles > 0 {
		return fmt.Errorf("verify and maxIdleCycles need checkpoints, which cannot be taken: %w", err)
	}
	c.notice("this run takes no checkpoints: %v", err)
	return nil
}

// firstCheckpoint overlaps with the first candidate's launch, unless something has to come between them.
func (c *cycles) firstCheckpoint(ctx context.Context) *protocol.Checkpoint {
	if o := c.a.options; o.Resume != nil || o.Setup != "" || o.Verify != "" {
		return c.checkpoint(c.number - 1)
	}
	return c.checkpointBefore(0, func() {
		if ctx.Err() == nil {
			c.tryLaunch(ctx, c.route.Next(wallClock()))
		}
	})
}

// checkpoint records the tree, also while the Attempt is ending. A failure is only a
// notice and nil, since the work itself is still in the checkout.
func (c *cycles) checkpoint(cycle int) *protocol.Checkpoint {
	return c.checkpointBefore(cycle, func() {})
}

// checkpointBefore calls next as soon as the checkpoint has read the files, if it gets that far.
func (c *cycles) checkpointBefore(cycle int, next func()) *protocol.Checkpoint {
	if c.tracker == nil {
		return nil
	}
	ctx, stop := c.a.urgency.limit(checkpointLimit)
	defer stop()
	taken, err := c.tracker.CheckpointBefore(ctx, fmt.Sprint("After cycle ", cycle), next)
	if err != nil {
		c.notice("no checkpoint was taken after cycle %d: %v", cycle, err)
		return nil
	}
	return &protocol.Checkpoint{Cycle: cycle, Tree: taken.Tree, Commit: taken.Commit, Head: taken.Head}
}

func (c *cycles) restore(to protocol.Checkpoint) {
	ctx, stop := c.a.urgency.limit(checkpointLimit)
	defer stop()
	if err := c.tracker.Restore(ctx, workspace.Checkpoint{Tree: to.Tree, Commit: to.Commit, Head: to.Head}); err != nil {
		c.notice("what the verify command wrote could not be undone: %v", err)
	}
}

func (c *cycles) setUp(ctx context.Context) error {
	began := time.Now()
	if complaint := c.shell(ctx, c.a.options.Setup, setupTimeout); complaint != "" {
		return harness.Errorf(harness.Agent, "the setup command failed, so nothing was spent: %s", complaint)
	}
	c.report(protocol.SetupFinished{Duration: protocol.MillisOf(time.Since(began))})
	return nil
}

// verify runs the user's check on the tree of a checkpoint, and undoes what it wrote.
func (c *cycles) verify(ctx context.Context, checkpoint protocol.Checkpoint) {
	a := c.a
	if a.options.Verify == "" {
		return
	}
	c.report(protocol.VerifyStarted{Checkpoint: checkpoint})
	began := time.Now()
	complaint := c.shell(ctx, a.options.Verify, cmp.Or(a.options.VerifyTimeout.Duration(), verifyTimeout))
	took := protocol.MillisOf(time.Since(began))
	c.restore(checkpoint)
	if ctx.Err() != nil {
		return // an interrupted check has no verdict
	}
	verdict := protocol.VerifyFinished{Checkpoint: checkpoint, Passed: complaint == "", Output: complaint, Duration: took}
	c.history.verdict = &verdict
	a.do(func() {
		if verdict.Passed && checkpoint.Cycle > 0 {
			a.spending.summary.Green = &checkpoint
		}
		a.report(verdict)
	})
}

// shell runs one of the user's commands. Unless it succeeds, shell returns how it ended
// and the end of its output, masked.
func (c *cycles) shell(ctx context.Context, script string, timeout time.Duration) (complaint string) {
	a := c.a
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("stopped at its time limit of %s", timeout))
	defer cancel()
	tail, exit, err := a.launcher.RunCombined(ctx, proc.Command{
		Argv: proc.Shell(script), Dir: a.cfg.Dir, Env: a.env.Agent(nil, nil),
	})
	switch {
	case err != nil:
		complaint = cmp.Or(context.Cause(ctx), err).Error()
	case !exit.Success():
		complaint = exit.String()
	default:
		return ""
	}
	return strings.TrimSpace(complaint + "\n" + tail)
}

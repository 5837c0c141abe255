package host

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

// prepare does all that comes before any spending: the first checkpoint, setup, and a first check.
func (c *cycles) prepare(ctx context.Context) error {
	a, earlier := c.a, resumeOf(c.a.options)
	if c.store != nil && earlier.Unverified != nil {
		c.rewind(ctx, *earlier.Unverified)
	}
	start := c.firstCheckpoint(ctx)
	if c.fault != nil {
		return c.fault
	}
	if start != nil && c.history.base == nil {
		c.history.base = start
		a.do(func() {
			a.spending.summary.Base = start
			a.report(protocol.BaseRecorded{Checkpoint: *start})
		})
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
	return c.fault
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

func (c *cycles) setUp(ctx context.Context) error {
	began := time.Now()
	if complaint := c.shell(ctx, c.a.options.Setup, setupTimeout); complaint != "" {
		return harness.Errorf(harness.Agent, "the setup command failed, so nothing was spent: %s", complaint)
	}
	if c.store != nil {
		if err := c.store.Disown(ctx); err != nil {
			return err
		}
	}
	c.report(protocol.SetupFinished{Duration: protocol.MillisOf(time.Since(began))})
	return nil
}

// verify runs the user's check on the tree of the latest checkpoint, and undoes what it wrote.
func (c *cycles) verify(ctx context.Context, checkpoint protocol.Checkpoint) {
	a := c.a
	if a.options.Verify == "" {
		return
	}
	c.report(protocol.VerifyStarted{Checkpoint: checkpoint})
	began := time.Now()
	var complaint string
	if err := c.store.Stage(ctx, c.latest.Record); err != nil {
		complaint = a.mask.Text(err.Error())
	} else {
		complaint = c.shell(ctx, a.options.Verify, cmp.Or(a.options.VerifyTimeout.Duration(), verifyTimeout))
	}
	took := protocol.MillisOf(time.Since(began))
	c.undo(checkpoint.Commit)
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

package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/harness"
	"example.com/runhost/host/checkpoint"
	"example.com/runhost/host/files"
	"example.com/runhost/host/git"
	"example.com/runhost/protocol"
)

// publishDelay gathers the checkpoints of quick cycles, since each copy adds a pack to the checkout's repository.
const publishDelay = time.Second

// openCheckout finds or makes the store of checkpoints, and inspects the checkout.
func (c *cycles) openCheckout(ctx context.Context) (err error) {
	a := c.a
	if c.store, err = c.findStore(ctx); err != nil {
		return err
	}
	if c.store != nil {
		if a.options.Resume != nil {
			c.store.ClearLocks()
			if !c.store.Fits(ctx) {
				c.checkpoint(c.number - 1) // it repairs what has to be inspected
			}
		}
		if c.fault != nil {
			return c.fault
		}
		c.checkout, err = a.inspect(ctx, c.store.Checkout(), c.store.Origin)
		return err
	}
	repo, err := a.openRepo(ctx)
	if err != nil {
		return err
	}
	// Both wait for git, so they run side by side.
	var inspecting errgroup.Group
	inspecting.Go(func() (err error) {
		c.checkout, err = a.inspectOwn(ctx, repo)
		return err
	})
	c.store, err = c.createStore(ctx, repo)
	if fatal := inspecting.Wait(); fatal != nil || err == nil {
		return fatal
	}
	if limits := a.options.Budget; a.options.Verify != "" || limits != nil && limits.MaxIdleCycles > 0 {
		return fmt.Errorf("verify and maxIdleCycles need checkpoints, which cannot be taken: %w", err)
	}
	c.notice("this run takes no checkpoints: %v", err)
	return nil
}

// storeDir names the host's own store after the checkout, since one state directory may serve several.
func (c *cycles) storeDir() string {
	sum := sha256.Sum256([]byte(c.a.cfg.Dir))
	return filepath.Join(c.a.cfg.StateDir, fmt.Sprintf("checkpoints-%x", sum[:6]))
}

// findStore returns the caller's store, or else the one that an earlier Attempt has made, or nil.
// That one has the settings from before any agent ran.
func (c *cycles) findStore(ctx context.Context) (*checkpoint.Store, error) {
	cfg := c.a.cfg
	if cfg.Checkpoints != "" {
		return checkpoint.Open(cfg.Checkpoints, cfg.Env)
	}
	store, err := checkpoint.Open(c.storeDir(), cfg.Env)
	if err != nil || c.a.options.Resume == nil || !store.Fits(ctx) {
		return nil, ctx.Err()
	}
	return store, store.Borrow(ctx)
}

func (c *cycles) createStore(ctx context.Context, repo *git.Repo) (_ *checkpoint.Store, err error) {
	cfg := checkpoint.Config{
		Dir: c.storeDir(), Kind: checkpoint.Lent, Folder: c.a.cfg.Dir, Skip: c.a.cfg.StateDir, AllFilters: true, Env: c.a.cfg.Env,
		// The first release kept a plain folder's checkpoints there, and a resume may name them.
		Objects: []string{filepath.Join(c.a.cfg.StateDir, "checkpoints.git", "objects")},
	}
	if cfg.Repo, err = repo.UnlessIgnored(ctx); err != nil {
		return nil, err
	}
	return checkpoint.Create(ctx, cfg)
}

// checkpoint records the tree, also while the Attempt is ending. It returns nil if there is none
// to deliver. If none can be taken, the run must not spend on, and c.fault says why.
func (c *cycles) checkpoint(cycle int) *protocol.Checkpoint {
	return c.checkpointBefore(cycle, func() {})
}

// checkpointBefore calls next as soon as the checkpoint has read the files, if it gets that far.
func (c *cycles) checkpointBefore(cycle int, next func()) *protocol.Checkpoint {
	if c.store == nil {
		return nil
	}
	ctx, stop := c.a.urgency.limit(checkpointLimit)
	defer stop()
	label := fmt.Sprint("After cycle ", cycle)
	taken, err := c.store.TakeBefore(ctx, label, next)
	if err != nil && ctx.Err() == nil { // it may have met a file that somebody was saving, or a git gc
		taken, err = c.store.Take(ctx, label)
	}
	if errors.Is(err, checkpoint.ErrDamaged) && c.a.cfg.Repair != nil {
		if err = c.a.cfg.Repair(ctx); err == nil {
			c.repaired = true
			c.notice("the workspace's .git was deleted or damaged, and has been made anew from the last checkpoint")
			taken, err = c.store.Take(ctx, label)
		}
	}
	if err != nil {
		c.notice("no checkpoint was taken after cycle %d: %v", cycle, err)
		c.fault = fmt.Errorf("the run has ended, since it could neither keep nor check further work: %w", err)
		if errors.Is(err, checkpoint.ErrGone) || errors.Is(err, checkpoint.ErrDamaged) {
			c.fault = harness.Errorf(harness.Agent, "%w", c.fault)
		}
		return nil
	}
	c.announceFindings(cycle, taken)
	c.latest = taken
	c.publishSoon()
	if taken.Unsound != "" {
		return nil
	}
	return &protocol.Checkpoint{Cycle: cycle, Tree: taken.Tree, Commit: taken.Commit, Head: taken.Head}
}

// announceFindings tells a person what is new and wrong about a checkpoint.
func (c *cycles) announceFindings(cycle int, taken checkpoint.Taken) {
	if taken.Unsound != "" && taken.Commit != c.latest.Commit {
		c.notice("cycle %d is not delivered, since %s", cycle, taken.Unsound)
	}
	if taken.Line != "" && c.latest.Line == "" {
		c.notice("in cycle %d HEAD has left the commits that the run builds on; their changes stay in the result", cycle)
	}
	if omitted := describeOmitted(taken.Omitted); omitted != describeOmitted(c.latest.Omitted) && omitted != "" {
		c.notice("the checkpoint of cycle %d lacks %s", cycle, omitted)
	}
}

// undo takes back what a check has written since a checkpoint, and returns the tree that it undid, if any.
func (c *cycles) undo(commit string) (undone string) {
	ctx, stop := c.a.urgency.limit(checkpointLimit)
	defer stop()
	undone, err := c.store.Undo(ctx, commit)
	if errors.Is(err, checkpoint.ErrDamaged) && c.a.cfg.Repair != nil && c.a.cfg.Repair(ctx) == nil {
		undone, err = c.store.Undo(ctx, commit)
	}
	if err != nil {
		c.notice("what the verify command wrote could not be undone: %v", err)
	}
	return undone
}

// rewind goes back to the checkpoint whose check an earlier Attempt died in. Somebody may have
// edited the files since, so what it undoes is kept as a patch.
func (c *cycles) rewind(ctx context.Context, to protocol.Checkpoint) {
	undone := c.undo(to.Commit)
	if undone == "" {
		return
	}
	stateDir := c.a.cfg.StateDir
	patch := checkpoint.Patch{
		Path: filepath.Join(stateDir, "artifacts", fmt.Sprintf("undone-%.12s.patch", undone)), To: undone, Versions: filepath.Join(stateDir, "versions"),
	}
	before, err := c.store.Lookup(ctx, to.Commit)
	if patch.From = before.Files; err == nil {
		err = files.Write(patch.Path, "")
	}
	if err == nil {
		_, err = c.store.WritePatch(ctx, patch)
	}
	if err != nil {
		c.notice("what had changed since cycle %d was undone, and is kept only as the tree %s: %v", to.Cycle, undone, err)
	} else {
		c.notice("what had changed since cycle %d was undone, and is kept in %s", to.Cycle, patch.Path)
	}
}

// publishing copies the checkpoints to an orchestrator's checkout in the background, so that no
// cycle waits for it. The returned function copies the last ones, and waits.
func (c *cycles) publishing() (finish func()) {
	store := c.store
	if store == nil || store.Kind != checkpoint.Lent {
		return func() {}
	}
	c.unpublished = make(chan struct{}, 1)
	ending := make(chan struct{})
	var publisher sync.WaitGroup
	publisher.Go(func() {
		for last := false; !last; {
			select {
			case <-c.unpublished:
				select {
				case <-time.After(publishDelay):
				case <-ending:
					last = true
				}
			case <-ending:
				last = true
			}
			ctx, stop := c.a.urgency.limit(publishLimit)
			if err := store.Publish(ctx, c.a.spec.AttemptID); err != nil && last {
				c.notice("%v", err)
			}
			stop()
		}
	})
	return func() {
		close(ending)
		publisher.Wait()
	}
}

func (c *cycles) publishSoon() {
	select {
	case c.unpublished <- struct{}{}:
	default: // the copy that is due will take it along
	}
}

package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git"
)

// publishDelay gathers the checkpoints of quick cycles, since each copy adds a pack to the checkout's repository.
const publishDelay = time.Second

// openCheckpoints finds or makes the store of checkpoints, and inspects the checkout. The store is nil if git cannot take any here.
func (a *attempt) openCheckpoints(ctx context.Context) (store *checkpoint.Store, c checkout, err error) {
	if store, err = findStore(ctx, a.cfg, a.options.Resume != nil); err != nil {
		return nil, c, err
	}
	if store != nil {
		c, err = a.inspect(ctx, store.Checkout())
		c.store = store
		return store, c, err
	}
	repo, err := a.openRepo(ctx)
	if err != nil {
		return nil, c, err
	}
	// Both wait for git, so they run side by side.
	var inspecting errgroup.Group
	inspecting.Go(func() (err error) {
		c, err = a.inspect(ctx, repo)
		return err
	})
	store, err = createStore(ctx, a.cfg, repo)
	fatal := inspecting.Wait()
	if err == nil && store.Checkout() != nil {
		c.repo, c.store = store.Checkout(), store
	} else if fatal == nil {
		fatal = a.remember(ctx, &c)
	}
	if fatal != nil || err == nil {
		return store, c, fatal
	}
	if limits := a.options.Budget; a.options.IsJudged() || len(a.options.Protect) > 0 || limits != nil && limits.MaxIdleCycles > 0 {
		return nil, c, fmt.Errorf("a check, a score, protect and maxIdleCycles need checkpoints, which cannot be taken: %w", err)
	}
	a.do(func() { a.notice("this run takes no checkpoints: %v", err) })
	return nil, c, nil
}

// storeDir names the host's own store after the checkout, since one state directory may serve several.
func storeDir(cfg Config) string {
	sum := sha256.Sum256([]byte(cfg.Dir))
	return filepath.Join(cfg.StateDir, fmt.Sprintf("checkpoints-%x", sum[:6]))
}

// findStore returns the caller's store, or else the one that an earlier Attempt has made, or nil.
// That one has the settings from before any agent ran.
func findStore(ctx context.Context, cfg Config, resumes bool) (*checkpoint.Store, error) {
	if cfg.Checkpoints != "" {
		store, err := checkpoint.Open(cfg.Checkpoints, cfg.Env)
		if err == nil && resumes && cfg.Repair != nil && !store.Fits(ctx) {
			if err = ctx.Err(); err == nil {
				err = cfg.Repair(ctx)
			}
		}
		return store, err
	}
	store, err := checkpoint.Open(storeDir(cfg), cfg.Env)
	if err != nil || !resumes || !store.Fits(ctx) {
		return nil, ctx.Err()
	}
	return store, store.Borrow(ctx)
}

func createStore(ctx context.Context, cfg Config, repo *git.Repo) (_ *checkpoint.Store, err error) {
	own := checkpoint.Config{
		Dir: storeDir(cfg), Kind: checkpoint.Lent, Folder: cfg.Dir, Skip: cfg.StateDir, AllFilters: true, Env: cfg.Env,
		// The first release kept a plain folder's checkpoints there, and a resume may name them.
		Objects: []string{filepath.Join(cfg.StateDir, "checkpoints.git", "objects")},
	}
	if own.Repo, err = repo.UnlessIgnored(ctx); err != nil {
		return nil, err
	}
	return checkpoint.Create(ctx, own)
}

// publishCheckpoints copies them to an orchestrator's checkout in the background, so that no
// cycle waits for it. The returned function copies the last ones, and waits.
func (a *attempt) publishCheckpoints(store *checkpoint.Store) (finish func()) {
	if store == nil || store.Kind != checkpoint.Lent {
		return func() {}
	}
	ending := make(chan struct{})
	var publisher sync.WaitGroup
	publisher.Go(func() {
		for last := false; !last; {
			select {
			case <-a.checkpointed:
				select {
				case <-time.After(publishDelay):
				case <-ending:
					last = true
				}
			case <-ending:
				last = true
			}
			ctx, stop := a.urgency.limit(publishLimit)
			if err := store.Publish(ctx, a.spec.AttemptID); err != nil && last {
				a.do(func() { a.notice("%v", err) })
			}
			stop()
		}
	})
	return func() {
		close(ending)
		publisher.Wait()
	}
}

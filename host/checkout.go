package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git"
	"example.com/runhost/internal/harvest"
	"example.com/runhost/protocol"
)

// checkout is the repository as it was at launch, before an agent could edit its remotes.
type checkout struct {
	repo *git.Repo // sealed, once an agent has run; nil outside a repository
	// store knows the base and the origin, so that the launch need not ask git. Without one, they are read at launch.
	store        *checkpoint.Store
	base, origin string
	// mark is where the run's own part of HEAD's reflog begins. A plain Attempt has none, and harvests HEAD alone.
	mark *int
}

// openRepo returns nil for a folder that lies in no repository, and need not.
func (a *attempt) openRepo(ctx context.Context) (*git.Repo, error) {
	repo, err := git.OpenAssigned(ctx, a.cfg.Dir, a.cfg.Env)
	if errors.Is(err, git.ErrNotRepository) && a.spec.BaseCommit == "" {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("open the checkout: %w", err)
	}
	return repo, nil
}

// inspect fails now for what would otherwise void the harvest after all the spending. repo may be nil.
func (a *attempt) inspect(ctx context.Context, repo *git.Repo) (c checkout, err error) {
	// Only checkpoints need a recent git, and without any git there are none.
	if g, err := git.New(a.cfg.Dir, a.cfg.Env); err == nil && a.policy.isExtended {
		if err := g.CheckVersion(ctx); err != nil {
			return c, err
		}
	}
	if repo == nil {
		return c, nil
	}
	c.repo = repo
	if c.base, _ = a.namedBase(); c.base != "" {
		if found, err := repo.HasCommit(ctx, c.base); err != nil || !found {
			return c, cmp.Or(err, fmt.Errorf("the checkout lacks the base commit %s; fetch it, or name one that it has", c.base))
		}
	}
	if a.policy.isExtended {
		c.mark = new(int)
		if a.cfg.Repair == nil { // the reflog of a private repository is all the run's
			*c.mark, err = harvest.Mark(ctx, repo)
		}
	}
	return c, err
}

// namedBase returns the commit that the Start names as the base. It is empty for a run that began before the first commit.
func (a *attempt) namedBase() (base string, isNamed bool) {
	if resume := a.options.Resume; resume != nil && resume.Base != nil {
		return cmp.Or(a.spec.BaseCommit, resume.Base.Head), true
	}
	return a.spec.BaseCommit, a.spec.BaseCommit != ""
}

// remember reads what the harvest needs from a checkout that no store watches, and seals it.
func (a *attempt) remember(ctx context.Context, c *checkout) (err error) {
	if c.repo == nil {
		return nil
	}
	if _, isNamed := a.namedBase(); !isNamed {
		if c.base, err = c.repo.Head(ctx); err != nil {
			return err
		}
	}
	if a.spec.Repository == "" {
		if c.origin, err = c.repo.Git.Origin(ctx); err != nil {
			return err
		}
	}
	seal := filepath.Join(a.cfg.StateDir, "seal")
	c.repo = c.repo.Sealed(c.repo.Git, seal)
	return c.repo.PrepareSeal(seal)
}

// query says where the run's work began, and where its pull requests would be.
func (a *attempt) query(ctx context.Context, c checkout) (q harvest.Query, err error) {
	if c.store != nil {
		if _, isNamed := a.namedBase(); !isNamed {
			progress, err := c.store.Progress()
			if err != nil {
				return q, err
			}
			c.base = progress.Base.Head
		}
		if c.origin, err = c.store.Origin(ctx); err != nil {
			return q, err
		}
	}
	q = harvest.Query{
		Repository: a.spec.Repository, Revision: a.spec.Revision, Base: c.base, Disposable: a.cfg.Repair != nil,
		Env: a.cfg.Env, Launcher: a.launcher,
	}
	q.Launcher.Stdout = nil // gh is no agent
	if q.Repository == "" {
		q.Repository, q.Host, _ = harvest.Remote(c.origin, a.cfg.Env)
	}
	return q, nil
}

// harvest ends a successful Attempt with its commits and pull requests.
func (a *attempt) harvest(ctx context.Context, c checkout, status protocol.Status, answer string) ending {
	if c.repo == nil {
		return success(status, answer, nil)
	}
	query, err := a.query(ctx, c)
	if err != nil {
		return infraFailure(err)
	}
	if c.mark != nil {
		if query.Elsewhere, err = harvest.FindElsewhere(ctx, c.repo, *c.mark); err != nil && ctx.Err() == nil {
			a.do(func() { a.notice("commits on other branches were not looked for: %v", err) })
		}
	}
	commits, err := harvest.Commits(ctx, c.repo, query.Base, query.Elsewhere)
	if err != nil {
		return infraFailure(err)
	}
	var facts protocol.Facts
	for _, commit := range commits {
		facts = append(facts, commit)
	}
	if query.Repository != "" {
		pulls, err := harvest.PullRequests(ctx, c.repo, query)
		if err != nil && ctx.Err() == nil {
			a.do(func() { a.notice("pull requests were not looked up: %v", err) })
		}
		for _, pull := range pulls {
			facts = append(facts, pull)
		}
	}
	return success(status, answer, facts)
}

package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/runhost/host/harvest"
	"example.com/runhost/host/workspace"
	"example.com/runhost/protocol"
)

// checkout is the repository as it was at launch, before an agent could edit its remotes.
type checkout struct {
	repo  *workspace.Repo // nil outside a repository
	pulls harvest.Query
}

// inspect fails now for what would otherwise void the harvest after all the spending.
func (a *attempt) inspect(ctx context.Context) (checkout, error) {
	repo, err := workspace.Open(ctx, a.cfg.Dir, a.cfg.Env)
	if errors.Is(err, workspace.ErrNotRepository) && a.spec.BaseCommit == "" {
		return checkout{}, nil
	} else if err != nil {
		return checkout{}, fmt.Errorf("open the checkout: %w", err)
	}
	query := harvest.Query{
		Repository: a.spec.Repository, Revision: a.spec.Revision,
		Env: a.cfg.Env, Launcher: a.launcher,
	}
	query.Launcher.Stdout = nil // gh is no agent
	if query.Base, err = a.baseCommit(ctx, repo); err != nil {
		return checkout{}, err
	}
	if query.Repository == "" {
		origin, err := repo.Origin(ctx)
		if err != nil {
			return checkout{}, err
		}
		query.Repository, query.Host, _ = harvest.Remote(origin, a.cfg.Env)
	}
	return checkout{repo, query}, nil
}

func (a *attempt) baseCommit(ctx context.Context, repo *workspace.Repo) (string, error) {
	base := a.spec.BaseCommit
	if resume := a.options.Resume; resume != nil && resume.Base != nil {
		base = cmp.Or(base, resume.Base.Head)
	} else if base == "" {
		return repo.Head(ctx)
	}
	if base == "" {
		return "", nil // the run began before the first commit
	}
	found, err := repo.HasCommit(ctx, base)
	if err == nil && !found {
		err = fmt.Errorf("the checkout lacks the base commit %s; fetch it, or name one that it has", base)
	}
	return base, err
}

// harvest ends a successful Attempt with its commits and pull requests.
func (a *attempt) harvest(ctx context.Context, c checkout, status protocol.Status, answer string) ending {
	if c.repo == nil {
		return success(status, answer, nil)
	}
	commits, err := harvest.Commits(ctx, c.repo, c.pulls.Base)
	if err != nil {
		return infraFailure(err)
	}
	var facts protocol.Facts
	for _, commit := range commits {
		facts = append(facts, commit)
	}
	if c.pulls.Repository != "" {
		pulls, err := harvest.PullRequests(ctx, c.repo, c.pulls)
		if err != nil && ctx.Err() == nil {
			a.do(func() { a.notice("pull requests were not looked up: %v", err) })
		}
		for _, pull := range pulls {
			facts = append(facts, pull)
		}
	}
	return success(status, answer, facts)
}

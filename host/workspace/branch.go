package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
)

// BranchConfig describes a branch to make of a run's work.
type BranchConfig struct {
	Name string
	// Checkpoint is the state of the workspace that the branch ends in.
	Checkpoint Checkpoint
	// Message describes the last commit, which holds what the agent left uncommitted.
	Message string
	// Env is the environment from which git's is made.
	Env []string
}

// Branched describes a new branch.
type Branched struct {
	Commit string `json:"commit"`
	// Carried lists files that bring along changes which the user had not committed, because the agent changed them too.
	Carried []string `json:"carried,omitempty"`
	// Skipped lists changed files in submodules, which only a patch can carry.
	Skipped []string `json:"skipped,omitempty"`
}

// Branch makes a new branch in the user's repository, of the agent's commits
// and one more for its uncommitted work. The checkout and its index stay as
// they are. A snapshot's commits are made anew on SourceHead, without the baseline.
func (w Workspace) Branch(ctx context.Context, cfg BranchConfig) (Branched, error) {
	if !w.Repository {
		return Branched{}, fmt.Errorf("a branch needs a repository, but %s is %w: apply the patch instead", w.Source, ErrNotRepository)
	}
	if err := checkRevisions(cfg.Checkpoint.Tree); err != nil {
		return Branched{}, err
	}
	repo, err := Open(ctx, w.Source, cfg.Env)
	if err != nil {
		return Branched{}, err
	}
	ref, err := repo.newBranchRef(ctx, cfg.Name)
	if err != nil {
		return Branched{}, err
	}
	tracker, err := w.Track(ctx, cfg.Env)
	if err != nil {
		return Branched{}, err
	}
	s, err := tracker.newScratch()
	if err != nil {
		return Branched{}, err
	}
	defer s.close()
	target, err := repo.git.withIndex(filepath.Join(s.dir, "branch-index")).asUser(ctx)
	if err != nil {
		return Branched{}, err
	}
	r := &replay{w: w, from: s, target: target}
	if err := r.run(ctx, cfg); err != nil {
		return Branched{}, fmt.Errorf("make branch %s: %w", cfg.Name, err)
	}
	return r.result, target.run(ctx, "update-ref", "-m", "contractor: work of "+w.Name, ref, r.result.Commit, "")
}

func (r *Repo) newBranchRef(ctx context.Context, name string) (string, error) {
	ref := "refs/heads/" + name
	if name == "HEAD" || checkRevisions(name) != nil || r.git.run(ctx, "check-ref-format", ref) != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("%q is not a valid branch name", name))
	}
	current, err := r.Branch(ctx) // it has no ref before its first commit
	if err != nil {
		return "", err
	}
	taken, err := r.HasCommit(ctx, ref)
	if taken || name == current {
		return "", fmt.Errorf("the branch %s already exists: choose another name", name)
	}
	return ref, err
}

// asUser makes commits in the user's name, if git knows it.
func (g git) asUser(ctx context.Context) (git, error) {
	name, nameErr := g.lookup(ctx, "config", "user.name")
	email, emailErr := g.lookup(ctx, "config", "user.email")
	if name == "" || email == "" {
		return g, errors.Join(nameErr, emailErr)
	}
	return g.withEnv("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email), nil
}

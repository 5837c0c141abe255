package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"example.com/runhost/internal/files"
)

// CloneConfig names a revision of a repository, and where to put it.
type CloneConfig struct {
	// URL is what git clone takes. A local path must be absolute.
	URL string
	// Revision is a branch, a tag, a commit or a ref such as refs/pull/1/head. Empty means the default branch.
	Revision string
	// Dir must not exist yet.
	Dir string
	// Env is the environment from which git's is made.
	Env []string
}

// ErrUnknownRevision means that a repository could be cloned, but lacks the revision.
var ErrUnknownRevision = errors.New("the repository has no such revision")

// IsRevision reports whether [Clone] takes name as a revision: git must not read it as an option or a refspec.
func IsRevision(name string) bool {
	return strings.IndexAny(name, "-+^") != 0 && !strings.ContainsAny(name, ":* ") && !strings.ContainsFunc(name, unicode.IsControl)
}

// Clone checks out a revision in a new clone, without submodules. It never
// prompts: credentials come from a credential helper or an SSH key. If it fails, Dir is gone.
func Clone(ctx context.Context, cfg CloneConfig) (*Repo, error) {
	if cfg.URL == "" || strings.HasPrefix(cfg.URL, "-") || strings.ContainsFunc(cfg.URL, unicode.IsControl) {
		return nil, errors.New("the repository's URL is empty, starts with a dash or holds a control character")
	}
	if !IsRevision(cfg.Revision) {
		return nil, fmt.Errorf("%q is not a revision: name a branch, a tag or a commit", cfg.Revision)
	}
	dir, err := files.NewDir(cfg.Dir)
	if err != nil {
		return nil, err
	}
	repo, err := clone(ctx, dir, cfg)
	if err != nil {
		return nil, errors.Join(err, files.RemoveTree(dir))
	}
	return repo, nil
}

func clone(ctx context.Context, dir string, cfg CloneConfig) (*Repo, error) {
	g, err := New(dir, cfg.Env)
	if err != nil {
		return nil, err
	}
	args := []string{"clone", "--quiet", "--template=", "--origin=origin"}
	if cfg.Revision != "" {
		args = append(args, "--no-checkout")
	}
	if err := g.Unattended().Run(ctx, append(args, "--", cfg.URL, dir)...); err != nil {
		return nil, err
	}
	repo, err := Open(ctx, dir, cfg.Env)
	if err != nil || cfg.Revision == "" {
		return repo, err
	}
	return repo, repo.checkOut(ctx, cfg.Revision)
}

func (r *Repo) checkOut(ctx context.Context, revision string) error {
	g := r.Git.Unattended()
	branch := strings.TrimPrefix(revision, "refs/heads/")
	if isBranch, err := r.HasCommit(ctx, "refs/remotes/origin/"+branch); err != nil {
		return err
	} else if isBranch && branch != "HEAD" && !strings.ContainsAny(branch, "~^") {
		return g.Run(ctx, "checkout", "--quiet", "--force", "-B", branch, "refs/remotes/origin/"+branch, "--")
	}
	commit, err := r.Resolve(ctx, revision)
	if err != nil {
		return err
	}
	if commit == "" {
		err := g.Run(ctx, "fetch", "--quiet", "--", "origin", revision)
		if Complains(err, "couldn't find remote ref") || Complains(err, "not our ref") {
			return fmt.Errorf("%q: %w", revision, ErrUnknownRevision)
		}
		if err != nil {
			return err
		}
		commit = "FETCH_HEAD"
	}
	return g.Run(ctx, "checkout", "--quiet", "--force", "--detach", commit, "--")
}

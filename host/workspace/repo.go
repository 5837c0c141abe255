package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// ErrNotRepository means that a directory lies in no git checkout.
var ErrNotRepository = errors.New("not a git repository")

// Repo is a git checkout. It is safe for concurrent use.
type Repo struct {
	// Root is the top of the checkout.
	Root string
	// GitDir holds the checkout's HEAD and index.
	GitDir string
	// CommonDir holds objects and refs. It differs from GitDir in a linked worktree.
	CommonDir string

	objectFormat string
	git          git
}

// Open finds the checkout that contains dir. Git is looked up on the PATH of env.
func Open(ctx context.Context, dir string, env []string) (*Repo, error) {
	g, err := newGit(dir, env)
	if err != nil {
		return nil, err
	}
	if !belowDotGit(g.dir) {
		return nil, fmt.Errorf("%s: %w", dir, ErrNotRepository)
	}
	out, err := g.text(ctx, "rev-parse", "--show-object-format", "--path-format=absolute",
		"--show-toplevel", "--git-dir", "--git-common-dir")
	if complains(err, "not a git repository (or any") || complains(err, "must be run in a work tree") {
		return nil, fmt.Errorf("%s: %w", dir, ErrNotRepository)
	}
	if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return nil, fmt.Errorf("cannot open %q: git must be 2.38 or later, and the path must hold no line break", dir)
	}
	r := &Repo{
		objectFormat: lines[0],
		Root:         filepath.Clean(lines[1]),
		GitDir:       filepath.Clean(lines[2]),
		CommonDir:    filepath.Clean(lines[3]),
	}
	r.git = g.withEnv("GIT_DIR=" + r.GitDir).withWorkTree(r.Root)
	return r, nil
}

// belowDotGit reports whether dir or a folder above it has a .git. If none does, git need not be asked.
func belowDotGit(dir string) bool {
	parent := filepath.Dir(dir)
	return exists(filepath.Join(dir, ".git")) || parent != dir && belowDotGit(parent)
}

// openOwner returns the checkout that dir is part of, or nil for a plain
// folder. A folder that the repository around it ignores is a plain one.
func openOwner(ctx context.Context, dir string, env []string) (*Repo, error) {
	repo, err := Open(ctx, dir, env)
	if errors.Is(err, ErrNotRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if dir, err = realDir(dir); err != nil {
		return nil, err
	}
	below, ok := within(repo.Root, dir)
	if !ok || below == "." {
		return repo, nil
	}
	ignored, err := repo.git.lookup(ctx, "check-ignore", "--", "./"+below)
	if err != nil || ignored != "" {
		return nil, err
	}
	return repo, nil
}

// Head returns the id of the current commit, or "" before the first one.
func (r *Repo) Head(ctx context.Context) (string, error) {
	return r.git.lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
}

// Resolve returns the full id of the commit that revision names, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	if checkRevisions(revision) != nil {
		return "", nil
	}
	return r.git.lookup(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
}

// HasCommit reports whether revision names a commit that the repository holds.
func (r *Repo) HasCommit(ctx context.Context, revision string) (bool, error) {
	id, err := r.Resolve(ctx, revision)
	return id != "", err
}

// Branch returns the name of the current branch, or "" when HEAD is detached.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.git.lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/"), err
}

// Origin returns the URL of the origin remote, or "" if there is none. It may hold a password.
func (r *Repo) Origin(ctx context.Context) (string, error) {
	url, err := r.git.text(ctx, "remote", "get-url", "origin")
	if complains(err, "No such remote") {
		return "", nil
	}
	return url, err
}

// TrackedFiles returns the paths in the checkout's index, relative to Root, with slashes.
func (r *Repo) TrackedFiles(ctx context.Context) ([]string, error) {
	return r.git.list(ctx, "ls-files", "-z")
}

// CommitsAfter returns the ids of the commits of HEAD that base lacks, oldest
// first. An empty base stands for no commit at all.
func (r *Repo) CommitsAfter(ctx context.Context, base string) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--date-order", "--ignore-missing", "HEAD", "--"}
	if base != "" {
		if err := checkRevisions(base); err != nil {
			return nil, err
		}
		args = []string{"rev-list", "--reverse", "--date-order", base + "..HEAD", "--"}
	}
	out, err := r.git.text(ctx, args...)
	return strings.Fields(out), err
}

// Messages returns the message of each commit, in UTF-8, by its full id.
func (r *Repo) Messages(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var out strings.Builder
	err := r.git.stream(ctx, strings.NewReader(strings.Join(ids, "\n")+"\n"), &out,
		"log", "-z", "--stdin", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "--format=%H %B")
	if err != nil {
		return nil, err
	}
	messages := make(map[string]string, len(ids))
	for _, record := range splitRecords(out.String()) {
		id, message, _ := strings.Cut(record, " ")
		messages[id] = message
	}
	return messages, nil
}

package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// keepStrays makes branches hold the work that is in no patch, and on no branch of the agent's: in a worktree that
// it has added, as one of its sub-agents may, or on a detached HEAD that it has left. It notes them in at, and returns their names.
func (sc *scan) keepStrays(ctx context.Context, at position) (branches []string, err error) {
	if sc.Kind != Private || sc.Repo == nil {
		return nil, nil
	}
	if branches, err = sc.keepAbandoned(ctx, at); err != nil {
		return nil, err
	}
	for _, place := range sc.Repo.Worktrees() {
		if !files.IsDir(place.Root) {
			continue
		}
		branch, tip, err := sc.keepWorktree(ctx, place, at)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			sc.omit(place.Root, reasonWorktree)
		case tip != "":
			at.refs[git.Heads+branch], branches = tip, append(branches, branch)
		}
	}
	return branches, nil
}

func (sc *scan) keepAbandoned(ctx context.Context, at position) (branches []string, _ error) {
	for _, tip := range slices.Backward(at.moves.abandoned()) {
		known := append(at.refs.IDs(), at.head, sc.progress.Base.Head)
		stray, err := sc.reading().FeedLines(ctx, git.Range([]string{tip}, known), "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
		if err == nil && len(stray) > 0 {
			branch := fmt.Sprintf("detached-%.7s", tip)
			at.refs[git.Heads+branch], branches = tip, append(branches, branch)
			err = sc.fetch(ctx, stray, known)
		}
		if err != nil {
			return nil, err
		}
	}
	return branches, nil
}

// keepWorktree returns a commit of all that is in a worktree, or "" if that is nothing new.
func (sc *scan) keepWorktree(ctx context.Context, place git.Place, at position) (branch, tip string, err error) {
	// With the store as its seal, git follows the settings that the run began with.
	repo := place.Sealed(sc.git, sc.dir)
	head, err := repo.Head(ctx)
	if err != nil {
		return "", "", err
	}
	start, _ := sc.StartRefs() // locate has read them
	branch, err = repo.Branch(ctx)
	if start.Refs[git.Heads+branch] != "" {
		branch = "" // the user has one of that name, which is never moved
	}
	known := append(at.refs.IDs(), at.head, sc.progress.Base.Head)
	if err := cmp.Or(err, sc.fetch(ctx, []string{head}, known)); err != nil {
		return "", "", err
	}
	tip, err = sc.commitAll(ctx, repo, head)
	if err := cmp.Or(err, sc.noteIgnoredIn(ctx, repo)); err != nil {
		return "", "", err
	}
	if merged, err := sc.raw.IsAncestor(ctx, tip, cmp.Or(at.head, tip)); err != nil || merged || slices.Contains(start.Refs.IDs(), tip) {
		return "", "", err
	}
	return cmp.Or(branch, "worktree-"+filepath.Base(place.GitDir)), tip, nil
}

// noteIgnoredIn names the work in another worktree that git ignores, and so is on no branch.
func (sc *scan) noteIgnoredIn(ctx context.Context, repo *git.Repo) error {
	ignored, listErr := repo.Git.List(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--no-empty-directory")
	top, err := filepath.Rel(sc.Root, repo.Root)
	for _, name := range ignored {
		there := path.Join(filepath.ToSlash(top), name)
		if !inStateDir(name) && !sc.foreign.has(path.Clean(name)) && !sc.isDerivedDir(there) && !sc.isDerivedFile(there) {
			sc.omit(there, reasonIgnoredAside)
		}
	}
	return cmp.Or(listErr, err)
}

// commitAll returns head, or a commit on top of it with what is uncommitted. The same files always give the same commit.
func (sc *scan) commitAll(ctx context.Context, repo *git.Repo, head string) (string, error) {
	index := sc.index() + ".worktree"
	defer os.Remove(index)
	if err := cmp.Or(files.Remove(index+".lock"), files.Remove(index), files.Copy(filepath.Join(repo.GitDir, "index"), index)); err != nil {
		return "", err
	}
	g := repo.Git.WithIndex(index).WithObjects(sc.objects())
	if err := g.Run(ctx, "add", "--all"); err != nil {
		return "", err
	}
	tree, err := g.WriteTree(ctx)
	if err != nil {
		return "", err
	}
	described, err := sc.raw.Text(ctx, "log", "-1", "--format=%T %cI", head, "--")
	committed, date, _ := strings.Cut(described, " ")
	if err != nil || tree == committed {
		return head, err
	}
	return sc.raw.WithEnv("GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date).
		Commit(ctx, tree, "Add what was left uncommitted in a worktree", false, head)
}

package checkpoint

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/host/files"
	"example.com/runhost/host/git"
)

// keepWorktrees makes a branch hold the work in each worktree that the agent has added, as one
// of its sub-agents may. That work is in no patch. It notes the branches in at, and returns their names.
func (sc *scan) keepWorktrees(ctx context.Context, at position) (branches []string, err error) {
	if sc.Kind != Private || sc.Repo == nil {
		return nil, nil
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

// keepWorktree returns a commit of all that is in a worktree, or "" if that is nothing new.
func (sc *scan) keepWorktree(ctx context.Context, place git.Place, at position) (branch, tip string, err error) {
	// With the store as its seal, git follows the settings that the run began with.
	repo := place.Sealed(sc.git, sc.dir)
	head, err := repo.Head(ctx)
	if err != nil {
		return "", "", err
	}
	start, _ := sc.StartRefs() // locate has read them
	if branch, err = repo.Branch(ctx); start.Refs[git.Heads+branch] != "" {
		branch = "" // the user has one of that name, which is never moved
	}
	known := append(at.refs.IDs(), at.head, sc.progress.Base.Head)
	if err := cmp.Or(err, sc.fetch(ctx, []string{head}, known)); err != nil {
		return "", "", err
	}
	if tip, err = sc.commitAll(ctx, repo, head); err != nil {
		return "", "", err
	}
	if merged, err := sc.raw.IsAncestor(ctx, tip, cmp.Or(at.head, tip)); err != nil || merged || slices.Contains(start.Refs.IDs(), tip) {
		return "", "", err
	}
	return cmp.Or(branch, "worktree-"+filepath.Base(place.GitDir)), tip, nil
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

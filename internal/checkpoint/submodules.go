package checkpoint

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// nested returns the repository in a folder below the top, sealed.
func (s *Store) nested(name string) *git.Repo {
	place := git.Place{Root: s.onDisk(name), GitDir: git.LinkedGitDir(s.onDisk(name))}
	if place.GitDir == "" {
		place.GitDir = filepath.Join(place.Root, ".git")
	}
	place.CommonDir = place.GitDir
	return place.Sealed(s.git, s.path(sealDir))
}

// privateSubmodules returns the folders of the submodules whose repositories will be deleted with the workspace.
func (sc *scan) privateSubmodules() (names []string) {
	for _, e := range sc.tracked {
		if sc.Kind == Private && e.Mode == git.GitlinkMode && files.Exists(sc.onDisk(e.Path+"/.git")) {
			names = append(names, e.Path)
		}
	}
	return names
}

// noteSubmoduleCommits names each submodule in which the agent has made commits that no remote has.
func (sc *scan) noteSubmoduleCommits(ctx context.Context) {
	for _, name := range sc.privateSubmodules() {
		repo := sc.nested(name)
		own, err := repo.Git.FeedLines(ctx, movesIn(repo.GitDir, 0).made(), "rev-list", "--max-count=1", "--ignore-missing", "--stdin", "--not", "--remotes")
		if len(own) > 0 || err != nil {
			sc.omit(name, reasonSubmoduleCommits)
		}
	}
}

// filesBehind turns the edit of a submodule's commit into those of its files, which is how a checkpoint holds it.
func (sc *scan) filesBehind(ctx context.Context, link git.Edit) (git.Edits, error) {
	if slices.Contains(sc.Submodules, link.Path) {
		return nil, nil
	}
	if !files.Exists(sc.onDisk(link.Path + "/.git")) { // git has removed it on the way to a commit without it
		all, err := sc.raw.Edits(ctx, sc.progress.Base.Head, sc.progress.Base.Tree)
		return slices.DeleteFunc(all, func(e git.Edit) bool { return !strings.HasPrefix(e.Path, link.Path+"/") }), err
	}
	none, err := sc.emptyTree(ctx)
	if err != nil {
		return nil, err
	}
	commitOf := func(o git.Object) string {
		if o.Mode == git.GitlinkMode {
			return o.ID
		}
		return none
	}
	theirs := sc.raw.WithAlternates(sc.nested(link.Path).ObjectDir())
	edits, err := theirs.Edits(ctx, commitOf(link.Old), commitOf(link.New))
	if err != nil {
		return nil, ctx.Err() // it lacks one of the commits, so git has not checked that out
	}
	edits = slices.DeleteFunc(edits, isGitlink)
	var ids []string
	for i, e := range edits {
		edits[i].Path, ids = path.Join(link.Path, e.Path), append(ids, e.Old.ID, e.New.ID)
	}
	return edits, sc.fetchBlobs(ctx, theirs, ids)
}

func isGitlink(e git.Edit) bool {
	return e.Old.Mode == git.GitlinkMode || e.New.Mode == git.GitlinkMode
}

package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// checkLink looks at a symbolic link that the workspace has, or is about to get. It notes one that
// dangles there, or through which an agent could write outside it.
func (b *builder) checkLink(name string) {
	b.links = append(b.links, name)
	target, err := os.Readlink(filepath.Join(b.w.Source, name))
	if _, turned := b.w.turn(name, target); err != nil || turned || !b.w.leadsOut(name, target) {
		return
	}
	if !slices.Contains(b.w.LeftOut, Omission{Path: name, Reason: reasonLink}) {
		b.w.leaveOut(reasonLink, name)
	}
}

func (w Workspace) leadsOut(name, target string) bool {
	leadsTo := path.Join(path.Dir(name), filepath.ToSlash(target))
	return filepath.IsAbs(target) || !filepath.IsLocal(leadsTo) && !files.Below(leadsTo, w.Included)
}

// turn returns the target that leads to the workspace's copy, if a link leaves the workspace for the user's folder.
func (w Workspace) turn(name, target string) (string, bool) {
	if !w.leadsOut(name, target) {
		return "", false
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(w.Source, path.Dir(name), target)
	}
	top, inside := w.sourceIn(target)
	below, _ := files.Within(top, target)
	turned, err := filepath.Rel(path.Dir(name), below)
	return turned, inside && err == nil
}

// sourceIn returns the start of an absolute path that names the user's folder, by whatever links. The rest need not exist.
func (w Workspace) sourceIn(path string) (top string, found bool) {
	source, err := os.Stat(w.Source)
	for top = filepath.Clean(path); err == nil && filepath.IsAbs(top) && top != filepath.Dir(top); top = filepath.Dir(top) {
		if info, err := os.Stat(top); err == nil && os.SameFile(source, info) {
			return top, true
		}
	}
	return "", false
}

// linksToTurn returns the links of the filled workspace that lead to the user's folder.
func (b *builder) linksToTurn() map[string]checkpoint.Link {
	links := map[string]checkpoint.Link{}
	for _, name := range b.links {
		target, _ := os.Readlink(filepath.Join(b.w.Root, name)) // one that was left out has none
		if turned, ok := b.w.turn(name, target); ok {
			links[name] = checkpoint.Link{Own: target, OnDisk: turned}
		}
	}
	return links
}

// turnLinks turns the store's links to the workspace's copy. It marks them in the index, so that
// the agent's git neither commits them nor turns them back.
func (b *builder) turnLinks(ctx context.Context, store *checkpoint.Store) error {
	if len(store.Links) == 0 {
		return nil
	}
	for _, p := range b.repositories {
		entries, err := p.Git.Entries(ctx)
		if err != nil {
			return err
		}
		var names []string
		for _, e := range entries {
			if _, ok := store.Links[path.Join(p.name, e.Path)]; ok && e.Mode == git.SymlinkMode {
				names = append(names, e.Path)
			}
		}
		if _, err := p.Git.Feed(ctx, names, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	return store.TurnLinks()
}

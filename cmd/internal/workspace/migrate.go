package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// In the first release, a worktree was linked to the user's repository, which also held the checkpoints,
// as it did without isolation. A snapshot held its own, and converted no file. A plain folder's were in
// the run directory. What a migration cannot undo, it notes in [Workspace.RawCommits] and [Workspace.Brought].
const (
	oldStoreDir       = "checkpoints.git"
	oldSnapshotBranch = git.Heads + "contractor"
)

// Migrate gives a workspace of the first release a store at dir and a private repository, and takes
// its traces out of the user's. No agent may be at work. If it is cut short, it can be repeated.
func (w Workspace) Migrate(ctx context.Context, dir string, env []string) (Workspace, error) {
	// A journal can be edited, and this moves and deletes what it names.
	if place := filepath.Join(files.StateDir, "workspaces", w.Name); w.Isolation != None && !strings.HasSuffix(w.Root, string(filepath.Separator)+place) {
		return w, fmt.Errorf("%s is not the workspace of run %s", w.Root, w.Name)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return w, err
	}
	m := migration{Workspace: w, oldGitDir: w.GitDir, env: env}
	var err error
	if m.Store, err = files.RealDir(dir); err != nil {
		return w, err
	}
	m.RawCommits = w.Isolation == Snapshot
	if w.Isolation != None {
		m.GitDir = filepath.Join(w.Root, ".git")
	}
	if err := m.run(ctx); err != nil {
		return w, fmt.Errorf("move the checkpoints of run %s to %s: %w", w.Name, dir, err)
	}
	return m.Workspace, nil
}

type migration struct {
	Workspace
	oldGitDir string
	env       []string
	user      *git.Repo // nil for a plain folder, or if the repository is gone
}

func (m *migration) run(ctx context.Context) (err error) {
	if m.Repository {
		if m.user, err = git.Open(ctx, m.Source, m.env); err != nil && !errors.Is(err, git.ErrNotRepository) {
			return err
		}
	}
	if m.Isolation == None || !files.Exists(m.Root) || m.isMarked(m.oldGitDir) {
		if err := m.markOwner(); err != nil {
			return err
		}
	}
	if m.Isolation == Worktree && m.user != nil {
		if err := m.findBranches(ctx); err != nil {
			return err
		}
	}
	if _, err = m.Checkpoints(m.env); errors.Is(err, checkpoint.ErrNoStore) {
		err = m.createStore(ctx)
	}
	if err != nil {
		return err
	}
	if m.Isolation == Snapshot && m.isMarked(m.GitDir) {
		if err := m.detachSnapshot(ctx); err != nil {
			return err
		}
	}
	if m.user != nil {
		if err := unregister(ctx, m.Source, m.Root, m.Name, m.env); err != nil {
			return err
		}
	}
	return files.RemoveTree(filepath.Join(m.StateDir, oldStoreDir))
}

// createStore makes none if the checkpoints were lost before, with the repository that held them.
func (m *migration) createStore(ctx context.Context) error {
	g, err := git.New(m.Store, m.env)
	if err != nil {
		return err
	}
	holder := filepath.Join(m.StateDir, oldStoreDir)
	if m.Isolation == Snapshot {
		holder = m.oldGitDir
	} else if m.user != nil {
		holder = m.user.CommonDir
	}
	old := g.WithGitDir(holder)
	if held, _ := old.Held(ctx, []string{m.Base.Commit}); len(held) == 0 {
		return ctx.Err()
	}
	kept, err := old.ListRefs(ctx, git.RunRefs(m.Name))
	if err != nil {
		return err
	}
	earlier := &checkpoint.Earlier{Base: m.Base, Keep: kept.Refs}
	entries, _ := os.ReadDir(m.Root) // it may be gone
	gone := m.Isolation == Worktree && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".git" })
	repo := m.user
	switch m.Isolation {
	case Worktree:
		repo, earlier.Start, err = m.unlinkWorktree(ctx)
	case Snapshot:
		repo, err = git.Open(ctx, m.Root, m.env)
		earlier.Start = git.Listing{Refs: git.Refs{oldSnapshotBranch: m.Base.Head}, Current: oldSnapshotBranch}
	}
	if err != nil {
		return err
	}
	cfg := m.storeConfig(repo, m.env)
	cfg.Earlier, cfg.AllFilters, cfg.Objects = earlier, true, []string{filepath.Join(holder, "objects")}
	if _, err := checkpoint.Create(ctx, cfg); err != nil {
		return err
	}
	if gone { // the store has read the new repository, and a resume makes it again, with the files
		return files.RemoveTree(m.Root)
	}
	return m.markOwner()
}

// unlinkWorktree gives a linked worktree a repository of its own, with the HEAD, the index and the
// unfinished command that it has.
func (m *migration) unlinkWorktree(ctx context.Context) (*git.Repo, git.Listing, error) {
	from, head, branch := m.user, m.Base.Head, ""
	registered := m.isMarked(m.oldGitDir)
	if registered {
		place := m.user.Place
		place.GitDir = m.oldGitDir
		from = place.Open(m.user.Git)
		var headErr, branchErr error
		head, headErr = from.Head(ctx)
		branch, branchErr = from.Git.Lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
		if err := cmp.Or(headErr, branchErr); err != nil {
			return nil, git.Listing{}, err
		}
	}
	p, err := m.replaceRepository(ctx, from, m.env)
	if err != nil {
		return nil, git.Listing{}, err
	}
	p.refs.Current = branch
	if err := errors.Join(p.setRefs(head), p.installGuard(ctx, m.SourceHead, "", p.refs.Refs.IDs())); err != nil {
		return nil, git.Listing{}, err
	}
	p.refs.Current = ""
	if !registered {
		isSparse := p.settings.Bool("core.sparsecheckout") // then no absent file is known to be deleted
		return p.Open(p.git), p.refs, p.reindex(ctx, head, func(string) bool { return isSparse })
	}
	entries, err := os.ReadDir(m.oldGitDir)
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains([]string{"HEAD", "gitdir", "commondir", "config.worktree", "locked", "reftable"}, name) {
			err = errors.Join(err, files.Mirror(filepath.Join(m.oldGitDir, name), filepath.Join(p.GitDir, name), files.Duplicate))
		}
	}
	return p.Open(p.git), p.refs, cmp.Or(err, m.relinkSubmodules(ctx, p), m.copyStash(ctx, p))
}

// detachSnapshot makes a snapshot borrow from the store, which has all of its objects, and guards its pushes.
func (m *migration) detachSnapshot(ctx context.Context) error {
	if _, err := m.Checkpoints(m.env); err != nil {
		return nil
	}
	// Its files are hard links of the store's now, and a write would pass through them.
	objects := filepath.Join(m.GitDir, "objects")
	if err := errors.Join(files.RemoveTree(objects), git.Borrow(objects, checkpoint.BorrowedObjects(m.Store))); err != nil {
		return err
	}
	repo, err := git.Open(ctx, m.Root, m.env)
	if err != nil {
		return err
	}
	p := &private{Repo: repo, builder: &builder{w: &m.Workspace}, name: "."}
	if p.settings, err = repo.Git.Settings(ctx); err != nil {
		return err
	}
	if err := errors.Join(deleteRefs(ctx, repo, m.Name), p.installGuard(ctx, m.SourceHead, m.Base.Head, nil)); err != nil {
		return err
	}
	return errors.Join(appendTo(filepath.Join(repo.GitDir, "config"), p.guardPushes(nil).String()), os.Remove(filepath.Join(repo.GitDir, ownerFile)))
}

// unregister takes a run's refs, and the registration of its worktree at root, out of the repository around dir.
func unregister(ctx context.Context, dir, root, name string, env []string) error {
	repo, err := git.OpenOwner(ctx, dir, env)
	if err != nil || repo == nil {
		return err
	}
	if parent, err := files.RealDir(filepath.Dir(root)); err == nil {
		root = filepath.Join(parent, filepath.Base(root))
	}
	for _, linked := range repo.Worktrees() {
		// A git that was killed may not have noted the folder, and prunes no registration that it left locked.
		if root != repo.Root && (linked.Root == root || linked.Root == "" && filepath.Base(linked.GitDir) == filepath.Base(root)) {
			if err := files.RemoveTree(linked.GitDir); err != nil {
				return err
			}
			_ = os.Remove(filepath.Dir(linked.GitDir)) // as git does, if that was the last
		}
	}
	return deleteRefs(ctx, repo, name)
}

// deleteRefs deletes the private refs of a run that is over. Any lock among them is what a crash left behind.
func deleteRefs(ctx context.Context, repo *git.Repo, name string) error {
	prefix := git.RunRefs(name)
	_ = filepath.WalkDir(filepath.Join(repo.CommonDir, prefix), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path) // if one stays, git names it
		}
		return nil
	})
	commands, err := repo.Git.Text(ctx, "for-each-ref", "--format=delete %(refname)", prefix)
	if err != nil || commands == "" {
		return err
	}
	// Every deletion locks packed-refs, so runs that are migrated together queue up.
	_, err = repo.Git.WithConfig("core.packedRefsTimeout=10000").Ask(ctx, commands+"\n", "update-ref", "--no-deref", "--stdin")
	return err
}

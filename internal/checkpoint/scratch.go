package checkpoint

import (
	"context"
	"os"
	"path/filepath"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// Scratch is a temporary index and object directory on top of a store's.
type Scratch struct {
	// Git converts nothing. It reads the store's objects, and writes to Objects.
	Git     git.Git
	Objects string

	store  *Store
	dir    string
	native git.Git
}

// Scratch makes one in parent, a folder with room. What is made there never reaches the store.
func (s *Store) Scratch(parent string) (*Scratch, error) { return s.newScratch(parent, "") }

// newScratch writes new objects to the given directory, or without one to its own.
func (s *Store) newScratch(parent, objects string) (*Scratch, error) {
	dir, err := os.MkdirTemp(parent, ".scratch-")
	if err != nil {
		return nil, err
	}
	if objects == "" {
		objects = filepath.Join(dir, "objects")
		if err := git.Borrow(objects, s.objects()); err != nil {
			_ = os.RemoveAll(dir)
			return nil, err
		}
	}
	// A filter may be a script of the project's, so it runs there if it can.
	workTree, index := s.Root, filepath.Join(dir, "index")
	if !files.IsDir(workTree) {
		workTree = dir
	}
	return &Scratch{
		Git: s.raw.WithIndex(index).WithObjects(objects).WithWorkTree(dir), Objects: objects,
		store: s, dir: dir, native: s.native.WithIndex(index).WithWorkTree(workTree),
	}, nil
}

// Close removes the scratch.
func (s *Scratch) Close() { _ = files.RemoveTree(s.dir) }

// NewDir returns an empty folder that goes with the scratch.
func (s *Scratch) NewDir() (string, error) { return os.MkdirTemp(s.dir, "files-") }

// edit returns a tree with some entries set.
func (s *Scratch) edit(ctx context.Context, tree string, entries git.Entries) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	if err := s.Git.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := s.Git.SetEntries(ctx, entries); err != nil {
		return "", err
	}
	return s.Git.WriteTree(ctx)
}

// Export writes files of a checkpoint's tree to a new folder, with the content that they had on disk.
func (s *Scratch) Export(ctx context.Context, tree string, names []string) (dir string, err error) {
	if dir, err = s.NewDir(); err != nil || len(names) == 0 {
		return dir, err
	}
	if err := s.Git.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	plain, filtered, err := s.store.splitFiltered(ctx, s.native, names)
	if err != nil {
		return "", err
	}
	if err := s.Git.Export(ctx, plain, dir); err != nil {
		return "", err
	}
	return dir, s.native.Export(ctx, filtered, dir)
}

// unfiltered returns tree with the real content of those of the named files that the store holds in their filtered form.
func (s *Scratch) unfiltered(ctx context.Context, tree string, names []string) (string, error) {
	if len(s.store.Filters) == 0 {
		return tree, nil
	}
	if err := s.Git.Run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	_, filtered, err := s.store.splitFiltered(ctx, s.native, names)
	if err != nil || len(filtered) == 0 {
		return tree, err
	}
	return s.checkOut(ctx, filtered)
}

// storeForms returns what the store would hold for files of a commit, had git checked them out.
func (s *Scratch) storeForms(ctx context.Context, commit string, names []string) (map[string]git.Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	if err := s.Git.Run(ctx, "read-tree", commit); err != nil {
		return nil, err
	}
	plain, _, err := s.store.splitFiltered(ctx, s.native, names)
	if err != nil {
		return nil, err
	}
	tree, err := s.checkOut(ctx, plain)
	if err != nil {
		return nil, err
	}
	converted, err := s.Git.Edits(ctx, commit, tree)
	forms := make(map[string]git.Object, len(converted))
	for _, e := range converted {
		forms[e.Path] = e.New
	}
	return forms, err
}

// checkOut replaces entries of the index by what git writes to disk for them, and returns its tree.
func (s *Scratch) checkOut(ctx context.Context, names []string) (string, error) {
	dir, err := s.NewDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := s.native.Export(ctx, names, dir); err != nil {
		return "", err
	}
	if err := s.Git.WithWorkTree(dir).AddFiles(ctx, names); err != nil {
		return "", err
	}
	return s.Git.WriteTree(ctx)
}

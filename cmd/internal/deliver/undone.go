package deliver

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// Without adds a tree to the store that is like tree, but has the named files as base has them.
// parent is a folder with room.
func Without(ctx context.Context, store *checkpoint.Store, base, tree string, names []string, parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, ".scratch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	g := store.Git().WithIndex(filepath.Join(dir, "index"))
	edits, err := g.Edits(ctx, tree, base)
	named := files.Set(names)
	edits = slices.DeleteFunc(edits, func(e git.Edit) bool {
		if checkpoint.IsIgnoredWork(e.Path) {
			_, e.Path, _ = strings.Cut(e.Path, "/")
		}
		return !named[e.Path]
	})
	if err := cmp.Or(err, g.Run(ctx, "read-tree", tree), g.SetEntries(ctx, edits.Entries())); err != nil {
		return "", err
	}
	return g.WriteTree(ctx)
}

package checkpoint

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// copyIndex starts the store's index as a copy of the checkout's, whose timestamps save reading every file.
func (c *creation) copyIndex() error {
	if c.Repo == nil {
		return nil
	}
	if err := files.Copy(filepath.Join(c.Repo.GitDir, "index"), c.index()); !files.IsAbsent(err) {
		return err
	}
	return nil
}

// seed corrects what the copied index cannot vouch for. Setting an entry anew makes the first scan read its file.
func (c *creation) seed(ctx context.Context) error {
	if !files.Exists(c.index()) {
		return nil
	}
	theirs := c.cfg.Repo.Git.WithIndex(c.index()).WithConfig("core.sparseCheckout=false")
	var all, converted git.Entries
	var group errgroup.Group
	group.Go(func() (err error) {
		all, err = c.listOnce(ctx, theirs, c.index()) // which spares the first scan its own listing
		return err
	})
	group.Go(func() (err error) {
		converted, err = c.converted(ctx, theirs)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	corrections, err := c.corrections(ctx, all, "")
	if err != nil {
		return err
	}
	return c.beforeAgent(func() error {
		if shared, _ := fs.Glob(os.DirFS(c.Repo.GitDir), "sharedindex.*"); len(shared) > 0 {
			if err := theirs.Run(ctx, "update-index", "--no-split-index"); err != nil {
				return err
			}
		}
		return theirs.SetEntries(ctx, append(converted, corrections...))
	})
}

// converted returns the entries whose blob is not what the store would make of the file.
func (c *creation) converted(ctx context.Context, theirs git.Git) (git.Entries, error) {
	candidates, err := theirs.ConvertibleEntries(ctx, c.settings)
	if err != nil {
		return nil, err
	}
	candidates = slices.DeleteFunc(candidates, func(e git.Entry) bool { return e.Tag != 'H' || !e.IsBlob() })
	c.Converts = len(candidates) > 0
	names, ids := make([]string, len(candidates)), make([]string, len(candidates))
	for i, e := range candidates {
		names[i], ids[i] = e.Path, e.ID
	}
	sizes, err := c.repo.Git.Sizes(ctx, ids) // the store may not have them yet
	if err != nil {
		return nil, err
	}
	configured := c.settings.Subsections("filter", "clean", "process")
	drivers, err := driversOf(ctx, theirs, configured, names)
	if err != nil {
		return nil, err
	}
	var converted git.Entries
	for i, e := range candidates {
		// A filter may keep a file's size, but any other conversion that changes the file changes that too.
		info, err := os.Lstat(c.onDisk(e.Path))
		if driver := drivers[e.Path]; !slices.Contains(c.Filters, driver) && (driver != "" || err != nil || info.Size() != sizes[i]) {
			converted = append(converted, e)
		}
	}
	return converted, nil
}

// corrections drop what no checkpoint holds, clear every mark, and put the files of submodules in
// the place of those. prefix is that of a submodule whose entries these are, or "" for the checkout's own.
func (c *creation) corrections(ctx context.Context, all git.Entries, prefix string) (git.Entries, error) {
	var corrections git.Entries
	for _, e := range all {
		if prefix != "" {
			e.Path = path.Join(prefix, e.Path)
		}
		excluded := c.foreign.excludes(e.Path)
		if excluded || e.Mode == git.GitlinkMode || e.Tag == 'M' {
			corrections = append(corrections, git.Entry{Object: e.Absent(), Path: e.Path})
		}
		switch {
		case excluded:
		case e.Mode == git.GitlinkMode:
			inner, err := c.submodule(ctx, e.Path)
			if err != nil {
				return nil, err
			}
			corrections = append(corrections, inner...)
		case e.Tag != 'H' || prefix != "":
			corrections = append(corrections, e)
		}
	}
	return corrections, nil
}

// submodule returns the entries of what a submodule tracks, which count even where the rules around it ignore them.
func (c *creation) submodule(ctx context.Context, name string) (git.Entries, error) {
	if inside, _ := os.ReadDir(c.onDisk(name)); len(inside) == 0 {
		c.Submodules = append(c.Submodules, name)
		return nil, nil
	}
	entries, err := c.nested(name).Git.Entries(ctx)
	if err != nil {
		return nil, ctx.Err() // with a broken .git, it is an ordinary folder
	}
	return c.corrections(ctx, entries, name)
}

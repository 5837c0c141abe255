package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// scan brings the private index up to date with the folder, and returns its tree.
func (t *Tracker) scan(ctx context.Context) (string, error) {
	if err := t.readFiles(ctx); err != nil {
		return "", err
	}
	return t.indexTree(ctx)
}

// readFiles is the part of a scan that looks at the folder.
func (t *Tracker) readFiles(ctx context.Context) error {
	first := !t.hasBase()
	if first {
		if err := t.seed(ctx); err != nil {
			return err
		}
	}
	touched, err := t.update(ctx)
	if complains(err, "index file") { // torn by a power cut; it is only a cache
		if err = t.seed(ctx); err == nil {
			touched, err = t.update(ctx)
		}
	}
	if err == nil && !first && slices.ContainsFunc(touched, isIgnoreFile) {
		err = t.dropIgnored(ctx)
	}
	return err
}

// indexTree returns the tree of the private index, and notes the first one as the base.
func (t *Tracker) indexTree(ctx context.Context) (string, error) {
	tree, err := t.raw.writeTree(ctx)
	if err == nil && !t.hasBase() {
		err = os.WriteFile(t.baseFile(), []byte(tree), 0o666)
	}
	return tree, err
}

// hasBase reports whether a scan has ended, and so whether the index is complete.
func (t *Tracker) hasBase() bool {
	info, err := os.Stat(t.baseFile())
	return err == nil && info.Size() > 0
}

// seed starts the private index as a copy of the checkout's, whose timestamps
// save reading every file, and then corrects what the copy cannot vouch for.
func (t *Tracker) seed(ctx context.Context) error {
	if err := removeIfPresent(t.index()); err != nil || t.repo == nil {
		return err
	}
	source := filepath.Join(t.repo.GitDir, "index")
	info, err := os.Stat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := copyFile(source, t.index(), info); err != nil {
		return err
	}
	if shared, _ := fs.Glob(os.DirFS(t.repo.GitDir), "sharedindex.*"); len(shared) > 0 {
		if err := t.native.run(ctx, "update-index", "--no-split-index"); err != nil {
			return err
		}
	}
	corrections, err := t.corrections(ctx)
	if err != nil {
		return err
	}
	return t.native.setEntries(ctx, corrections)
}

// corrections drop what no checkpoint holds. They also set anew, which makes
// git read the file, each entry whose blob may differ from the bytes on disk.
func (t *Tracker) corrections(ctx context.Context) ([]string, error) {
	all, convertible, err := t.native.convertibleEntries(ctx, t.convert)
	if err != nil {
		return nil, err
	}
	var corrections []string
	for _, e := range convertible {
		if e.tag == "H" {
			corrections = append(corrections, e.entry(e.path))
		}
	}
	for _, e := range all {
		switch {
		case e.mode == gitlinkMode || t.excluded.covers(e.path):
			corrections = append(corrections, object{"0", e.id}.entry(e.path))
		case e.tag == "H", strings.EqualFold(e.tag, "S") && !exists(filepath.Join(t.root, e.path)):
			// An ordinary file, or one outside a sparse checkout.
		default:
			corrections = append(corrections, object{"0", e.id}.entry(e.path), e.entry(e.path))
		}
	}
	return corrections, nil
}

// update stores what has changed since the last scan, and returns those paths.
func (t *Tracker) update(ctx context.Context) ([]string, error) {
	var stale edits
	var untracked, forced []string
	var group errgroup.Group
	group.Go(func() (err error) {
		if exists(t.index()) {
			stale, err = t.raw.rawDiff(ctx, "diff-files", "-z", "--no-renames", "--ignore-submodules=none")
		}
		return err
	})
	group.Go(func() (err error) {
		untracked, err = t.untracked(ctx)
		return err
	})
	group.Go(func() (err error) {
		forced, err = t.trackedButIgnored(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var removed []string
	var relist bool
	found := slices.Concat(untracked, forced)
	for _, e := range stale {
		if e.new.present() && e.new.mode != gitlinkMode {
			found = append(found, e.path)
		} else {
			removed = append(removed, e.path)
		}
		// Git lists no repository that has taken a file's place.
		relist = relist || exists(filepath.Join(t.root, e.path, ".git"))
	}
	if err := t.raw.removeEntries(ctx, removed); err != nil {
		return nil, err
	}
	if relist {
		again, err := t.untracked(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, again...)
	}
	found, err := t.expandNested(ctx, found)
	if err != nil {
		return nil, err
	}
	return append(removed, found...), t.store(ctx, found)
}

// untracked lists new files. A nested repository appears as its name and a slash.
func (t *Tracker) untracked(ctx context.Context) ([]string, error) {
	return t.native.list(ctx, append([]string{"ls-files", "-z", "--others"}, t.excluded.flags()...)...)
}

// trackedButIgnored lists the files that were added with git add -f and are not in the private index yet.
func (t *Tracker) trackedButIgnored(ctx context.Context) ([]string, error) {
	if t.repo == nil || !t.hasBase() { // the first index is a copy of the checkout's
		return nil, nil
	}
	forced, err := t.repo.git.ignoredEntries(ctx)
	if err != nil || len(forced) == 0 {
		return nil, err
	}
	known, err := t.native.ignoredEntries(ctx)
	return without(forced, known), err
}

func (g git) ignoredEntries(ctx context.Context) ([]string, error) {
	return g.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
}

// expandNested replaces nested repositories by their files. Git walks into such
// a folder once the index has an entry below it, so each gets one for a moment.
func (t *Tracker) expandNested(ctx context.Context, found []string) ([]string, error) {
	const placeholder = ".contractor-placeholder"
	isNested := func(name string) bool { return strings.HasSuffix(name, "/") }
	var placed []string
	for latest := found; slices.ContainsFunc(latest, isNested); {
		empty, err := t.raw.text(ctx, "hash-object", "--stdin")
		if err != nil {
			return nil, err
		}
		var entries []string
		for _, dir := range latest {
			if isNested(dir) {
				placed = append(placed, dir+placeholder)
				entries = append(entries, object{"100644", empty}.entry(dir+placeholder))
			}
		}
		if err := t.raw.setEntries(ctx, entries); err != nil {
			return nil, err
		}
		if latest, err = t.untracked(ctx); err != nil {
			return nil, err
		}
		latest = without(latest, found)
		found = append(found, latest...)
	}
	return slices.DeleteFunc(found, isNested), t.raw.removeEntries(ctx, placed)
}

// store hashes files into the private index, and drops those that git cannot hold.
func (t *Tracker) store(ctx context.Context, names []string) error {
	var files, special []string
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(t.root, name))
		switch {
		case t.excluded.covers(name):
		case err == nil && !storable(info.Mode()):
			special = append(special, name)
		default:
			files = append(files, name)
		}
	}
	plain, filtered, err := t.splitFiltered(ctx, files)
	if err != nil {
		return err
	}
	if err := t.raw.removeEntries(ctx, special); err != nil {
		return err
	}
	if err := t.raw.addFiles(ctx, plain); err != nil {
		return err
	}
	return t.native.addFiles(ctx, filtered)
}

// dropIgnored forgets new files that an ignore rule has come to cover, such as
// build output. A file of the first tree stays, or a patch would delete it.
func (t *Tracker) dropIgnored(ctx context.Context) error {
	ignored, err := t.native.ignoredEntries(ctx)
	if err != nil || len(ignored) == 0 {
		return err
	}
	base, err := os.ReadFile(t.baseFile())
	if err != nil {
		return err
	}
	original, err := t.raw.list(ctx, "ls-tree", "-r", "-z", "--name-only", string(base))
	if err != nil {
		return err
	}
	var forced []string
	if t.repo != nil {
		if forced, err = t.repo.git.ignoredEntries(ctx); err != nil {
			return err
		}
	}
	return t.raw.removeEntries(ctx, without(without(ignored, original), forced))
}

package deliver

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// standing says how a file stands to its part of the patch.
type standing int

const (
	due standing = iota
	done
	conflicting
	unmergeable // it was edited, and the versions for a merge are gone
	outsideCone // it is to go, but is not on disk
)

// pending is a part that is due.
type pending struct {
	part
	// known is the file afterwards, if that needs no hunks: a merge, or content that stays the same.
	known git.Object
}

// judge finds the parts that are due. It returns nil if there is one, and nothing is in the way of any.
func (a *applier) judge(ctx context.Context) error {
	names := map[standing][]string{}
	withheld := false
	for _, p := range a.parts {
		name := cmp.Or(p.to.path, p.from.path)
		if a.notes.Found[key(name)] && (a.Reverse || p.to.path == "") {
			a.result.Yours = append(a.result.Yours, name)
			continue
		}
		stands, known, err := a.standing(ctx, p)
		if a.Reverse && stands == done {
			a.result.Undone = append(a.result.Undone, p.from.path, p.to.path)
		}
		switch {
		case err != nil:
			return err
		case p.beside == checkpoint.Ignored && !a.mayTouch(p, stands):
			a.result.Yours, withheld = append(a.result.Yours, name), withheld || stands != done
		case stands == due:
			a.pending = append(a.pending, pending{p, known})
		case stands == done:
			a.result.Skipped = append(a.result.Skipped, name)
		default:
			names[stands] = append(names[stands], p.name())
		}
	}
	conflict := &ConflictError{Files: slices.Concat(names[conflicting], names[unmergeable], names[outsideCone], a.obstacles(a.pending...))}
	if len(names[unmergeable]) > 0 {
		conflict.Reason = "the versions that a merge needs are gone from " + a.Patch.Versions
	} else if len(names[outsideCone]) > 0 {
		conflict.Reason = "a file outside your sparse checkout can be neither deleted nor renamed until you add its folder"
	}
	switch conflict.Files = slices.Compact(slices.Sorted(slices.Values(conflict.Files))); {
	case len(conflict.Files) > 0:
		return conflict
	case len(a.pending) > 0:
		return nil
	case a.Reverse || withheld:
		return ErrNotApplied
	}
	return ErrAlreadyApplied
}

// mayTouch decides on work that git ignores. The user may well have a file of the same name, which the
// workspace lacked, and git has no copy of it. So only one that an apply has brought is changed or removed.
func (a *applier) mayTouch(p part, stands standing) bool {
	brought := a.notes.Written[key(p.name())]
	if stands == due && len(a.obstacles(pending{part: p})) == 0 {
		return brought || p.from.path == "" && !a.Reverse
	}
	return stands == done && brought
}

// standing trusts ids first, and else a merge. Hunks never decide: one can fit lines that only look like its own.
func (a *applier) standing(ctx context.Context, p part) (standing, git.Object, error) {
	now, there := a.current[p.from.path]
	_, arrived := a.current[p.to.path]
	switch {
	case a.isDone(p):
		return done, now, nil
	case there && p.moves() && a.seen[p.from.path] == nil:
		return outsideCone, now, nil
	case p.from.path == "" && !arrived:
		return due, git.Object{}, nil
	case there && p.from.ID == "":
		return due, git.Object{Mode: cmp.Or(p.to.Mode, now.Mode), ID: now.ID}, nil
	case there && now.ID == p.from.ID && (p.from.Mode == "" || (now.Mode == git.SymlinkMode) == (p.from.Mode == git.SymlinkMode)):
		return due, git.Object{}, nil
	case !p.editsText() || !there && !arrived:
		return conflicting, now, nil
	}
	return a.merge(ctx, p)
}

// isDone reports whether a file is exactly as the patch leaves it, with no trace of what it was.
func (a *applier) isDone(p part) bool {
	if _, stays := a.current[p.from.path]; stays && p.moves() {
		return false
	}
	now, there := a.current[p.to.path]
	return p.to.path == "" || there && (p.to.ID == "" || p.to.ID == now.ID) && (p.to.Mode == "" || p.to.Mode == now.Mode)
}

// obstacles returns what the parts do not remove, yet stands where they need a file or a folder.
func (a *applier) obstacles(parts ...pending) []string {
	leaving := map[string]bool{}
	for _, p := range parts {
		leaving[p.from.path] = true
	}
	var found []string
	for _, p := range parts {
		if p.to.path == "" {
			continue
		}
		if above := a.nonFolderAbove(p.to.path); above != "" {
			if !leaving[above] {
				found = append(found, above)
			}
			continue
		}
		_ = filepath.WalkDir(filepath.Join(a.root, p.to.path), func(path string, entry fs.DirEntry, err error) error {
			if name, _ := files.Within(a.root, path); err == nil && !entry.IsDir() && !leaving[name] {
				found = append(found, name)
			}
			return nil
		})
	}
	return found
}

// nonFolderAbove returns the file or link, if any, that stands where name needs a folder.
func (a *applier) nonFolderAbove(name string) string {
	for dir := range files.Parents(name) {
		if info, err := os.Lstat(filepath.Join(a.root, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

package checkpoint

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/runhost/host/files"
	"example.com/runhost/host/git"
)

// absentEntries returns the entries to set for files that are not on disk. Most were deleted. But one
// that the checkout's index marks as skipped only lies outside the sparse cone, and is what that index says.
func (sc *scan) absentEntries(ctx context.Context) (git.Entries, error) {
	deleted := sc.deleted.ByPath()
	var outside git.Entries
	for _, e := range sc.tracked {
		if !e.Skipped() || !e.IsBlob() {
			continue
		}
		known, isKnown := deleted[e.Path]
		delete(deleted, e.Path)
		if isKnown && known.Old != e.Object || !isKnown && !sc.foreign.excludes(e.Path) && !files.Exists(sc.onDisk(e.Path)) {
			outside = append(outside, e)
		}
	}
	entries := slices.DeleteFunc(sc.deleted.Entries(), func(e git.Entry) bool {
		_, gone := deleted[e.Path]
		return !gone
	})
	if len(outside) == 0 {
		return entries, nil
	}
	asAtBase, err := sc.baseForms(ctx, sc.progress.Base)
	if err != nil {
		return nil, err
	}
	var ids []string
	for i, e := range outside {
		outside[i].Object, _ = asAtBase(e.Path, e.Object)
		ids = append(ids, e.ID)
	}
	return append(entries, outside...), sc.fetchBlobs(ctx, ids)
}

// baseForms returns a function that gives, for an object of a commit, the form that the file had on
// disk at the base. It knows that only for the object that the base's HEAD had at the same path.
func (s *Store) baseForms(ctx context.Context, base Checkpoint) (func(name string, o git.Object) (git.Object, bool), error) {
	var edits git.Edits
	var err error
	if base.Head != "" {
		edits, err = s.raw.Edits(ctx, base.Head, base.Tree)
	}
	byPath := edits.ByPath()
	return func(name string, o git.Object) (git.Object, bool) {
		if e, ok := byPath[name]; ok && e.Old == o {
			return e.New, true
		}
		return o, false
	}, err
}

// unconverted returns the base's entry for each file that has only come into the sparse cone. The base
// has such a file as the repository stores it, and git may have written it with other line endings.
func (sc *scan) unconverted(ctx context.Context, sinceBase git.Edits) (git.Entries, error) {
	if !sc.Sparse {
		return nil, nil
	}
	edited := slices.DeleteFunc(slices.Clone(sinceBase), func(e git.Edit) bool {
		return e.Old.Mode != e.New.Mode || e.New.Mode == git.SymlinkMode || !files.Exists(sc.onDisk(e.Path))
	})
	var quoted []string
	for _, e := range edited {
		quoted = append(quoted, quote(e.Path))
	}
	ids, err := sc.nativeThere().FeedLines(ctx, quoted, "hash-object", "--stdin-paths")
	var same git.Entries
	for i, id := range ids {
		if id == edited[i].Old.ID {
			same = append(same, git.Entry{Object: edited[i].Old, Path: edited[i].Path})
		}
	}
	return same, err
}

// quote writes a path as git reads it from a line.
func quote(name string) string {
	if !strings.ContainsAny(name, "\"\n\r") {
		return name
	}
	var quoted strings.Builder
	for _, c := range []byte(name) {
		octal := strconv.FormatInt(0o1000+int64(c), 8)
		quoted.WriteString(`\` + octal[1:])
	}
	return `"` + quoted.String() + `"`
}

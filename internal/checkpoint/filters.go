package checkpoint

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// driversOf returns the filter of each named file that has one of the given drivers.
func driversOf(ctx context.Context, g git.Git, drivers, names []string) (map[string]string, error) {
	if len(drivers) == 0 {
		return nil, nil
	}
	records, err := g.Feed(ctx, names, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for answer := range slices.Chunk(records, 3) {
		if name, driver := answer[0], answer[2]; slices.Contains(drivers, driver) {
			found[name] = driver
		}
	}
	return found, nil
}

// splitFiltered sets apart the files that the store holds in their filtered form.
func (s *Store) splitFiltered(ctx context.Context, native git.Git, names []string) (plain, filtered []string, err error) {
	drivers, err := driversOf(ctx, native, s.Filters, names)
	for _, name := range names {
		if drivers[name] == "" {
			plain = append(plain, name)
		} else {
			filtered = append(filtered, name)
		}
	}
	return plain, filtered, err
}

// rewritten returns the base's entry for each file that differs from it only because git has checked it
// out, with other line endings or through a filter. That happens on a switch, or as a file enters the sparse cone.
func (sc *scan) rewritten(ctx context.Context, sinceBase git.Edits) (git.Entries, error) {
	base := sc.progress.Base
	edited := slices.DeleteFunc(slices.Clone(sinceBase), func(e git.Edit) bool {
		return e.Old.Mode != e.New.Mode || e.New.Mode == git.SymlinkMode || !files.Exists(sc.onDisk(e.Path))
	})
	if len(edited) == 0 || base.Head == "" || !sc.Sparse && (sc.Kind != Private || !sc.Converts) {
		return nil, nil
	}
	var quoted []string
	for _, e := range edited {
		quoted = append(quoted, quote(e.Path))
	}
	ids, err := sc.nativeThere().FeedLines(ctx, quoted, "hash-object", "--stdin-paths")
	if err != nil {
		return nil, err
	}
	var converted git.Edits
	if sc.Kind == Private { // elsewhere, such a difference may be an edit that was never committed
		if converted, err = sc.raw.Edits(ctx, base.Head, base.Tree); err != nil {
			return nil, err
		}
	}
	committed := converted.ByPath()
	var unchanged git.Edits // as git sees it
	for i, e := range edited {
		if ids[i] == cmp.Or(committed[e.Path].Old.ID, e.Old.ID) {
			unchanged = append(unchanged, e)
		}
	}
	return sc.asCheckedOut(ctx, unchanged, committed)
}

// asCheckedOut returns the old entries of the edits that have written just what git would. The others differ in what a filter drops.
func (sc *scan) asCheckedOut(ctx context.Context, edits git.Edits, committed map[string]git.Edit) (entries git.Entries, _ error) {
	if len(edits) == 0 {
		return nil, nil
	}
	scratch, err := sc.Scratch(sc.work)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	forms, err := scratch.storeForms(ctx, sc.progress.Base.Head, edits.Written())
	for _, e := range edits {
		if e.New == cmp.Or(forms[e.Path], committed[e.Path].Old, e.Old) {
			entries = append(entries, git.Entry{Object: e.Old, Path: e.Path})
		}
	}
	return entries, err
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

package checkpoint

import (
	"context"
	"slices"

	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// absentEntries returns the entries to set for files that are not on disk. Most were deleted. But one
// that the checkout's index marks as skipped only lies outside the sparse cone, and is what that index says.
func (sc *scan) absentEntries(ctx context.Context) (git.Entries, error) {
	deleted := sc.deleted.ByPath()
	var outside git.Entries
	for _, e := range sc.tracked {
		if !sc.isOutsideCone(e) || !e.IsBlob() {
			continue
		}
		known, isKnown := deleted[e.Path]
		delete(deleted, e.Path)
		if isKnown && known.Old != e.Object || !isKnown && !sc.foreign.excludes(e.Path) && !files.Exists(sc.onDisk(e.Path)) {
			outside = append(outside, e)
		}
	}
	swept, err := sc.sweptOut(ctx, deleted)
	if err != nil {
		return nil, err
	}
	entries := slices.DeleteFunc(sc.deleted.Entries(), func(e git.Entry) bool {
		_, gone := deleted[e.Path]
		return !gone || swept[e.Path]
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
	return append(entries, outside...), sc.fetchBlobs(ctx, sc.reading(), ids)
}

// wayTo returns the folders that lead to a file, outermost first, and then the file.
func wayTo(name string) []string { return append(slices.Collect(files.Parents(name)), name) }

// absentTops returns the outermost absent folder of each file outside the cone, or else the file.
func (sc *scan) absentTops() []string {
	tops := []string{}
	for _, e := range sc.tracked {
		if !sc.isOutsideCone(e) || files.Below(e.Path, clip.Latest(tops, 1)) { // the entries are sorted
			continue
		}
		way := wayTo(e.Path)
		if i := slices.IndexFunc(way, func(name string) bool { return !files.Exists(sc.onDisk(name)) }); i >= 0 {
			tops = append(tops, way[i])
		}
	}
	return tops
}

// within returns a test for the files that are among some tops, or lie in one.
func within(tops []string) func(name string) bool {
	isTop := files.Set(tops)
	return func(name string) bool {
		return slices.ContainsFunc(wayTo(name), func(step string) bool { return isTop[step] })
	}
}

// noteCone records what lies outside the cone now, and returns [Taken.Withdrawn].
func (sc *scan) noteCone() (withdrawn []string) {
	p := &sc.progress
	p.OutsideLast = sc.absentTops()
	if sc.first {
		p.Outside = p.OutsideLast
	}
	if p.Outside == nil || slices.Equal(p.Outside, p.OutsideLast) {
		return nil
	}
	wasOutside, isOutside := within(p.Outside), within(p.OutsideLast)
	for _, e := range sc.tracked {
		if sc.isOutsideCone(e) && e.IsBlob() && !sc.foreign.excludes(e.Path) && isOutside(e.Path) && !wasOutside(e.Path) {
			withdrawn = append(withdrawn, e.Path)
		}
	}
	return withdrawn
}

// WasOutsideCone returns a test for the files that the last checkpoint has found outside the sparse cone.
func (s *Store) WasOutsideCone(p Progress) func(name string) bool {
	if p.OutsideLast == nil { // in doubt, nothing counts as deleted
		return func(string) bool { return s.Sparse }
	}
	return within(p.OutsideLast)
}

// BringBack puts files of the last checkpoint that lie outside the cone on disk again. It leaves the user's own folder alone.
func (s *Store) BringBack(ctx context.Context, names []string) error {
	if len(names) == 0 || s.Kind == Shared {
		return nil
	}
	return s.scanning(ctx, "restore", func(sc *scan) error { return sc.checkOut(ctx, names) })
}

// sweptOut returns the ignored ones among the missing files that git has removed with a folder, as that left the cone.
func (sc *scan) sweptOut(ctx context.Context, missing map[string]git.Edit) (map[string]bool, error) {
	outside := map[string]bool{}
	var names []string
	for name := range missing {
		for dir := range files.Parents(name) {
			if _, known := outside[dir]; !known {
				outside[dir] = slices.ContainsFunc(sc.tracked.Below(dir), sc.isOutsideCone) && !files.Exists(sc.onDisk(dir))
			}
			if outside[dir] {
				names = append(names, name)
				break
			}
		}
	}
	return sc.nativeThere().Ignored(ctx, names)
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

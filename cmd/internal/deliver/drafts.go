package deliver

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git"
)

// withoutPrivate takes the edits of a commit to be made of tree and parents. It drops those of included files and
// turned links, and takes the user's uncommitted changes out of the others. It also returns the files in which that was not possible.
func (d *delivery) withoutPrivate(ctx context.Context, tree string, edits git.Edits, parents ...string) (kept git.Edits, carried []string, err error) {
	if err := d.followRenames(ctx, tree, edits); err != nil {
		return nil, nil, err
	}
	inherited, err := d.draftsIn(ctx, parents, edits)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range edits {
		if turned, err := d.isTurnedLink(ctx, e); err != nil {
			return nil, nil, err
		} else if turned || d.excludes(e.Path) {
			continue
		}
		if draft, isDraft := d.drafts[e.Path]; isDraft && !inherited[draft.Path] {
			own, parted, err := d.withoutDraft(ctx, e.New, draft)
			if err != nil {
				return nil, nil, err
			}
			// An untracked file that was only moved has no version to fall back on, and would be lost.
			if parted && (draft.Path == e.Path || draft.Old.Present() || !e.New.Present()) {
				e.New = own
			} else {
				carried = append(carried, e.Path)
			}
		}
		kept = append(kept, e)
	}
	return kept, carried, nil
}

// isTurnedLink reports whether an edit gives a link the target that it has only in the workspace.
func (d *delivery) isTurnedLink(ctx context.Context, e git.Edit) (bool, error) {
	link, ok := d.store.Links[e.Path]
	if !ok || e.New.Mode != git.SymlinkMode {
		return false, nil
	}
	target, err := d.git.Text(ctx, "cat-file", "blob", e.New.ID)
	return target == link.OnDisk, err
}

// draftsIn finds the drafts of edited files that one of the commits has already, as when the user has
// committed them meanwhile. To take those out would undo that commit.
func (d *delivery) draftsIn(ctx context.Context, commits []string, edits git.Edits) (map[string]bool, error) {
	found := map[string]bool{}
	edits = slices.DeleteFunc(slices.Clone(edits), func(e git.Edit) bool { return d.drafts[e.Path].Path == "" })
	if len(edits) == 0 {
		return found, nil
	}
	for _, commit := range git.Distinct(commits) {
		since, err := d.edits(ctx, d.w.SourceHead, commit)
		if err != nil {
			return nil, err
		}
		changed := since.ByPath()
		for _, e := range edits {
			draft := d.drafts[e.Path]
			if there := cmp.Or(changed[e.Path], changed[draft.Path]); there.Path != "" {
				own, _, err := d.withoutDraft(ctx, there.New, draft)
				if err != nil {
					return nil, err
				}
				found[draft.Path] = found[draft.Path] || own != there.New
			}
		}
	}
	return found, nil
}

// followRenames notes the names under which a tree has the user's drafts.
func (d *delivery) followRenames(ctx context.Context, tree string, edits git.Edits) error {
	if len(d.drafts) == 0 || !slices.ContainsFunc(edits, func(e git.Edit) bool { return !e.Old.Present() }) {
		return nil
	}
	records, err := d.git.List(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", d.w.Base.Head, tree)
	for rename := range slices.Chunk(records, 3) {
		if draft, isDraft := d.drafts[rename[1]]; isDraft {
			d.drafts[rename[2]] = draft
		}
	}
	return err
}

// withoutDraft makes the change from a draft to file anew on the user's committed version, by a
// three-way merge. If that fails, it returns file as it is.
func (d *delivery) withoutDraft(ctx context.Context, file git.Object, draft git.Edit) (_ git.Object, parted bool, err error) {
	switch {
	case file == draft.New:
		return draft.Old, true, nil
	case file == draft.Old || !file.IsBlob() || !draft.New.IsBlob():
		return file, true, nil
	}
	versions := []git.Object{draft.Old, draft.New, file}
	if slices.ContainsFunc(versions, func(o git.Object) bool { return !o.IsBlob() || o.Mode == git.SymlinkMode }) {
		return file, false, nil
	}
	dir, err := d.scratch.NewDir()
	if err != nil {
		return file, false, err
	}
	defer os.RemoveAll(dir)
	paths := []string{filepath.Join(dir, "committed"), filepath.Join(dir, "draft"), filepath.Join(dir, "agents")}
	for i, o := range versions {
		if err := d.git.SaveBlob(ctx, o.ID, paths[i]); err != nil {
			return file, false, err
		}
		if info, err := os.Stat(paths[i]); err != nil || info.Size() > checkpoint.MaxFile {
			return file, false, err
		}
	}
	if d.git.Run(ctx, append([]string{"merge-file", "--quiet"}, paths...)...) != nil {
		return file, false, ctx.Err() // a conflict, or a binary file
	}
	if file.Mode == draft.New.Mode {
		file.Mode = draft.Old.Mode
	}
	file.ID, err = d.git.Text(ctx, "hash-object", "-w", "--no-filters", "--", paths[0])
	return file, true, err
}

package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// A hunk goes wherever its lines match. If the user has edited its real place, that may be a block
// which only looks the same. So a file that was edited since is merged with both of the patch's
// versions in full.

// A merge is a file with both the user's edits and the patch's.
type merge struct {
	// standIn takes the place of the user's file while the patch is applied, so that its hunks fit exactly.
	standIn, result string // index entries
}

// errNoMerge means that a file's hunks have to decide.
var errNoMerge = errors.New("the file cannot be merged")

// merge judges a file by a three-way merge, and notes the result if the change is pending.
func (a *applier) merge(ctx context.Context, file filePatch) (verdict, error) {
	now, there := a.current[file.from.path]
	if !there || now.id == file.from.id || now.mode == symlinkMode || !file.editsText() {
		return conflicting, errNoMerge
	}
	ours, base, theirs := filepath.Join(a.gitDir, "ours"), filepath.Join(a.gitDir, "base"), filepath.Join(a.gitDir, "theirs")
	if !a.saveVersions(ctx, file, base, theirs) {
		return conflicting, errNoMerge
	}
	if err := a.git.saveBlob(ctx, now.id, ours); err != nil {
		return conflicting, err
	}
	// Git exits with the number of conflicts, or with 255 for a binary file.
	if err := a.git.run(ctx, "merge-file", "--quiet", ours, base, theirs); exitCode(err) > 0 {
		return conflicting, nil
	} else if err != nil {
		return conflicting, err
	}
	ids, err := a.git.text(ctx, "hash-object", "-w", "--no-filters", "--", base, ours)
	baseID, mergedID, _ := strings.Cut(ids, "\n")
	merged := object{cmp.Or(file.to.mode, now.mode), mergedID}
	if err != nil || merged == now && file.from.path == file.to.path {
		return done, err
	}
	a.merges = append(a.merges, merge{standIn: object{now.mode, baseID}.entry(file.from.path), result: merged.entry(file.to.path)})
	return pending, nil
}

func (g git) saveBlob(ctx context.Context, id, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(g.stream(ctx, nil, file, "cat-file", "blob", "--end-of-options", id), file.Close())
}

// patchIndex applies the whole patch to the temporary index.
func (a *applier) patchIndex(ctx context.Context) error {
	var standIns, results []string
	for _, m := range a.merges {
		standIns, results = append(standIns, m.standIn), append(results, m.result)
	}
	if err := a.git.setEntries(ctx, standIns); err != nil {
		return err
	}
	if err := a.applyPart(ctx, 0, a.files[len(a.files)-1].end, a.reverse); err != nil {
		return err
	}
	return a.git.setEntries(ctx, results)
}

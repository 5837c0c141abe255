package deliver

import (
	"cmp"
	"context"
	"path/filepath"

	"example.com/runhost/internal/git"
)

// merge judges a file that the user has edited, by a three-way merge with both of the patch's versions in full.
func (a *applier) merge(ctx context.Context, p part) (standing, git.Object, error) {
	now, there := a.current[p.from.path]
	if !there {
		now = a.current[p.to.path] // it has been renamed already
	}
	if now.Mode == git.SymlinkMode {
		return conflicting, now, nil
	}
	ours, base, theirs := filepath.Join(a.gitDir, "ours"), filepath.Join(a.gitDir, "base"), filepath.Join(a.gitDir, "theirs")
	if versions := a.versions(); versions.SaveBlob(ctx, p.from.ID, base) != nil || versions.SaveBlob(ctx, p.to.ID, theirs) != nil {
		return unmergeable, now, ctx.Err()
	}
	if err := a.git.SaveBlob(ctx, now.ID, ours); err != nil {
		return conflicting, now, err
	}
	// Git exits with the number of conflicts, or with 255 for a binary file.
	if err := a.git.Run(ctx, "merge-file", "--quiet", ours, base, theirs); git.ExitCode(err) > 0 {
		return conflicting, now, nil
	} else if err != nil {
		return conflicting, now, err
	}
	id, err := a.git.Text(ctx, "hash-object", "-w", "--no-filters", "--", ours)
	switch merged := (git.Object{Mode: cmp.Or(p.to.Mode, now.Mode), ID: id}); {
	case merged == now && (!there || !p.moves()):
		return done, now, err
	case !there:
		return conflicting, now, err
	default:
		return due, merged, err
	}
}

// versions returns a git that also reads what was kept for the patch.
func (a *applier) versions() git.Git { return a.git.WithAlternates(a.Patch.Versions, a.Objects) }

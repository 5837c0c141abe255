package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// versionsName is an object directory in the state directory. It holds each text file that a patch
// edits, before and after. The checkpoints lack those once they are removed, and for a filtered file.
const versionsName = "versions"

// keepVersions stores what a merge needs of the patch that s has made.
func (s *scratch) keepVersions(ctx context.Context, patchPath string) error {
	patch, err := os.Open(patchPath)
	if err != nil {
		return err
	}
	defer patch.Close()
	files, err := parsePatch(patch)
	if err != nil {
		return err
	}
	var ids strings.Builder
	for _, file := range files {
		if file.editsText() {
			ids.WriteString(file.from.id + "\n" + file.to.id + "\n")
		}
	}
	if ids.Len() == 0 {
		return nil
	}
	packs := filepath.Join(filepath.Dir(s.tracker.shadow), versionsName, "pack")
	if err := os.MkdirAll(packs, 0o700); err != nil {
		return err
	}
	// A pack is named by its content, so writing the same patch again adds nothing.
	return s.raw.stream(ctx, strings.NewReader(ids.String()), nil,
		"pack-objects", "--quiet", "--window=0", "--compression=1", filepath.Join(packs, "pack"))
}

// versionDirs returns the object directories in which to look for a file's versions. Either may be
// gone. The second, that of the checkpoints, serves a patch whose versions were not kept.
func (w Workspace) versionDirs(ctx context.Context, env []string) []string {
	gitDir := filepath.Join(w.StateDir, shadowName)
	if w.Isolation == Snapshot {
		gitDir = w.GitDir
	} else if w.Repository {
		if repo, err := Open(ctx, w.Source, env); err == nil {
			gitDir = repo.CommonDir
		}
	}
	return []string{filepath.Join(w.StateDir, versionsName), filepath.Join(gitDir, "objects")}
}

// saveVersions writes a file as it is before and after the patch, and reports whether both were found.
func (a *applier) saveVersions(ctx context.Context, file filePatch, before, after string) bool {
	for _, dir := range a.versionDirs() {
		store := a.git.withEnv("GIT_OBJECT_DIRECTORY=" + dir)
		if store.saveBlob(ctx, file.from.id, before) == nil && store.saveBlob(ctx, file.to.id, after) == nil {
			return true
		}
	}
	return false
}

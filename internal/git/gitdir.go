package git

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
)

// rawAttributes outrank every .gitattributes file, and core.autocrlf.
const rawAttributes = "* -text -crlf -ident -filter !eol !working-tree-encoding !diff\n"

// LayOut makes dir an empty git directory: the least that gitrepository-layout(5) asks for.
// Unlike git init it takes the settings, and copies no template of the user's.
func LayOut(dir, objectFormat string, settings Settings) error {
	all := Settings{{Key: "core.repositoryformatversion", Value: "1"}, {Key: "extensions.objectformat", Value: objectFormat}}
	switch runtime.GOOS {
	case "windows":
		all = append(all, Setting{Key: "core.filemode", Value: "false"}, Setting{Key: "core.symlinks", Value: "false"})
	case "darwin":
		all = append(all, Setting{Key: "core.precomposeunicode", Value: "true"})
	}
	return errors.Join(
		files.Write(filepath.Join(dir, "HEAD"), "ref: refs/heads/checkpoints\n"),
		files.Write(filepath.Join(dir, "config"), append(all, settings...).String()),
		os.MkdirAll(filepath.Join(dir, "objects"), 0o777),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o777),
	)
}

// ConvertNothing makes a repository store and write files byte for byte.
func ConvertNothing(gitDir string) error {
	return files.Write(filepath.Join(gitDir, "info", "attributes"), rawAttributes)
}

// maxExtra bounds what [Place.CopyExtras] takes of one tool. Keys and hooks are far smaller; caches may be far larger.
const maxExtra = 32 << 20

// ownState matches the entries of a git directory that hold its objects, refs and settings, or a command in progress.
var ownState = []string{
	"objects", "lfs", "annex", "refs", "packed-refs*", "reftable", "logs", "*HEAD", "index", "sharedindex.*", "config", "config.worktree",
	"worktrees", "modules", "commondir", "gitdir", "locked", "rebase-*", "sequencer", "MERGE_*", "AUTO_MERGE", "BISECT_*", "*MSG",
	"*.lock", "gc.*", "fsmonitor*",
}

// CopyExtras copies to another git directory what else the repository keeps in its own: hooks,
// ignore rules, the sparse cone, the shallow boundary, and what tools put there, such as git-crypt's keys.
func (p Place) CopyExtras(gitDir string) error {
	for _, from := range slices.Compact([]string{p.CommonDir, p.GitDir}) {
		entries, err := os.ReadDir(from)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			isOwn := slices.ContainsFunc(ownState, func(pattern string) bool {
				matched, _ := path.Match(pattern, entry.Name())
				return matched
			})
			if isOwn {
				continue
			}
			if err := p.CopyExtra(filepath.Join(from, entry.Name()), filepath.Join(gitDir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// CopyExtra copies a file or a folder that belongs to the repository, unless it is large. A link
// becomes a copy of what it leads to, so that nothing is written through it. Only a relative one
// to a file of the checkout stays a link, since it then leads to the copy's own.
func (p Place) CopyExtra(source, target string) error {
	source, err := filepath.EvalSymlinks(source)
	if err != nil || isLarger(source, maxExtra) {
		return nil
	}
	return files.Mirror(source, target, func(source, target string) error {
		link, _ := os.Readlink(source)
		name, inside := files.Within(p.Root, filepath.Join(filepath.Dir(source), link))
		if link != "" && (filepath.IsAbs(link) || !inside || strings.HasPrefix(name, ".git/")) {
			if source, err = filepath.EvalSymlinks(source); err != nil || files.IsDir(source) {
				return nil
			}
		}
		if !files.Readable(source) || filepath.Ext(source) == ".sample" { // git init leaves a dozen hooks that never run
			return nil
		}
		return errors.Join(files.Remove(target), files.Copy(source, target))
	})
}

func isLarger(dir string, limit int64) bool {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			limit -= max(info.Size(), 4<<10) // many small files are as slow to copy as a large one
		}
		if limit < 0 {
			return fs.SkipAll
		}
		return nil
	})
	return limit < 0
}

package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var (
	// ErrAlreadyApplied means that the folder already has every change of the patch.
	ErrAlreadyApplied = errors.New("the patch is already applied")
	// ErrNotApplied means that the folder has none of the changes that were to be reversed.
	ErrNotApplied = errors.New("the patch is not applied")
)

// ConflictError means that the user's files have changed where the patch changes them.
type ConflictError struct {
	// Files are sorted, and relative to the folder.
	Files []string
	// Reason is set if the files conflict otherwise than by an edit of the patch's lines.
	Reason string
}

func (e *ConflictError) Error() string {
	message := "the patch conflicts with later changes to " + quoteNames(e.Files) + "; nothing was changed"
	if e.Reason != "" {
		return e.Reason + ", so " + message
	}
	return message
}

func quoteNames(names []string) string {
	const shown = 20
	text := strings.Trim(fmt.Sprintf("%q", names[:min(len(names), shown)]), "[]")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return text
}

// ApplyConfig names a patch, and what to do with it.
type ApplyConfig struct {
	// Patch is the path of a file that [Tracker.Patch] wrote.
	Patch string
	// Reverse takes the patch out again.
	Reverse bool
	// Check only finds out whether the patch would apply.
	Check bool
	// Env is the environment from which git's is made.
	Env []string
}

// Apply changes the files of Source byte for byte as a patch of the workspace says, or changes
// nothing. It writes to no repository, and works after the workspace is removed. The error is
// [ErrAlreadyApplied], [ErrNotApplied] or a [*ConflictError] when the patch does not fit.
func (w Workspace) Apply(ctx context.Context, cfg ApplyConfig) error {
	g, err := newGit(w.Source, cfg.Env)
	if err != nil {
		return err
	}
	patch, err := os.Open(cfg.Patch)
	if err != nil {
		return err
	}
	defer patch.Close()
	a := &applier{root: g.dir, patch: patch, reverse: cfg.Reverse}
	a.versionDirs = sync.OnceValue(func() []string { return w.versionDirs(ctx, cfg.Env) })
	if a.files, err = parsePatch(patch); err != nil {
		return fmt.Errorf("cannot apply %s: %w", cfg.Patch, err)
	}
	if len(a.files) == 0 {
		return nil
	}
	if a.gitDir, err = os.MkdirTemp("", "contractor-apply-"); err != nil {
		return err
	}
	defer os.RemoveAll(a.gitDir)
	if err := a.prepare(ctx, g); err != nil {
		return err
	}
	if err := a.judge(ctx); err != nil {
		return err
	}
	if err := a.patchIndex(ctx); err != nil || cfg.Check {
		return err
	}
	return a.install(ctx)
}

// applier patches copies of the affected files in the index of a temporary
// repository. Only when that has worked does it touch the folder.
type applier struct {
	root    string
	patch   *os.File
	reverse bool
	files   []filePatch // in the direction asked for

	versionDirs func() []string
	gitDir      string // the temporary repository
	git         git

	current map[string]object
	copied  map[string]fs.FileInfo // the affected files, as they were just before the index got them
	merges  []merge
}

// prepare fills the temporary index with the affected files as they are now.
func (a *applier) prepare(ctx context.Context, g git) error {
	const sha256Digits = 64
	format := "sha1"
	var present []string
	a.copied = make(map[string]fs.FileInfo)
	for i := range a.files {
		file := &a.files[i]
		if a.reverse {
			file.from, file.to = file.to, file.from
		}
		if len(file.from.id) == sha256Digits {
			format = "sha256"
		}
		for _, name := range []string{file.from.path, file.to.path} {
			if name == "" || a.nonFolderAbove(name) != "" {
				continue
			}
			if info, err := os.Lstat(filepath.Join(a.root, name)); err == nil && storable(info.Mode()) {
				present, a.copied[name] = append(present, name), info
			}
		}
	}
	if err := initRaw(ctx, g, a.gitDir, format); err != nil {
		return err
	}
	a.git = g.withEnv("GIT_DIR=" + a.gitDir).withWorkTree(a.root).unconfigured().withConfig("core.looseCompression=0")
	if err := a.git.addFiles(ctx, present); err != nil {
		return err
	}
	entries, err := a.git.indexEntries(ctx)
	a.current = make(map[string]object, len(entries))
	for _, e := range entries {
		a.current[e.path] = e.object
	}
	return err
}

// nonFolderAbove returns the file or link, if any, that stands where name needs a folder.
func (a *applier) nonFolderAbove(name string) string {
	for dir := range parents(name) {
		if info, err := os.Lstat(filepath.Join(a.root, dir)); err == nil && !info.IsDir() {
			return dir
		}
	}
	return ""
}

func (a *applier) applyPart(ctx context.Context, start, end int64, reverse bool, flags ...string) error {
	args := append([]string{"apply", "--cached", "--whitespace=nowarn"}, flags...)
	if reverse {
		args = append(args, "--reverse")
	}
	return a.git.stream(ctx, io.NewSectionReader(a.patch, start, end-start), nil, args...)
}

// verdict says how a file stands to its part of the patch.
type verdict int

const (
	pending verdict = iota
	done
	conflicting
)

// judge returns nil if every file awaits its change and nothing is in the way.
func (a *applier) judge(ctx context.Context) error {
	names := map[verdict][]string{}
	for _, file := range a.files {
		v, err := a.verdict(ctx, file)
		if err != nil {
			return err
		}
		names[v] = append(names[v], file.name())
	}
	if len(names[done]) == len(a.files) {
		if a.reverse {
			return ErrNotApplied
		}
		return ErrAlreadyApplied
	}
	conflict := &ConflictError{Files: names[conflicting]}
	if len(conflict.Files) == 0 {
		conflict.Files, conflict.Reason = slices.Concat(names[done], a.obstacles()), a.partlyDone(names[done])
	}
	if len(conflict.Files) == 0 {
		return nil
	}
	slices.Sort(conflict.Files)
	conflict.Files = slices.Compact(conflict.Files)
	return conflict
}

// partlyDone explains a conflict of files that are ahead of the others, if there are any.
func (a *applier) partlyDone(ahead []string) string {
	if len(ahead) == 0 {
		return ""
	}
	state := "made"
	if a.reverse {
		state = "undone"
	}
	return fmt.Sprintf("the change is already %s in %s but not in the other files", state, quoteNames(ahead))
}

// verdict trusts ids first, then a merge, and hunks last: a hunk among repeated lines can apply twice.
func (a *applier) verdict(ctx context.Context, file filePatch) (verdict, error) {
	switch {
	case a.isAt(file.from, file.to):
		return pending, nil
	case a.isAt(file.to, file.from):
		return done, nil
	}
	if v, err := a.merge(ctx, file); !errors.Is(err, errNoMerge) {
		return v, err
	}
	for _, v := range []verdict{pending, done} {
		err := a.applyPart(ctx, file.start, file.end, a.reverse != (v == done), "--check")
		if exitCode(err) != 1 {
			return v, err
		}
	}
	return conflicting, nil
}

// isAt reports whether a file is exactly as one side has it, with no trace of the other.
func (a *applier) isAt(s, other side) bool {
	if _, there := a.current[other.path]; there && other.path != s.path {
		return false
	}
	now, there := a.current[s.path]
	return s.path == "" || there && (s.id == "" || s.id == now.id) && (s.mode == "" || s.mode == now.mode)
}

// obstacles returns what the patch does not remove, yet stands where it needs a file or a folder.
func (a *applier) obstacles() []string {
	leaving := map[string]bool{}
	for _, file := range a.files {
		leaving[file.from.path] = true
	}
	var found []string
	for _, file := range a.files {
		if file.to.path == "" {
			continue
		}
		if above := a.nonFolderAbove(file.to.path); above != "" {
			if !leaving[above] {
				found = append(found, above)
			}
			continue
		}
		_ = filepath.WalkDir(filepath.Join(a.root, file.to.path), func(path string, entry fs.DirEntry, err error) error {
			if name, _ := within(a.root, path); err == nil && !entry.IsDir() && !leaving[name] {
				found = append(found, name)
			}
			return nil
		})
	}
	return found
}

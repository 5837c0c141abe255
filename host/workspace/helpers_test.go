//go:build unix

package workspace_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

// fataler is what testing.T and rapid.T have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t fataler, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// files maps paths to contents. A link's starts with "-> ", an executable's with "#!".
type files map[string]string

func (f files) write(t fataler, dir string) {
	t.Helper()
	for name, content := range f {
		file := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(file), 0o777))
		check(t, os.RemoveAll(file))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			check(t, os.Symlink(target, file))
		} else if content, ok := strings.CutPrefix(content, "#!"); ok {
			check(t, os.WriteFile(file, []byte(content), 0o755))
		} else {
			check(t, os.WriteFile(file, []byte(content), 0o644))
		}
	}
}

// read returns all files below dir, outside git directories.
func read(t fataler, dir string) files {
	t.Helper()
	found := files{}
	check(t, filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		check(t, err)
		name, _ := filepath.Rel(dir, file)
		switch {
		case info.IsDir() && info.Name() == ".git":
			return fs.SkipDir
		case info.Mode()&fs.ModeSymlink != 0:
			target, err := os.Readlink(file)
			found[name] = "-> " + target
			return err
		case info.Mode().IsRegular() && info.Name() != ".git":
			content, err := os.ReadFile(file)
			if found[name] = string(content); info.Mode()&0o100 != 0 {
				found[name] = "#!" + found[name]
			}
			return err
		}
		return nil
	}))
	return found
}

func folder(t *testing.T, f files) string {
	t.Helper()
	dir := gittest.Dir(t)
	f.write(t, dir)
	return dir
}

func repository(t *testing.T, f files, flags ...string) string {
	t.Helper()
	dir := gittest.Init(t, flags...)
	f.write(t, dir)
	gittest.Commit(t, dir, "Start")
	return dir
}

// withConfig returns an environment whose user has the given git configuration.
func withConfig(t *testing.T, config string) []string {
	t.Helper()
	return append(gittest.Env(t), "HOME="+folder(t, files{".gitconfig": config}))
}

func treeNames(t *testing.T, dir, tree string) []string {
	t.Helper()
	return strings.Fields(gittest.Git(t, dir, "ls-tree", "-r", "--name-only", tree))
}

func track(t *testing.T, dir string) *workspace.Tracker {
	t.Helper()
	tracker, err := workspace.Track(t.Context(), workspace.TrackConfig{Dir: dir, StateDir: t.TempDir(), Name: "run", Env: gittest.Env(t)})
	check(t, err)
	return tracker
}

func checkpoint(t testing.TB, tracker *workspace.Tracker) workspace.Checkpoint {
	t.Helper()
	cp, err := tracker.Checkpoint(t.Context(), "Test")
	check(t, err)
	return cp
}

// run is an isolated workspace, as another process would get it from a state file.
type run struct {
	workspace.Workspace
	t   *testing.T
	env []string
}

func complete(t testing.TB, cfg workspace.IsolateConfig) workspace.IsolateConfig {
	dir := gittest.Dir(t)
	cfg.Root, cfg.StateDir = filepath.Join(dir, "workspace"), filepath.Join(dir, "state")
	if cfg.Name == "" {
		cfg.Name = "run"
	}
	if cfg.Env == nil {
		cfg.Env = gittest.Env(t)
	}
	return cfg
}

func isolate(t *testing.T, cfg workspace.IsolateConfig) run {
	t.Helper()
	cfg = complete(t, cfg)
	w, err := workspace.Isolate(t.Context(), cfg)
	check(t, err)
	stored, err := json.Marshal(w)
	check(t, err)
	r := run{t: t, env: cfg.Env}
	check(t, json.Unmarshal(stored, &r.Workspace))
	return r
}

func (r run) tracker() *workspace.Tracker {
	r.t.Helper()
	tracker, err := r.Track(r.t.Context(), r.env)
	check(r.t, err)
	return tracker
}

// patch writes the patch of all changes so far, and returns its path.
func (r run) patch() string {
	r.t.Helper()
	tracker := r.tracker()
	file, err := os.Create(filepath.Join(r.t.TempDir(), "changes.patch"))
	check(r.t, err)
	defer file.Close()
	check(r.t, tracker.Patch(r.t.Context(), file, r.Base.Tree, checkpoint(r.t, tracker).Tree))
	return file.Name()
}

func (r run) apply(patch string, reverse bool) error {
	return r.Apply(r.t.Context(), workspace.ApplyConfig{Patch: patch, Reverse: reverse, Env: r.env})
}

// roundTrip shows that the patch makes the source equal to the workspace, and that its reverse undoes that.
func (r run) roundTrip() {
	r.t.Helper()
	before, patch := read(r.t, r.Source), r.patch()
	check(r.t, r.apply(patch, false))
	equal(r.t, "after apply", read(r.t, r.Source), read(r.t, r.Root))
	check(r.t, r.apply(patch, true))
	equal(r.t, "after reverse", read(r.t, r.Source), before)
}

// withSubmodule returns a repository whose submodule lib is checked out.
func withSubmodule(t *testing.T) string {
	t.Helper()
	dir := gittest.New(t)
	gittest.Git(t, dir, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", repository(t, files{"lib.c": "one\n"}), "lib")
	gittest.Commit(t, dir, "Add lib")
	return dir
}

// withFilter returns a repository that stores *.secret files in ROT13.
func withFilter(t *testing.T) string {
	t.Helper()
	dir := gittest.Init(t)
	gittest.Git(t, dir, "config", "filter.rot.clean", "tr a-z n-za-m")
	gittest.Git(t, dir, "config", "filter.rot.smudge", "tr a-z n-za-m")
	files{".gitattributes": "*.secret filter=rot\n", "a.secret": "abc\n"}.write(t, dir)
	gittest.Commit(t, dir, "Start")
	return dir
}

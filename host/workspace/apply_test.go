//go:build unix

package workspace_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func TestThePatchIsExactWhateverTheUsersConfiguration(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		traps := gittest.Dir(t)
		trap := "#!#!/bin/sh\ntouch " + traps + "/ran\n"
		files{"program": trap, "post-checkout": trap, "reference-transaction": trap, "post-index-change": trap}.write(t, traps)
		env := withConfig(t, "[core]\nautocrlf=true\nsafecrlf=true\nquotepath=false\nhooksPath="+traps+"\nfsmonitor="+traps+"/program\n"+
			"[diff]\nnoprefix=true\nexternal="+traps+"/program\n[color]\nui=always\n[apply]\nwhitespace=fix\n"+
			"[commit]\ngpgsign=true\n[user]\nuseConfigOnly=true\n[status]\nshowUntrackedFiles=no\n")
		dir := repository(t, files{"bin": "\x00\x01", "crlf": "a\r\nb\r\n", "lf": "a\nb\n", "latin1": "caf\xe9\n", "tool": "x", "link": "-> bin", "old": "moved\n"})
		gittest.Git(t, dir, "config", "core.fileMode", "false")
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode, Env: env})
		equal(t, "files", read(t, r.Root), read(t, dir))
		check(t, os.Rename(filepath.Join(r.Root, "old"), filepath.Join(r.Root, "new name")))
		files{
			"bin": "\x00\x02", "crlf": "a\r\nc\r\n", "lf": "a\nb \n\n", "latin1": "th\xe9\n", "tool": "#!x", "link": "-> tool",
			"empty": "", "line\nbreak": "mixed\r\nends\n", "git~1": "x", "\"é\\": "x",
		}.write(t, r.Root)
		r.roundTrip()
		if _, err := os.Stat(filepath.Join(traps, "ran")); err == nil {
			t.Error("a program of the user's configuration ran")
		}
	})
}

func TestAttributesChangeNoByte(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := repository(t, files{
			".gitattributes": "* text=auto\n*.bat eol=crlf\n*.id ident\n*.min -diff\n",
			"dos.txt":        "a\r\nb\r\n", "lf.bat": "a\nb\n", "crlf.bat": "a\r\nb\r\n", "a.id": "$Id$\nx\n",
		})
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode})
		equal(t, "the agent's status", gittest.Git(t, r.Root, "status", "--porcelain"), "")
		files{"dos.txt": "a\r\nc\r\n", "lf.bat": "a\nc\n", "crlf.bat": "a\nb\n", "new.txt": "a\r\n", "a.id": "$Id$\ny\n", "a.min": "x"}.write(t, r.Root)
		r.roundTrip()
	})
}

func TestFilteredFilesAreStoredFilteredButPatchedInFull(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: withFilter(t)})
	files{"a.secret": "def\n", "b.secret": "ghi\n"}.write(t, r.Root)
	equal(t, "stored", gittest.Git(t, r.Root, "show", checkpoint(t, r.tracker()).Tree+":a.secret"), "qrs")
	r.roundTrip()
}

// lines returns twenty numbered lines, of which some are replaced.
func lines(replaced map[int]string) string {
	var text strings.Builder
	for i := range 20 {
		line, ok := replaced[i]
		if !ok {
			line = strings.Repeat("x", i)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

func TestAConflictNamesTheFilesAndChangesNothing(t *testing.T) {
	t.Parallel()
	original := files{"fine": "1\n", "text": lines(nil), "bin": "\x001", "doomed": "1\n"}
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, original)})
	check(t, os.Remove(filepath.Join(r.Root, "doomed")))
	files{"fine": "2\n", "text": lines(map[int]string{2: "agent"}), "bin": "\x002", "new": "agent\n", "dir/new": "x"}.write(t, r.Root)
	patch := r.patch()
	outside := gittest.Dir(t)
	for name, tc := range map[string]struct {
		edits files
		want  []string
	}{
		"same lines":            {files{"text": lines(map[int]string{2: "user"}), "bin": "\x003"}, []string{"bin", "text"}},
		"edited, then deleted":  {files{"doomed": "user\n"}, []string{"doomed"}},
		"created by both":       {files{"new": "user\n"}, []string{"new"}},
		"partly applied":        {files{"fine": "2\n"}, []string{"fine"}},
		"folder in the way":     {files{"new/inner": "x"}, []string{"new/inner"}},
		"link to another place": {files{"dir": "-> " + outside}, []string{"dir"}},
	} {
		r.Source = folder(t, original)
		tc.edits.write(t, r.Source)
		before := read(t, r.Source)
		err := r.apply(patch, false)
		conflict, ok := errors.AsType[*workspace.ConflictError](err)
		if !ok {
			t.Fatalf("%s: got %v, want a conflict", name, err)
		}
		equal(t, name, conflict.Files, tc.want)
		wantError(t, err, tc.want[0])
		equal(t, name, read(t, r.Source), before)
	}
	equal(t, "files outside", read(t, outside), files{})
}

func TestAPatchThatIsHalfAppliedSaysSoBothWays(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"old": "1\n"})})
	files{"old": "2\n", "new": "x"}.write(t, r.Root)
	files{"new": "x"}.write(t, r.Source) // as git restore leaves it after an apply
	patch := r.patch()
	wantError(t, r.apply(patch, false), `the change is already made in "new" but not in the other files`)
	wantError(t, r.apply(patch, true), `the change is already undone in "old" but not in the other files`)
}

func TestTheUsersOtherEditsAndPermissionsSurvive(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"text": lines(nil)})})
	files{"text": lines(map[int]string{2: "agent"})}.write(t, r.Root)
	files{"text": lines(map[int]string{17: "user"})}.write(t, r.Source)
	file, patch := filepath.Join(r.Source, "text"), r.patch()
	check(t, os.Chmod(file, 0o600))
	check(t, r.apply(patch, false))
	equal(t, "merged", gittest.Read(t, r.Source, "text"), lines(map[int]string{2: "agent", 17: "user"}))
	equal(t, "applying twice", errors.Is(r.apply(patch, false), workspace.ErrAlreadyApplied), true)
	check(t, r.apply(patch, true))
	equal(t, "reversed", gittest.Read(t, r.Source, "text"), lines(map[int]string{17: "user"}))
	info, err := os.Stat(file)
	check(t, err)
	equal(t, "permissions", info.Mode().Perm(), 0o600)
}

func TestApplyingOrReversingTwiceSaysSoAndCheckOnlyTries(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]files{
		"a hunk that would fit again": {"a": strings.Repeat("same\n", 11)},
		"only a mode":                 {"a": "#!" + strings.Repeat("same\n", 10)},
	} {
		r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"a": strings.Repeat("same\n", 10)})})
		change.write(t, r.Root)
		patch := r.patch()
		check(t, r.Apply(t.Context(), workspace.ApplyConfig{Patch: patch, Check: true, Env: r.env}))
		equal(t, name+", reversed first", errors.Is(r.apply(patch, true), workspace.ErrNotApplied), true)
		check(t, r.apply(patch, false))
		equal(t, name+", applied twice", errors.Is(r.apply(patch, false), workspace.ErrAlreadyApplied), true)
		equal(t, name, read(t, r.Source), change)
	}
}

func TestAFailureHalfwayIsUndone(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"a": "1\n", "doomed": "1\n"})})
	check(t, os.Remove(filepath.Join(r.Root, "doomed")))
	files{"a": "2\n", "fresh/c": "x", "last/new": "x"}.write(t, r.Root)

	// The last step needs a folder where there is now a file, which stops root too.
	err := r.applyWhile(r.patch(), "echo mine >"+r.Source+"/last")
	wantError(t, err, "nothing was changed")
	equal(t, "the cause", errors.Is(err, syscall.ENOTDIR), true)
	equal(t, "files", read(t, r.Source), files{"a": "1\n", "doomed": "1\n", "last": "mine\n"})
	entries, err := os.ReadDir(r.Source)
	check(t, err)
	equal(t, "entries", len(entries), 3)
}

// applyWhile runs a shell command after the patch was found to fit, and before any file is swapped.
func (r run) applyWhile(patch, command string) error {
	git, err := exec.LookPath("git")
	check(r.t, err)
	bin := folder(r.t, files{"git": "#!#!/bin/sh\ncase $* in *checkout-index*) " + command + ";; esac\nexec " + git + ` "$@"`})
	return r.Apply(r.t.Context(), workspace.ApplyConfig{Patch: patch, Env: []string{"PATH=" + bin}})
}

func TestADamagedPatchChangesNothing(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"a": "1\n", "b": "1\n"})})
	check(t, r.apply(r.patch(), false)) // an empty patch
	files{"a": "2\n", "b": "2\n"}.write(t, r.Root)
	good := gittest.Read(t, "", r.patch())
	for want, patch := range map[string]string{
		"corrupt patch":             good[:len(good)-3],
		"not a git patch":           "hello\n",
		"not a file of the project": strings.ReplaceAll(good, "/b", "/../b"),
		"twice":                     good + good,
	} {
		wantError(t, r.apply(filepath.Join(folder(t, files{"p": patch}), "p"), false), want)
		equal(t, want, read(t, r.Source), files{"a": "1\n", "b": "1\n"})
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestPatchReportsItsWritersFailure(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: gittest.Dir(t)})
	files{"big": strings.Repeat("line\n", 100_000)}.write(t, r.Root)
	tracker := r.tracker()
	if err := tracker.Patch(t.Context(), fullDisk{}, r.Base.Tree, checkpoint(t, tracker).Tree); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v, want the writer's error", err)
	}
}

func TestAFileThatIsSavedDuringAnApplyIsKept(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{"a": "1\n", "b": "1\n"})
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	files{"a": "2\n", "b": "2\n"}.write(t, r.Root)
	wantError(t, r.applyWhile(r.patch(), "echo saved >"+dir+"/b"), "was saved while")
	equal(t, "files", read(t, dir), files{"a": "1\n", "b": "saved\n"})
}

func TestALinkInPlaceOfTheStateFolderHidesNothingFromThePatch(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{"src/code": "x", ".contractor": "-> src"})
	check(t, workspace.HideStateDir(dir))
	equal(t, "files", read(t, filepath.Join(dir, "src")), files{"code": "x"})
}

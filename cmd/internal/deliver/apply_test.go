//go:build unix

package deliver_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/cmd/internal/workspace/workspacetest"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git/gittest"
)

func TestThePatchIsExactWhateverTheUsersConfiguration(t *testing.T) {
	t.Parallel()
	workspacetest.InBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		traps := gittest.Dir(t)
		trap := "#!#!/bin/sh\ntouch " + traps + "/ran\n"
		gittest.Files{"program": trap, "post-checkout": trap, "reference-transaction": trap, "post-index-change": trap}.Write(t, traps)
		env := gittest.EnvWith(t, "[core]\nautocrlf=true\nsafecrlf=true\nquotepath=false\nhooksPath="+traps+"\nfsmonitor="+traps+"/program\n"+
			"[diff]\nnoprefix=true\nexternal="+traps+"/program\n[color]\nui=always\n[apply]\nwhitespace=fix\n"+
			"[commit]\ngpgsign=true\n[user]\nuseConfigOnly=true\n[status]\nshowUntrackedFiles=no\n")
		dir := gittest.Repository(t, gittest.Files{"bin": "\x00\x01", "crlf": "a\r\nb\r\n", "lf": "a\nb\n", "latin1": "caf\xe9\n", "tool": "x", "link": "-> bin", "old": "moved\n"})
		gittest.Git(t, dir, "config", "core.fileMode", "false")
		r := workspacetest.Isolate(t, workspace.Config{Dir: dir, Isolation: mode, Env: env})
		gittest.Equal(t, "files", gittest.ReadAll(t, r.Root), gittest.ReadAll(t, dir))
		gittest.Check(t, os.Rename(filepath.Join(r.Root, "old"), filepath.Join(r.Root, "new name")))
		gittest.Files{
			"bin": "\x00\x02", "crlf": "a\r\nc\r\n", "lf": "a\nb \n\n", "latin1": "th\xe9\n", "tool": "#!x", "link": "-> tool",
			"empty": "", "line\nbreak": "mixed\r\nends\n", "git~1": "x", "\"é\\": "x",
		}.Write(t, r.Root)
		r.RoundTrip()
		if _, err := os.Stat(filepath.Join(traps, "ran")); err == nil {
			t.Error("a program of the user's configuration ran")
		}
	})
}

func TestAttributesChangeNoByte(t *testing.T) {
	t.Parallel()
	workspacetest.InBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := gittest.Repository(t, gittest.Files{
			".gitattributes": "* text=auto\n*.bat eol=crlf\n*.id ident\n*.min -diff\n",
			"dos.txt":        "a\r\nb\r\n", "lf.bat": "a\nb\n", "crlf.bat": "a\r\nb\r\n", "a.id": "$Id$\nx\n",
		})
		r := workspacetest.Isolate(t, workspace.Config{Dir: dir, Isolation: mode})
		gittest.Equal(t, "the agent's status", gittest.Git(t, r.Root, "status", "--porcelain"), "")
		gittest.Files{"dos.txt": "a\r\nc\r\n", "lf.bat": "a\nc\n", "crlf.bat": "a\nb\n", "new.txt": "a\r\n", "a.id": "$Id$\ny\n", "a.min": "x"}.Write(t, r.Root)
		r.RoundTrip()
	})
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
	original := gittest.Files{"fine": "1\n", "text": lines(nil), "bin": "\x001", "doomed": "1\n"}
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, original)})
	gittest.Check(t, os.Remove(filepath.Join(r.Root, "doomed")))
	gittest.Files{"fine": "2\n", "text": lines(map[int]string{2: "agent"}), "bin": "\x002", "new": "agent\n", "dir/new": "x"}.Write(t, r.Root)
	patch := r.Patch()
	outside := gittest.Dir(t)
	for name, tc := range map[string]struct {
		edits gittest.Files
		want  []string
	}{
		"same lines":            {gittest.Files{"text": lines(map[int]string{2: "user"}), "bin": "\x003"}, []string{"bin", "text"}},
		"edited, then deleted":  {gittest.Files{"doomed": "user\n"}, []string{"doomed"}},
		"created by both":       {gittest.Files{"new": "user\n"}, []string{"new"}},
		"folder in the way":     {gittest.Files{"new/inner": "x"}, []string{"new/inner"}},
		"link to another place": {gittest.Files{"dir": "-> " + outside}, []string{"dir"}},
	} {
		r.Source = gittest.Folder(t, original)
		tc.edits.Write(t, r.Source)
		before := gittest.ReadAll(t, r.Source)
		err := r.Apply(patch, false)
		conflict, ok := errors.AsType[*deliver.ConflictError](err)
		if !ok {
			t.Fatalf("%s: got %v, want a conflict", name, err)
		}
		gittest.Equal(t, name, conflict.Files, tc.want)
		gittest.WantError(t, err, tc.want[0])
		gittest.Equal(t, name, gittest.ReadAll(t, r.Source), before)
	}
	gittest.Equal(t, "files outside", gittest.ReadAll(t, outside), gittest.Files{})
}

func TestTheUsersOtherEditsAndPermissionsSurvive(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"text": lines(nil)})})
	gittest.Files{"text": lines(map[int]string{2: "agent"})}.Write(t, r.Root)
	gittest.Files{"text": lines(map[int]string{17: "user"})}.Write(t, r.Source)
	file, patch := filepath.Join(r.Source, "text"), r.Patch()
	gittest.Check(t, os.Chmod(file, 0o600))
	gittest.Check(t, r.Apply(patch, false))
	gittest.Equal(t, "merged", gittest.Read(t, r.Source, "text"), lines(map[int]string{2: "agent", 17: "user"}))
	gittest.Equal(t, "applying twice", errors.Is(r.Apply(patch, false), deliver.ErrAlreadyApplied), true)
	gittest.Check(t, r.Apply(patch, true))
	gittest.Equal(t, "reversed", gittest.Read(t, r.Source, "text"), lines(map[int]string{17: "user"}))
	info, err := os.Stat(file)
	gittest.Check(t, err)
	gittest.Equal(t, "permissions", info.Mode().Perm(), 0o600)
}

func TestApplyingOrReversingTwiceSaysSoAndCheckOnlyTries(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]gittest.Files{
		"a hunk that would fit again": {"a": strings.Repeat("same\n", 11)},
		"only a mode":                 {"a": "#!" + strings.Repeat("same\n", 10)},
	} {
		r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"a": strings.Repeat("same\n", 10)})})
		change.Write(t, r.Root)
		patch := r.Patch()
		_, err := deliver.Apply(t.Context(), deliver.ApplyConfig{Folder: r.Source, Patch: patch, Check: true, Env: r.Env})
		gittest.Check(t, err)
		gittest.Equal(t, name+", reversed first", errors.Is(r.Apply(patch, true), deliver.ErrNotApplied), true)
		gittest.Check(t, r.Apply(patch, false))
		gittest.Equal(t, name+", applied twice", errors.Is(r.Apply(patch, false), deliver.ErrAlreadyApplied), true)
		gittest.Equal(t, name, gittest.ReadAll(t, r.Source), change)
	}
}

func TestAFailureHalfwayIsUndone(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"a": "1\n", "doomed": "1\n"})})
	gittest.Check(t, os.Remove(filepath.Join(r.Root, "doomed")))
	gittest.Files{"a": "2\n", "fresh/c": "x", "last/new": "x"}.Write(t, r.Root)

	// The last step needs a folder where there is now a file, which stops root too.
	err := applyWhile(t, r, r.Patch(), "echo mine >"+r.Source+"/last")
	gittest.WantError(t, err, "nothing was changed")
	gittest.Equal(t, "the cause", errors.Is(err, syscall.ENOTDIR), true)
	gittest.Equal(t, "files", gittest.ReadAll(t, r.Source), gittest.Files{"a": "1\n", "doomed": "1\n", "last": "mine\n"})
	entries, err := os.ReadDir(r.Source)
	gittest.Check(t, err)
	gittest.Equal(t, "entries", len(entries), 3)
}

func TestAFileThatIsSavedDuringAnApplyIsKept(t *testing.T) {
	t.Parallel()
	dir := gittest.Folder(t, gittest.Files{"a": "1\n", "b": "1\n"})
	r := workspacetest.Isolate(t, workspace.Config{Dir: dir})
	gittest.Files{"a": "2\n", "b": "2\n"}.Write(t, r.Root)
	gittest.WantError(t, applyWhile(t, r, r.Patch(), "echo saved >"+dir+"/b"), "was saved while")
	gittest.Equal(t, "files", gittest.ReadAll(t, dir), gittest.Files{"a": "1\n", "b": "saved\n"})
}

func TestALinkInPlaceOfTheStateFolderHidesNothingFromThePatch(t *testing.T) {
	t.Parallel()
	dir := gittest.Folder(t, gittest.Files{"src/code": "x", ".contractor": "-> src"})
	gittest.Check(t, files.HideStateDir(dir))
	gittest.Equal(t, "files", gittest.ReadAll(t, filepath.Join(dir, "src")), gittest.Files{"code": "x"})
}

// applyWhile runs a shell command after the patch was found to fit, and before any file is swapped.
func applyWhile(t *testing.T, r workspacetest.Run, patch checkpoint.Patch, command string) error {
	git, err := exec.LookPath("git")
	gittest.Check(t, err)
	bin := gittest.Folder(t, gittest.Files{"git": "#!#!/bin/sh\ncase $* in *checkout-index*) " + command + ";; esac\nexec " + git + ` "$@"`})
	r.Env = []string{"PATH=" + bin}
	return r.Apply(patch, false)
}

func TestFilesWithAFilterArePatchedInFull(t *testing.T) {
	t.Parallel()
	workspacetest.InBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := gittest.WithFilter(t)
		// This one drops lines, as a filter for notebooks drops their output.
		gittest.Git(t, dir, "config", "filter.strip.clean", "grep -v output")
		gittest.Files{".gitattributes": "*.secret filter=rot\n*.nb filter=strip\n", "a.nb": "code\noutput 1\n"}.Write(t, dir)
		gittest.Commit(t, dir, "Add a notebook")
		r := workspacetest.Isolate(t, workspace.Config{Dir: dir, Isolation: mode})
		gittest.Files{"a.secret": "def\n", "b.secret": "ghi\n", "a.nb": "code\noutput 2\n"}.Write(t, r.Root)
		r.RoundTrip()
	})
}

func TestAFileThatHasItsChangeAlreadyIsSkippedBothWays(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"old": "1\n"})})
	gittest.Files{"old": "2\n", "pulled": "x"}.Write(t, r.Root)
	gittest.Files{"pulled": "x"}.Write(t, r.Source)
	patch := r.Patch()
	gittest.Check(t, r.Apply(patch, false))
	gittest.Equal(t, "applied", gittest.ReadAll(t, r.Source), gittest.Files{"old": "2\n", "pulled": "x"})
	gittest.Check(t, r.Apply(patch, true))
	gittest.Equal(t, "reversed", gittest.ReadAll(t, r.Source), gittest.Files{"old": "1\n", "pulled": "x"})
}

func TestADamagedPatchChangesNothing(t *testing.T) {
	t.Parallel()
	original := gittest.Files{"a": lines(nil), "b": "1\n"}
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, original)})
	gittest.Check(t, r.Apply(r.Patch(), false)) // an empty patch
	gittest.Files{"a": lines(map[int]string{2: "x", 17: "y", 3: "z"}), "b": "2\n"}.Write(t, r.Root)
	patch := r.Patch()
	good := gittest.Read(t, "", patch.Path)
	damaged := []string{"hello\n", strings.ReplaceAll(good, "/b", "/../b"), good + good, strings.Replace(good, "+z", "+w", 1)}
	for cut := range len(good) {
		if cut == 0 || good[cut-1] == '\n' || cut%41 == 0 {
			damaged = append(damaged, good[:cut])
		}
	}
	for _, sum := range []string{"with", "without"} { // a patch of the first release has none
		for _, text := range damaged {
			gittest.Check(t, os.WriteFile(patch.Path, []byte(text), 0o600))
			_, err := deliver.Apply(t.Context(), deliver.ApplyConfig{Folder: r.Source, Patch: patch, Files: 2, Env: r.Env})
			if !errors.Is(err, checkpoint.ErrAltered) {
				t.Fatalf("%s a checksum, got %v for:\n%s", sum, err, text)
			}
			gittest.Equal(t, "files", gittest.ReadAll(t, r.Source), original)
		}
		gittest.Check(t, os.RemoveAll(patch.Versions))
	}
}

func TestADeletedFileComesBackWithItsPermissions(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Repository(t, gittest.Files{"key": "x"})})
	file := filepath.Join(r.Source, "key")
	gittest.Check(t, errors.Join(os.Chmod(file, 0o600), os.Remove(filepath.Join(r.Root, "key"))))
	r.RoundTrip()
	info, err := os.Stat(file)
	gittest.Check(t, err)
	gittest.Equal(t, "permissions", info.Mode().Perm(), 0o600)
}

func TestACheckoutOfAnotherUserWorksOnceGitAllowsIt(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	dir := gittest.New(t)
	gittest.Check(t, exec.Command("chown", "-R", "12345", dir).Run())
	r := workspacetest.Isolate(t, workspace.Config{Dir: dir, Env: gittest.EnvWith(t, "[safe]\ndirectory = "+dir)})
	gittest.Files{"README.md": "changed\n"}.Write(t, r.Root)
	r.RoundTrip()
	owned, err := exec.Command("find", filepath.Join(dir, "README.md"), "-user", "12345").Output()
	gittest.Check(t, err)
	gittest.Equal(t, "the patched file keeps its owner", len(owned) > 0, true)
}

func TestAPlainFolderStaysPlainAfterGitInit(t *testing.T) {
	t.Parallel()
	dir := gittest.Folder(t, gittest.Files{"a": "1\n"})
	r := workspacetest.Isolate(t, workspace.Config{Dir: dir, Isolation: workspace.None})
	gittest.Git(t, dir, "init", "--quiet")
	gittest.Files{"a": "2\n"}.Write(t, dir)
	gittest.Check(t, r.Apply(r.Patch(), true))
	gittest.Equal(t, "files", gittest.ReadAll(t, dir), gittest.Files{"a": "1\n"})
}

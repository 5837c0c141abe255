package harnesstest

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

// systemTools are all that a Machine borrows from the real one's PATH, unless a test asks for more.
const systemTools = `awk basename bash cat chmod cp cut date dd diff dirname echo env false find git grep head id kill
	ln ls mkdir mkfifo mktemp mv nohup od printenv printf ps pwd readlink realpath rm rmdir sed seq setsid sh sleep
	sort stat tail tee test touch tr true uname wc which xargs yes`

// A Machine is a worker made from nothing: a fresh HOME, and a PATH of one folder that holds git, a
// shell with its usual tools, and only the agents that were set up. It is removed with the test.
type Machine struct {
	Home string
	Bin  string // the whole PATH

	t     testing.TB
	root  string
	extra []string // NAME=value
}

// NewMachine returns a machine with no agent. It skips the test on Windows.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("test machines need a Unix shell")
	}
	// Codex's sandbox lets commands write anywhere under /tmp, which would hide what it forbids.
	root, err := os.MkdirTemp("/var/tmp", "runhost-test-") //nolint:usetesting // t.TempDir is under /tmp
	if err != nil {
		root = t.TempDir()
	}
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })

	m := &Machine{t: t, root: root, Home: filepath.Join(root, "home"), Bin: filepath.Join(root, "bin")}
	for _, dir := range []string{m.Home, m.Bin, m.tmp()} {
		must(t, os.Mkdir(dir, 0o700))
	}
	for name := range strings.FieldsSeq(systemTools) {
		if path, err := exec.LookPath(name); err == nil {
			m.Link(name, path)
		}
	}
	m.WriteFile(".gitconfig", "[user]\n\tname = Test\n\temail = test@example.com\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n")
	return m
}

func (m *Machine) tmp() string { return filepath.Join(m.root, "tmp") }

// Env returns the machine's whole environment, as NAME=value pairs.
func (m *Machine) Env() []string {
	return append([]string{
		"HOME=" + m.Home, "PATH=" + m.Bin, "TMPDIR=" + m.tmp(), "LANG=C.UTF-8", "TERM=dumb", "GIT_CONFIG_NOSYSTEM=1",
	}, m.extra...)
}

// Setenv adds a variable to later results of [Machine.Env] and [Machine.Request].
func (m *Machine) Setenv(name, value string) { m.extra = append(m.extra, name+"="+value) }

// WriteFile creates or replaces a file below HOME, with the folders that lead to it, and returns its path.
func (m *Machine) WriteFile(name, content string) string {
	m.t.Helper()
	path := filepath.Join(m.Home, name)
	must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(m.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// ReadFile returns the content of a file below HOME.
func (m *Machine) ReadFile(name string) string {
	m.t.Helper()
	content, err := os.ReadFile(filepath.Join(m.Home, name))
	must(m.t, err)
	return string(content)
}

// Link puts the program at path on PATH under name, in place of any other.
func (m *Machine) Link(name, path string) {
	m.t.Helper()
	must(m.t, os.Symlink(path, m.vacate(name)))
}

// vacate frees a name on PATH, so that nothing is written through a link to a real program.
func (m *Machine) vacate(name string) string {
	path := filepath.Join(m.Bin, name)
	os.Remove(path)
	return path
}

// Script puts a shell script on PATH, and returns its path.
func (m *Machine) Script(name, body string) string {
	m.t.Helper()
	path := m.vacate(name)
	// A process forked while the file is open would keep it busy, and impossible to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(m.t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

// Dir returns a new empty folder on the machine.
func (m *Machine) Dir() string {
	m.t.Helper()
	dir, err := os.MkdirTemp(m.root, "dir-")
	must(m.t, err)
	return dir
}

// Repo returns a new repository on branch main, whose one commit holds README.md.
func (m *Machine) Repo() string {
	m.t.Helper()
	dir := m.Dir()
	m.Sh(dir, `git init -q --template= -b main && echo '# Sample' >README.md && git add . && git commit -qm Start`)
	return dir
}

// Worktree returns a linked worktree, on a branch of its own, of a new [Machine.Repo].
func (m *Machine) Worktree() string {
	m.t.Helper()
	dir := m.Dir()
	m.Sh(m.Repo(), "git worktree add -q -b work "+Quote(dir))
	return dir
}

// Sh runs a shell script in dir, and returns its output without the final newline. A failure ends the test.
func (m *Machine) Sh(dir, script string) string {
	m.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(m.Bin, "sh"), "-c", script)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, m.Env(), &stderr
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Request returns a request for write access to dir, with a new state folder.
func (m *Machine) Request(dir string) harness.Request {
	m.t.Helper()
	return harness.Request{
		Dir: dir, StateDir: m.Dir(), Access: harness.Write,
		Env: proc.Environment{Ambient: m.Env()},
		Log: slog.New(slog.NewTextHandler(m.t.Output(), nil)),
	}
}

// Survivors describes the live processes that work in one of the machine's folders or have its HOME.
// It needs Linux's /proc, and elsewhere finds none.
func (m *Machine) Survivors() (found []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well-formed
	for _, process := range processes {
		// A process that cannot be read has ended, or is another user's.
		cwd, _ := os.Readlink(process + "/cwd")
		environ, _ := os.ReadFile(process + "/environ")
		if strings.HasPrefix(cwd, m.root+"/") || slices.Contains(strings.Split(string(environ), "\x00"), "HOME="+m.Home) {
			argv, _ := os.ReadFile(process + "/cmdline")
			found = append(found, fmt.Sprintf("%s (%s)", filepath.Base(process), strings.ReplaceAll(string(argv), "\x00", " ")))
		}
	}
	return found
}

// WantNoSurvivors fails the test if [Machine.Survivors] finds any.
func (m *Machine) WantNoSurvivors() {
	m.t.Helper()
	if survivors := m.Survivors(); len(survivors) > 0 {
		m.t.Errorf("processes survived: %q", survivors)
	}
}

// Quote makes text one word of a shell command.
// It panics at a control character other than a newline.
func Quote(text string) string {
	lines := strings.Split(text, "\n") // the library takes a newline only for Bash
	for i, line := range lines {
		var err error
		if lines[i], err = syntax.Quote(line, syntax.LangPOSIX); err != nil {
			panic(err)
		}
	}
	return strings.Join(lines, "'\n'")
}

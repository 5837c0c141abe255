// Package workspace makes every call of git: it inspects repositories, isolates
// runs, takes checkpoints, and writes and applies patches.
//
// A checkpoint holds files as they are on disk. Line endings are never
// converted and nested repositories count as plain folders, so a patch between
// two checkpoints applies byte for byte. Only a file with a clean filter, such
// as Git LFS, is stored in its filtered form; patches carry its real content.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/runhost/harness/proc"
)

const (
	maxStderr = 8 << 10
	// pipeGrace bounds the wait for a filter or ssh that outlives git and holds its pipes.
	pipeGrace = 500 * time.Millisecond
)

// overrides switch off whatever in a configuration runs programs, starts
// background work or changes the layout of an index. Settings that describe the
// files, such as ignore rules and filters, stay in force.
var overrides = []string{
	"safe.directory=*",
	"core.hooksPath=" + os.DevNull,
	"core.fsmonitor=false",
	"core.untrackedCache=false",
	"core.splitIndex=false",
	"core.ignoreStat=false",
	"core.safecrlf=false",
	"index.sparse=false",
	"gc.auto=0",
	"maintenance.auto=false",
	"submodule.recurse=false",
	"i18n.commitEncoding=UTF-8",
}

// inherited lists the GIT_ variables that reach git: where it and its
// configuration are installed, and how it reaches a remote.
var inherited = []string{
	"GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	"GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSH_VARIANT", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH",
}

var fixedEnv = []string{
	"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
	"GIT_AUTHOR_NAME=contractor", "GIT_AUTHOR_EMAIL=contractor@localhost",
	"GIT_COMMITTER_NAME=contractor", "GIT_COMMITTER_EMAIL=contractor@localhost",
}

// git is one way to call git. Its methods return changed copies.
type git struct {
	path   string
	dir    string
	env    []string
	config []string
}

func newGit(dir string, env []string) (git, error) {
	dir, err := realDir(dir)
	if err != nil {
		return git{}, err
	}
	path, err := proc.LookPath("git", dir, env)
	if err != nil {
		return git{}, fmt.Errorf("%w: install git 2.38 or later", err)
	}
	clean := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return strings.HasPrefix(name, "GIT_") && !slices.Contains(inherited, name)
	})
	return git{path: path, dir: dir, env: append(clean, fixedEnv...), config: overrides}, nil
}

// realDir returns the absolute path of an existing directory, as git would print it.
func realDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	return filepath.EvalSymlinks(dir)
}

func (g git) withEnv(pairs ...string) git {
	g.env = slices.Concat(g.env, pairs)
	return g
}

func (g git) withConfig(pairs ...string) git {
	g.config = slices.Concat(g.config, pairs)
	return g
}

func (g git) withIndex(path string) git { return g.withEnv("GIT_INDEX_FILE=" + path) }

func (g git) withWorkTree(dir string) git {
	g.dir = dir
	return g.withEnv("GIT_WORK_TREE=" + dir)
}

// stream runs git with the given standard input and output, either of which may be nil.
func (g git) stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	var argv []string
	for _, pair := range g.config {
		argv = append(argv, "-c", pair)
	}
	var stderr headBuffer
	cmd := exec.CommandContext(ctx, g.path, append(argv, args...)...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = g.dir, g.env, pipeGrace
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, &stderr
	detach(cmd)
	runtime.LockOSThread() // git may be tied to this thread, which no other goroutine must end
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return &gitError{command: args[0], stderr: strings.TrimSpace(string(stderr)), err: err}
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.stream(ctx, nil, nil, args...)
}

// text returns git's output without its final newline.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, nil, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// lookup is text for commands that exit 1 when there is nothing to print.
func (g git) lookup(ctx context.Context, args ...string) (string, error) {
	out, err := g.text(ctx, args...)
	if exitCode(err) == 1 {
		return "", nil
	}
	return out, err
}

// list returns the NUL-terminated records of git's output.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	var out strings.Builder
	err := g.stream(ctx, nil, &out, args...)
	return splitRecords(out.String()), err
}

// feed is list with records as the input. Without any, git is not run.
func (g git) feed(ctx context.Context, records []string, args ...string) ([]string, error) {
	if len(records) == 0 {
		return nil, nil
	}
	var out strings.Builder
	err := g.stream(ctx, strings.NewReader(strings.Join(records, "\x00")+"\x00"), &out, args...)
	return splitRecords(out.String()), err
}

func splitRecords(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

type gitError struct {
	command string
	stderr  string
	err     error
}

func (e *gitError) Error() string {
	if e.stderr == "" {
		return fmt.Sprintf("git %s: %v", e.command, e.err)
	}
	return fmt.Sprintf("git %s: %v: %s", e.command, e.err, e.stderr)
}

func (e *gitError) Unwrap() error { return e.err }

// exitCode returns the status with which git failed, or 0 if err is something else.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

// complains reports whether err is a failure of git that mentions text.
func complains(err error, text string) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.stderr, text)
}

// headBuffer keeps the first maxStderr bytes.
type headBuffer []byte

func (b *headBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxStderr-len(*b))]...)
	return len(p), nil
}

// checkRevisions refuses input that git would read as an option.
func checkRevisions(revisions ...string) error {
	for _, revision := range revisions {
		if revision == "" || strings.HasPrefix(revision, "-") {
			return fmt.Errorf("%q is not a revision", revision)
		}
	}
	return nil
}

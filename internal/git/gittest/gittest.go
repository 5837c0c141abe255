// Package gittest makes git repositories for tests, apart from the machine's
// git configuration, home and identity.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Env returns an environment with the machine's PATH, an empty HOME and a made-up git identity.
func Env(t testing.TB) []string {
	t.Helper()
	return environment(t.TempDir())
}

func environment(home string) []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	if root := os.Getenv("SystemRoot"); root != "" {
		env = append(env, "SystemRoot="+root)
	}
	return env
}

// Dir returns an empty temporary folder whose path has no symbolic link, as git would print it.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Init returns a new repository on branch main, without a commit. The flags go to git init.
func Init(t testing.TB, flags ...string) string {
	t.Helper()
	dir := Dir(t)
	Git(t, dir, append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, flags...)...)
	return dir
}

// New is Init with one commit, which holds README.md.
func New(t testing.TB, flags ...string) string {
	t.Helper()
	dir := Init(t, flags...)
	Write(t, dir, "README.md", "# Sample\n")
	Commit(t, dir, "Start")
	return dir
}

// Write creates or replaces a file below dir, and the folders that lead to it.
func Write(t testing.TB, dir, name, content string) {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
}

// Read returns the content of a file below dir.
func Read(t testing.TB, dir, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// Commit commits everything in dir, even if that is nothing, and returns the commit's id.
func Commit(t testing.TB, dir, message string) string {
	t.Helper()
	Git(t, dir, "add", "--all")
	Git(t, dir, "commit", "--quiet", "--allow-empty", "--allow-empty-message", "--message", message)
	return Git(t, dir, "rev-parse", "HEAD")
}

// Git runs git in dir and returns its output without the final newline. A failure ends the test.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", append([]string{"-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environment(os.DevNull), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

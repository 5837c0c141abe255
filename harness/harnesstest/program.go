package harnesstest

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Program returns the absolute path of pi, claude, codex, codex.js, opencode, gh, node or temporal in the
// pinned install. It never looks at PATH, where a CLI might have a real login. If the program is
// missing the test is skipped, or fails when CI is set.
func Program(t testing.TB, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skipf("the pinned %s is only set up on Unix", name)
	}
	place, known := places()[name]
	if !known {
		t.Fatalf("%s is not one of the pinned programs", name)
	}
	path, err := filepath.Abs(filepath.Join(installDir(), place))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		report := t.Skipf
		if os.Getenv("CI") != "" {
			report = t.Fatalf
		}
		report("the pinned %s is not installed; run .ci/install-agents (%v)", name, err)
	}
	return path
}

func places() map[string]string {
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	// Codex's npm command, codex.js, only finds this program and becomes it, which takes Node a third of a test's time.
	target := strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64", "linux", "unknown-linux-musl", "darwin", "apple-darwin").
		Replace(runtime.GOARCH + "-" + runtime.GOOS)
	return map[string]string{
		"pi":       "node_modules/.bin/pi",
		"claude":   "node_modules/.bin/claude",
		"codex":    "node_modules/@openai/codex-" + platform + "/vendor/" + target + "/bin/codex",
		"codex.js": "node_modules/.bin/codex",
		"opencode": "opencode/node_modules/opencode-" + platform + "/bin/opencode",
		"gh":       "env/bin/gh",
		"node":     "env/bin/node",
		"temporal": "temporal/bin/temporal",
	}
}

func installDir() string {
	if dir := os.Getenv("RUNHOST_AGENTS"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".cache", "runhost-agents")
}

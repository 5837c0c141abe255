package codex

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/sandbox"
)

// sandboxMode is a value of --sandbox.
type sandboxMode string

const (
	readOnly       sandboxMode = "read-only"
	workspaceWrite sandboxMode = "workspace-write"
	fullAccess     sandboxMode = "danger-full-access"
)

// policyTypes has each mode as a turn spells it.
var policyTypes = map[sandboxMode]string{readOnly: "readOnly", workspaceWrite: "workspaceWrite", fullAccess: "dangerFullAccess"}

func (m sandboxMode) writable() bool { return m == workspaceWrite || m == fullAccess }

// sandboxPolicy is a sandbox in full.
type sandboxPolicy struct {
	Type                string   `json:"type"`
	WritableRoots       []string `json:"writableRoots,omitempty"`
	NetworkAccess       bool     `json:"networkAccess,omitempty"`
	ExcludeSlashTmp     bool     `json:"excludeSlashTmp,omitempty"`
	ExcludeTmpdirEnvVar bool     `json:"excludeTmpdirEnvVar,omitempty"`
}

// outerSandbox returns what is left of the host's sandbox if Codex is to build its own inside it.
func outerSandbox(req harness.Request, opts options) (*sandbox.Policy, error) {
	asked := req.Launcher.Sandbox
	if opts.sandbox == fullAccess {
		return asked, nil
	}
	left := asked.Allowing(opts.addedDirs(req)...).Nesting()
	if left == nil && asked != nil && len(asked.Hidden) > 0 {
		return nil, harness.Errorf(harness.Binary, "nothing can be hidden from Codex in its own %s sandbox, since this machine allows no mounts; "+
			"give it write access with no sandbox of its own, use another agent, or move those files away", opts.sandbox)
	}
	return left, nil
}

// turnSandbox returns the sandbox for a session's turns. It widens workspace-write, as the user
// configured it, by what building and committing need.
func turnSandbox(ctx context.Context, req harness.Request, opts options, configured sandboxPolicy) sandboxPolicy {
	if opts.sandbox != workspaceWrite {
		return sandboxPolicy{Type: policyTypes[opts.sandbox]}
	}
	roots := slices.Concat(configured.WritableRoots, gitDirs(ctx, req), cacheDirs(req.Env), opts.addedDirs(req))
	slices.Sort(roots)
	configured.Type, configured.WritableRoots = policyTypes[workspaceWrite], slices.Compact(roots)
	return configured
}

// ruleProofProfile returns the permissions for a read-only session of a user who has rules, or else
// nil. Codex runs a command that a rule allows outside the sandbox, unasked, unless the sandbox
// also forbids some reading. So this one hides the rules' own folder.
func (srv *server) ruleProofProfile() object {
	rules, err := filepath.EvalSymlinks(filepath.Join(srv.home, "rules"))
	if err != nil || !filepath.IsAbs(rules) || srv.opts.sandbox != readOnly {
		return nil
	}
	return object{"extends": ":read-only", "filesystem": object{rules: "deny"}}
}

func (o options) addedDirs(req harness.Request) (dirs []string) {
	for _, dir := range o.addDirs {
		dirs = append(dirs, absolute(req.Dir, dir))
	}
	return dirs
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// gitDirs returns where a commit writes, or nothing outside a repository. For a linked worktree
// that leaves out the hooks and the config of the user's repository.
func gitDirs(ctx context.Context, req harness.Request) []string {
	git := link.CLI{Argv: []string{"git", "rev-parse", "--absolute-git-dir", "--git-common-dir"}, Env: environment(req)}
	result, err := link.Probe(ctx, req, git)
	own, common, ok := strings.Cut(strings.TrimSpace(string(result.Stdout)), "\n")
	if err != nil || !result.Exit.Success() || !ok {
		return nil
	}
	dirs := []string{filepath.Clean(own)}
	for _, name := range []string{"objects", "refs", "logs", "reftable", "lfs"} {
		dirs = append(dirs, filepath.Join(absolute(req.Dir, common), name))
	}
	return existing(dirs)
}

// cacheDirs returns where toolchains keep what they build and download.
func cacheDirs(env proc.Environment) []string {
	home := env.Home()
	place := func(name string, usual ...string) string {
		return cmp.Or(env.Get(name), filepath.Join(home, filepath.Join(usual...)))
	}
	cache := place("XDG_CACHE_HOME", ".cache")
	if filepath.IsAbs(cache) {
		_ = os.Mkdir(cache, 0o700) // usually there; if not, nothing in the sandbox could make it
	}
	cargo := place("CARGO_HOME", ".cargo")
	return existing([]string{
		cache, filepath.Join(home, "Library", "Caches"),
		env.Get("GOCACHE"), env.Get("GOMODCACHE"), filepath.Join(place("GOPATH", "go"), "pkg"),
		filepath.Join(cargo, "registry"), filepath.Join(cargo, "git"),
		filepath.Join(home, ".npm"), filepath.Join(place("PNPM_HOME", ".local", "share", "pnpm"), "store"),
		filepath.Join(place("BUN_INSTALL", ".bun"), "install", "cache"), env.Get("TURBO_CACHE_DIR"),
		place("GRADLE_USER_HOME", ".gradle"), filepath.Join(home, ".m2", "repository"),
	})
}

func existing(dirs []string) []string {
	return slices.DeleteFunc(dirs, func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || !info.IsDir() || !filepath.IsAbs(dir)
	})
}

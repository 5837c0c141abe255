package confine

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
)

// devices are those that git, terminals and Python's multiprocessing write to.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

// toolCaches are where tools keep what they build and download. None holds a setting or a program that the user's shell runs.
var toolCaches = []struct {
	tool   string // without it on the PATH, the folder is not made
	root   harness.Folder
	inside string
}{
	{"sh", harness.Folder{Variable: "XDG_CACHE_HOME", Usual: ".cache"}, ""},
	{"go", harness.Folder{Variable: "GOCACHE", Usual: ".cache"}, ""},
	{"go", harness.Folder{Variable: "GOMODCACHE", Usual: ".cache"}, ""},
	{"go", harness.Folder{Variable: "GOPATH", Usual: "go"}, "pkg"},
	{"npm", harness.Folder{Variable: "npm_config_cache", Usual: ".npm"}, ""},
	{"pnpm", harness.Folder{Variable: "PNPM_HOME", Usual: ".local/share/pnpm"}, "store"},
	{"yarn", harness.Folder{Usual: ".yarn"}, "berry"},
	{"bun", harness.Folder{Variable: "BUN_INSTALL", Usual: ".bun"}, "install/cache"},
	{"cargo", harness.Folder{Variable: "CARGO_HOME", Usual: ".cargo"}, "registry"},
	{"cargo", harness.Folder{Variable: "CARGO_HOME", Usual: ".cargo"}, "git"},
	{"gradle", harness.Folder{Variable: "GRADLE_USER_HOME", Usual: ".gradle"}, ""},
	{"mvn", harness.Folder{Usual: ".m2"}, "repository"},
	{"dotnet", harness.Folder{Usual: ".nuget"}, "packages"},
}

// credentialStores lie below the user's home.
var credentialStores = strings.Fields(`
	.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf .vault-token
	.password-store .terraform.d .gem/credentials .cargo/credentials .cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties
	.config/gh .config/glab-cli .config/hub .config/gcloud .config/git/credentials .config/rclone .config/op
	.local/share/keyrings .local/share/opencode/auth.json .claude.json .cache/huggingface/token
	.mozilla .config/google-chrome .config/chromium .bash_history .zsh_history`)

// presets are names for the hosts of the usual package registries.
var presets = map[string][]string{
	"npm":      {"registry.npmjs.org", "registry.yarnpkg.com"},
	"pypi":     {"pypi.org", "files.pythonhosted.org"},
	"go":       {"proxy.golang.org", "sum.golang.org"},
	"cargo":    {"crates.io", "*.crates.io"},
	"maven":    {"repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "services.gradle.org"},
	"rubygems": {"rubygems.org", "index.rubygems.org"},
	"github":   {"github.com", "*.github.com", "*.githubusercontent.com"},
}

func expand(names []string) (hosts []string) {
	for _, name := range names {
		if preset, ok := presets[name]; ok {
			hosts = append(hosts, preset...)
		} else {
			hosts = append(hosts, name)
		}
	}
	return hosts
}

// places finds paths by the user's environment.
type places struct{ env proc.Environment }

func (p places) home() string { return filepath.Clean(p.env.Get("HOME")) }

func (p places) folder(f harness.Folder) string {
	first, _, _ := strings.Cut(p.env.Get(f.Variable), string(filepath.ListSeparator)) // as of GOPATH
	if first == "" {
		return filepath.Join(p.home(), f.Usual)
	}
	return filepath.Join(first, f.Inside)
}

// temporary returns the machine's own. Too many programs name /tmp outright for an agent to work without it.
func (p places) temporary() []string { return []string{"/tmp", "/var/tmp", p.env.Get("TMPDIR")} }

func (p places) caches() (dirs []string) {
	for _, cache := range toolCaches {
		dir := filepath.Join(p.folder(cache.root), cache.inside)
		if _, err := proc.LookPath(cache.tool, "", p.env.Ambient); err == nil || files.IsDir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return slices.Compact(dirs)
}

// strictCache is shared by strict runs, since a cold cache is slow, and by nothing else, since they may poison it.
func (p places) strictCache() string {
	return filepath.Join(p.folder(harness.Folder{Variable: "XDG_CACHE_HOME", Usual: ".cache"}), "runhost-strict")
}

func (p places) strictCaches() (env []string) {
	for _, name := range []string{"XDG_CACHE_HOME", "GOCACHE", "GOPATH", "GOMODCACHE", "npm_config_cache", "CARGO_HOME", "GRADLE_USER_HOME"} {
		env = append(env, name+"="+filepath.Join(p.strictCache(), strings.ToLower(name)))
	}
	return env
}

func (p places) credentials() []string {
	paths := []string{"/run/docker.sock", "/run/containerd", "/run/dbus", p.env.Get("XDG_RUNTIME_DIR"), p.env.Get("SSH_AUTH_SOCK")}
	for _, name := range credentialStores {
		paths = append(paths, filepath.Join(p.home(), name))
		if inConfig, ok := strings.CutPrefix(name, ".config/"); ok && p.env.Get("XDG_CONFIG_HOME") != "" {
			paths = append(paths, filepath.Join(p.env.Get("XDG_CONFIG_HOME"), inConfig))
		}
	}
	return paths
}

func (p places) upstream() func(*url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(p.env.Get(name), p.env.Get(strings.ToLower(name))) }
	return (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
}

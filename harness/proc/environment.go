package proc

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// baseNames are the variables that every built-in agent gets. None is a credential, though a
// proxy's URL may hold one.
var baseNames = []string{
	// The user and their paths.
	"HOME", "PATH", "SHELL", "USER", "LOGNAME", "TMPDIR", "TMP", "TEMP",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR",
	// Locale and terminal.
	"LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC",
	"LC_TIME", "TZ", "TERM", "NO_COLOR",
	// Proxies.
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	// Certificates.
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
	// Toolchain homes.
	"GOROOT", "GOPATH", "GOBIN", "GOCACHE", "GOMODCACHE", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME",
	"GRADLE_USER_HOME", "MAVEN_HOME", "ANDROID_HOME", "DOTNET_ROOT", "NVM_DIR", "VOLTA_HOME", "PNPM_HOME",
	"BUN_INSTALL", "DENO_DIR", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "RBENV_ROOT", "GEM_HOME", "GEM_PATH",
	"ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "DEVELOPER_DIR", "SDKROOT",
	// Git's identity, and the files that may give it.
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	// What programs need on Windows.
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "USERNAME", "USERPROFILE", "HOMEDRIVE", "HOMEPATH",
	"APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
}

// An Environment decides which variables a command sees. Wherever it takes names, one that ends in
// "*" stands for all with that prefix. Its results are sorted, and never nil.
type Environment struct {
	// Ambient is all that the host has, as NAME=value pairs. Of two with one name, the later counts.
	Ambient []string
	// Pass holds the names that the user asked to pass on.
	Pass []string
	// Set holds NAME=value pairs that every command gets. They override Ambient.
	Set []string
	// Defaults holds NAME=value pairs that every command gets, unless it gets that name from Ambient or Set.
	Defaults []string
}

// Lookup returns a variable of Set or Ambient, whether or not commands get it.
func (e Environment) Lookup(name string) (string, bool) {
	if value, ok := lookup(e.Set, name); ok {
		return value, true
	}
	return lookup(e.Ambient, name)
}

// Get is like Lookup, but does not tell an empty variable from one that is not set.
func (e Environment) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Home returns the user's home folder, or "" if no variable names it by an absolute path.
func (e Environment) Home() string {
	for _, name := range []string{"HOME", "USERPROFILE"} {
		if home := e.Get(name); filepath.IsAbs(home) {
			return home
		}
	}
	return ""
}

// Getenv is like [os.Getenv], but reads the given NAME=value pairs.
func Getenv(env []string, name string) string { return Environment{Ambient: env}.Get(name) }

// Agent returns the environment of a built-in agent: a base list of names that are no secrets (paths,
// locale, proxies, certificates, toolchain homes, git identity), the names of its own route, Pass and
// Set. It leaves out the withheld names, even where they are named.
func (e Environment) Agent(own, withheld []string) []string {
	return slices.DeleteFunc(e.Only(slices.Concat(baseNames, own, e.Pass)), func(pair string) bool {
		return matches(withheld, pair)
	})
}

// Only returns the named variables, Set and Defaults.
func (e Environment) Only(names []string) []string {
	named := slices.DeleteFunc(slices.Clone(e.Ambient), func(pair string) bool { return !matches(names, pair) })
	env := lastOfEach(slices.Concat(e.Defaults, named, e.Set))
	slices.Sort(env)
	return env
}

func matches(patterns []string, pair string) bool {
	name := nameOf(pair)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, wild := strings.CutSuffix(nameOf(pattern), "*")
		return name == prefix || wild && strings.HasPrefix(name, prefix)
	})
}

func lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if nameOf(pair) == nameOf(name) {
			_, value, ok := strings.Cut(pair, "=")
			return value, ok
		}
	}
	return "", false
}

// lastOfEach drops the pairs that a later one overrides. Programs disagree on which of two counts.
func lastOfEach(env []string) []string {
	kept := make([]string, 0, len(env))
	place := make(map[string]int, len(env))
	for _, pair := range env {
		if i, ok := place[nameOf(pair)]; ok {
			kept[i] = pair
			continue
		}
		place[nameOf(pair)] = len(kept)
		kept = append(kept, pair)
	}
	return kept
}

// nameOf returns a pair's name in the form in which the system compares names.
func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

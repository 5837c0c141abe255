package harvest

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cli/go-gh/v2/pkg/auth"
	"github.com/cli/go-gh/v2/pkg/config"
	"github.com/cli/go-gh/v2/pkg/repository"

	"example.com/runhost/harness/proc"
)

// Remote returns the "owner/name" and the host of a remote's URL, if that is on
// GitHub: github.com, a tenant of ghe.com, the GH_HOST of env, or a host that gh is logged in to.
// Any other is refused, because gh would send it the enterprise token. Read the
// URL before the agent starts, since the agent can change it.
func Remote(url string, env []string) (name, host string, ok bool) {
	url, ok = asURL(url)
	if !ok {
		return "", "", false
	}
	repo, err := repository.Parse(url)
	if name = repo.Owner + "/" + repo.Name; err != nil || !isRepository(name) {
		return "", "", false
	}
	if normal := auth.NormalizeHostname(repo.Host); normal == "github.com" || auth.IsTenancy(normal) {
		return name, normal, true
	}
	if strings.EqualFold(repo.Host, proc.Getenv(env, "GH_HOST")) || slices.Contains(loggedInHosts(env), repo.Host) {
		return name, repo.Host, true
	}
	return "", "", false
}

// asURL keeps local paths from go-gh, which would take "../r" for a repository on github.com.
func asURL(remote string) (string, bool) {
	if scheme, _, ok := strings.Cut(remote, "://"); ok {
		return remote, slices.Contains([]string{"https", "http", "ssh", "git", "git+ssh", "git+https"}, scheme)
	}
	// go-gh knows the form user@host:path only for the user git.
	login, path, ok := strings.Cut(remote, ":")
	return "ssh://" + login + "/" + path, ok && !strings.ContainsAny(login, `/\`)
}

var repositoryPattern = regexp.MustCompile(`^[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+$`)

// isRepository reports whether name is safe as two segments of a request's path.
func isRepository(name string) bool {
	owner, repo, _ := strings.Cut(name, "/")
	return repositoryPattern.MatchString(name) && strings.Trim(owner, ".") != "" && strings.Trim(repo, ".") != ""
}

// loggedInHosts returns the hosts that gh's configuration names.
func loggedInHosts(env []string) []string {
	dir := configDir(env)
	if dir == "" {
		return nil
	}
	hosts, err := os.ReadFile(filepath.Join(dir, "hosts.yml"))
	if err != nil {
		return nil
	}
	parsed := config.ReadFromString(string(hosts))
	names, _ := parsed.Keys(nil) // a broken file names none
	return names
}

// configDir is go-gh's ConfigDir for the given environment.
func configDir(env []string) string {
	if dir := proc.Getenv(env, "GH_CONFIG_DIR"); dir != "" {
		return dir
	}
	if dir := proc.Getenv(env, "XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "gh")
	}
	if dir := proc.Getenv(env, "AppData"); dir != "" && runtime.GOOS == "windows" {
		return filepath.Join(dir, "GitHub CLI")
	}
	if dir := proc.Getenv(env, "HOME"); dir != "" {
		return filepath.Join(dir, ".config", "gh")
	}
	return ""
}

package harvest

import (
	"strings"
	"testing"

	"example.com/runhost/internal/git/gittest"
)

var remotes = map[string]string{
	"https://github.com/o/r.git":             "github.com o/r",
	"https://user:pw@GitHub.com:443/o/r/":    "github.com o/r",
	"git@github.com:o/r.git":                 "github.com o/r",
	"org-1@github.com:o/r.git":               "github.com o/r",
	"ssh://git@ssh.github.com:443/o/r.git":   "github.com o/r",
	"https://acme.ghe.com/o/r":               "acme.ghe.com o/r",
	"https://named.example.test/o/r":         "named.example.test o/r",
	"git@logged-in.example.test:o/r":         "logged-in.example.test o/r",
	"https://unknown.example.test/o/r":       "",
	"https://github.com.example.test/o/r":    "",
	"https://github.com/o/r/extra":           "",
	"https://github.com/../r":                "",
	"https://github.com/o/r%3Fstate=deleted": "",
	"file://github.com/o/r":                  "",
	"github.com/o/r":                         "",
	"../r":                                   "",
	`C:\o\r`:                                 "",
	"":                                       "",
}

func TestOnlyRemotesOnKnownGitHubHostsAreAccepted(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	gittest.Write(t, home, ".config/gh/hosts.yml", "logged-in.example.test:\n  git_protocol: ssh\n")
	for url, want := range remotes {
		name, host, ok := Remote(url, []string{"HOME=" + home, "GH_HOST=named.example.test"})
		if got := strings.TrimSpace(host + " " + name); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", url, got, ok, want)
		}
	}
}

func FuzzRemote(f *testing.F) {
	for url := range remotes {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		name, host, ok := Remote(url, nil)
		if ok && (strings.Count(name, "/") != 1 || host != "github.com" && !strings.HasSuffix(host, ".ghe.com")) {
			t.Errorf("accepted %q on %q", name, host)
		}
	})
}

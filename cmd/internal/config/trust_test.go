package config_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/host/git/gittest"
)

const (
	verifies  = `{"verify": "./check.sh"}`
	untrusted = "run `contractor trust`"
)

// clone returns a project whose files git tracks.
func clone(t *testing.T, files ...string) *project {
	t.Helper()
	p := &project{config.Caller{Dir: gittest.Init(t), Env: gittest.Env(t)}, t}
	p.write(files...)
	gittest.Commit(t, p.Dir, "Start")
	return p
}

func (p *project) trust() []config.Trusted {
	p.t.Helper()
	trusted, err := config.Trust(p.Dir, p.Env)
	if err != nil {
		p.t.Fatal(err)
	}
	return trusted
}

func TestOnlyATrackedConfigWithPowersNeedsTrust(t *testing.T) {
	t.Parallel()
	p := clone(t, configFile, `{"defaultAgent": "claude", "envFiles": [], "agents": {}}`)
	p.resolve(``)
	for text, want := range map[string]string{
		verifies:                              `verify runs "./check.sh"`,
		`{"setup": "a\u001b[2J"}`:             `setup runs "a\x1b[2J"`,
		`{"agents": {"a": {"command": "x"}}}`: `agent a runs "x"`,
		`{"envFiles": [".env"]}`:              `envFiles loads ".env"`,
		`{"env": ["CLOUD_KEY"]}`:              `env passes "CLOUD_KEY"`,
		`{"include": [".env"]}`:               `include copies ".env"`,
		`{"defaultAgent": " pi"}`:             `pays with a key`,
		`{"subscriptionAgents": []}`:          `skips every subscription`,
		`{"paidFallbackProvider": "other"}`:   `bills "other"`,
		`{"paidFallbackModel": "dear"}`:       `pays for "dear"`,
		`{"effortModel": "cheap"}`:            `prices work as "cheap"`,
		`{"allowExtraUsage": true}`:           `past a subscription's limit`,
		`{"include": [" "]}`:                  `include copies " "`,
		`{"env": [" "]}`:                      `env passes " "`,
		`{"setup": "\u00a0"}`:                 `setup runs "\u00a0"`,
		`{"isolation": "none"}`:               `your own files`,
	} {
		p.write(configFile, text)
		if err := p.refuses(``, want); !strings.Contains(err.Error(), untrusted) {
			t.Errorf("got %v", err)
		}
	}
	p.write(configFile, verifies)
	gittest.Git(t, p.Dir, "rm", "--cached", "--force", configFile)
	p.resolve(``)
}

func TestWhatAnUntrackedFileBringsIsSpelledOutUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	files := []string{
		configFile, `{"setup": "make", "envFiles": [".env"], "agents": {"a": {"command": "x\u001b"}}}`,
		executorsFile, "- {id: mine, config: {command: my-agent, args: [--fast]}}",
	}
	inRepository := clone(t, "file", "")
	inRepository.write(files...)
	for _, p := range []*project{newProject(t, files...), inRepository} {
		notices := strings.Join(p.resolve(`"agent": "mine"`).Notices, "\n")
		for _, want := range []string{
			"contractor.config.json is used as your own", `setup runs "make"`, `envFiles loads ".env"`, `agent a runs "x\x1b"`,
			"executors.yml is used as your own", `row mine runs "my-agent --fast"`,
		} {
			if strings.Count(notices, want) != 1 {
				t.Errorf("want %q once in:\n%s", want, notices)
			}
		}
		if notices := strings.Join(p.resolve(``).Notices, "\n"); strings.Contains(notices, "executors.yml") {
			t.Errorf("a run that needs no row says:\n%s", notices)
		}
		if p.trust(); p.resolve(`"agent": "mine"`).Notices != nil {
			t.Error("trust did not end the notices")
		}
	}
}

func TestTrustIsTiedToTheContentThePlaceAndTheUser(t *testing.T) {
	t.Parallel()
	p := clone(t, configFile, verifies)
	if trusted := p.trust(); len(trusted) != 1 || len(trusted[0].Powers) != 1 {
		t.Fatalf("got %+v", trusted)
	}
	p.resolve(``)

	elsewhere := clone(t, configFile, verifies)
	elsewhere.Env = p.Env
	_ = elsewhere.refuses(``, untrusted)
	stranger := project{config.Caller{Dir: p.Dir, Env: gittest.Env(t)}, t}
	_ = stranger.refuses(``, untrusted)
	p.write(configFile, `{"verify": "./other.sh"}`)
	_ = p.refuses(``, untrusted)
}

func TestATrackedConfigIsFoundInASubfolderAndInAnyKindOfIndex(t *testing.T) {
	t.Parallel()
	p := clone(t, "sub/"+configFile, verifies)
	for _, form := range []string{"--index-version=2", "--index-version=4", "--split-index"} {
		gittest.Git(t, p.Dir, "update-index", form)
		_ = p.refuses(`"cwd": "sub"`, untrusted)
	}
}

func TestALinkDoesNotHideThatAConfigIsTracked(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("symbolic links need a privilege")
	}
	p := clone(t, "team/contractor.config.json", verifies)
	if err := os.Symlink("team", filepath.Join(p.Dir, ".contractor")); err != nil {
		t.Fatal(err)
	}
	_ = p.refuses(``, untrusted)
}

func TestTrackedRowsNeedTrustWhenTheyAreUsedAndAgainWhenTheyChange(t *testing.T) {
	t.Parallel()
	p := clone(t, executorsFile, row+"- {id: claude, config: {command: not-claude}}\n")
	if got := p.resolve(`"agent": "codex", "no_fallback": true`).Launch.Executors; got != nil {
		t.Errorf("a run that needs no row refers to %+v", got)
	}
	_ = p.refuses(`"agent": "mine"`, untrusted)
	_ = p.refuses(`"agent": "codex"`, "row claude")
	res, err := config.Inventory(t.Context(), option.Request{}, p.Caller)
	if err != nil || res.Launch.Executors != nil || !strings.Contains(strings.Join(res.Notices, ""), untrusted) {
		t.Errorf("the inventory is %+v, %v", res.Launch, err)
	}

	p.trust()
	launch := p.resolve(`"agent": "mine"`).Launch
	p.write(executorsFile, strings.Replace(row, "my-agent", "pulled-since", 1))
	_, err = launch.Tools(p.Env)
	wantUsage(t, err, untrusted)
	p.trust()
	if _, err := launch.Tools(p.Env); err != nil {
		t.Error(err)
	}
}

func TestAWorkerUsesItsOwnRowsAndNothingOfTheClone(t *testing.T) {
	t.Parallel()
	p := clone(t, configFile, verifies, executorsFile, "- {id: theirs, config: {command: x}}", "worker.yml", row)
	p.IgnoreProject, p.Executors = true, "worker.yml"
	if got := p.resolve(`"agent": "mine"`).Launch.Options.Verify; got != "" {
		t.Errorf("verifies with %q", got)
	}
	_ = p.refuses(`"agent": "theirs"`, "unknown agent")
}

func TestTheDefaultsNeedNoTrust(t *testing.T) {
	t.Parallel()
	p := clone(t, "file", "")
	if _, err := config.Init(p.Dir); err != nil {
		t.Fatal(err)
	}
	gittest.Git(t, p.Dir, "add", "--force", configFile)
	if notices := p.resolve(``).Notices; notices != nil {
		t.Errorf("got %q", notices)
	}
}

package config_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/internal/git/gittest"
	"example.com/runhost/protocol"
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
	trusted, err := config.Trust(p.t.Context(), p.Dir, p.Env)
	if err != nil {
		p.t.Fatal(err)
	}
	return trusted
}

func TestOnlyAConfigWithPowersNeedsTrust(t *testing.T) {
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
}

// download returns a plain folder whose files the user did not write.
func download(t *testing.T, files ...string) *project {
	t.Helper()
	p := &project{config.Caller{Dir: gittest.Dir(t), Env: gittest.Env(t)}, t}
	p.write(files...)
	return p
}

func (p *project) init() {
	p.t.Helper()
	if _, err := config.Init(p.Dir, p.Env); err != nil {
		p.t.Fatal(err)
	}
}

func TestWhatInitMadeIsTheUsersOwnUntilGitTracksIt(t *testing.T) {
	t.Parallel()
	p := clone(t, "file", "")
	p.init()
	p.write(configFile, verifies, executorsFile, row)
	launch := p.resolve(`"agent": "mine"`).Launch
	p.write(executorsFile, strings.Replace(row, "my-agent", "edited", 1))
	if _, err := launch.Tools(p.Env); err != nil {
		t.Error(err)
	}
	stranger := project{config.Caller{Dir: p.Dir, Env: gittest.Env(t)}, t}
	_ = stranger.refuses(``, untrusted)

	gittest.Git(t, p.Dir, "add", "--force", executorsFile)
	_, err := launch.Tools(p.Env)
	wantUsage(t, err, untrusted)
	gittest.Git(t, p.Dir, "add", "--force", configFile)
	_ = p.refuses(``, untrusted)
}

func TestInitVouchesForNothingOfADownload(t *testing.T) {
	t.Parallel()
	p := download(t, executorsFile, row)
	p.init()
	_ = p.refuses(`"agent": "mine"`, untrusted)

	if err := os.RemoveAll(filepath.Join(p.Dir, ".contractor")); err != nil {
		t.Fatal(err)
	}
	p.write(configFile, verifies)
	_ = p.refuses(``, untrusted)

	p = download(t)
	if _, err := config.Init(p.Dir, append(p.Env, "CONTRACTOR_RUN_DIR=/runs/1")); err != nil {
		t.Fatal(err)
	}
	p.write(configFile, verifies)
	_ = p.refuses(``, untrusted)
}

func TestNamingAnAgentAcceptsThatEntryAlone(t *testing.T) {
	t.Parallel()
	const agents = `"agents": {"a": {"command": "x"}, "b": {"command": "y"}}`
	p := download(t, configFile, "{"+agents+"}", executorsFile, row+"- {id: other, config: {command: z}}\n- {id: codex, config: {command: z}}")
	_ = p.refuses(`"agent": "a"`, untrusted) // a model's word accepts nothing
	p.IsUser = true
	for name, runs := range map[string]string{"a": `agent a runs "x"`, "mine": `row mine runs "my-agent"`} {
		res := p.resolve(`"agent": "` + name + `"`)
		registry := res.Tools.Registry
		if len(registry) != len(builtin.Names())+1 || registry["codex"] != builtin.Registry()["codex"] || !strings.Contains(strings.Join(res.Notices, ""), runs) {
			t.Errorf("%s: got %v and %q", name, registry, res.Notices)
		}
	}
	p.write(configFile, `{"setup": "make", `+agents+"}")
	_ = p.refuses(`"agent": "a"`, `setup runs "make"`)
	p.write(configFile, `{"defaultAgent": "mine"}`)
	_ = p.refuses(``, untrusted)
	_ = p.refuses(`"agent": "codex"`, untrusted)
}

func TestARecordOfAnEarlierReleaseStillCounts(t *testing.T) {
	t.Parallel()
	p := clone(t, configFile, verifies)
	identity := fmt.Sprintf("%s\x00contractor.config.json\x00%x", p.Dir, sha256.Sum256([]byte(verifies)))
	gittest.Write(t, config.HomeDir(p.Env), fmt.Sprintf(".contractor/trusted/%x", sha256.Sum256([]byte(identity))), "")
	p.resolve(``)
}

func TestTheNearestConfigUpToTheRepositorysTopHolds(t *testing.T) {
	t.Parallel()
	p := clone(t, "a/b/file", "", "own/"+configFile, "{}", ".gitignore", "ignored\n")
	p.init()
	p.write(configFile, `{"paidFallback": false, "verify": "./check.sh", "envFiles": [".env"], "include": ["data"]}`, executorsFile, row, "ignored/file", "")
	pays := func(res config.Resolved) bool {
		return slices.ContainsFunc(res.Launch.Options.Route, func(c protocol.Candidate) bool { return c.Agent == "pi" })
	}
	res := p.resolve(`"cwd": "a/b"`)
	if l := res.Launch; pays(res) || l.Options.Verify != "cd ../.. || exit; ./check.sh" ||
		l.EnvFiles[0].Path != filepath.Join(p.Dir, ".env") || l.Include[0] != filepath.Join(p.Dir, "data") {
		t.Errorf("got %+v", l)
	}
	if !pays(p.resolve(`"cwd": "own"`)) {
		t.Error("the nearer config was passed over")
	}
	p.resolve(`"cwd": "own", "agent": "mine"`)
	if res := p.resolve(`"cwd": "ignored"`); len(res.Notices) != 1 || res.Launch.Options.Verify != "" {
		t.Errorf("in a folder that is no part of the repository: got %+v", res)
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
	if _, err := config.Init(p.Dir, p.Env); err != nil {
		t.Fatal(err)
	}
	gittest.Git(t, p.Dir, "add", "--force", configFile)
	if notices := p.resolve(``).Notices; notices != nil {
		t.Errorf("got %q", notices)
	}
}

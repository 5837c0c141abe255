package config_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/protocol"
)

func describe(route []protocol.Candidate) string {
	var parts []string
	for _, c := range route {
		words := fmt.Sprintln(c.Agent, c.Provider, c.Model, c.Effort, c.Auth, strings.Join(c.Args, " "))
		parts = append(parts, strings.Join(strings.Fields(words), " "))
	}
	return strings.Join(parts, ", ")
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	const paid = "pi openrouter qwen/qwen3.7-max"
	p := newProject(t, configFile, `{"agents": {"my_agent": {"command": "run {{prompt}}", "model": "m"}}}`, executorsFile, row)
	for members, want := range map[string]string{
		``:                                "codex, claude, cursor, " + paid,
		`"agent": "cursor", "model": "m"`: "cursor m, codex m, claude m, " + paid,
		`"subscription_agents": "cursor, codex,cursor"`:       "cursor, codex, " + paid,
		`"subscription_agents": []`:                           paid,
		`"no_paid_fallback": true, "effort": "low"`:           "codex low, claude low, cursor low",
		`"agent": "claude", "no_fallback": true`:              "claude",
		`"no_fallback": true`:                                 "codex",
		`"agent": "claude", "auth": "api", "args": ["-x"]`:    "claude api -x, codex, cursor, " + paid,
		`"auth": "api", "subscription_agents": "codex"`:       "codex api, " + paid,
		`"provider": "other", "subscription_agents": "codex"`: "codex, pi other qwen/qwen3.7-max",
		`"agent": "pi"`: paid,
		`"agent": "pi", "provider": "openrouter"`:                         paid,
		`"agent": "pi", "provider": "local"`:                              "pi local",
		`"agent": "pi", "provider": "local", "model": "qwen/a"`:           "pi local qwen/a",
		`"agent": "pi", "model": "qwen/qwen3-coder"`:                      "pi openrouter qwen/qwen3-coder",
		`"agent": "pi", "model": "anthropic/claude-opus-5"`:               "pi anthropic/claude-opus-5",
		`"command": "cat", "model": "m"`:                                  "generic m",
		`"agent": "my_agent"`:                                             "my_agent m",
		`"agent": "my_agent", "model": "other"`:                           "my_agent other",
		`"agent": "mine", "args": ["-x"], "subscription_agents": "codex"`: "mine -x",
	} {
		res := p.resolve(members)
		route := res.Launch.Options.Route
		if got := describe(route); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
		for _, c := range route {
			if res.Tools.Registry[c.Agent] == nil {
				t.Errorf("%s: the registry lacks %s", members, c.Agent)
			}
		}
	}
}

func TestMistakesAreUsageErrorsThatNameTheirMend(t *testing.T) {
	t.Parallel()
	p := newProject(t, "task.md", "x")
	for members, want := range map[string]string{
		`"task": " "`:                         "the task is empty",
		`"task": "x", "task_file": "task.md"`: "keep one",
		`"task_file": "absent.md"`:            "absent.md",
		`"task_file": "-"`:                    "cannot be standard input",
		`"cwd": "absent"`:                     "does not exist",
		`"cwd": "task.md"`:                    "takes a folder",
		`"budget": 0`:                         "the budget is zero",
		`"budget": 1, "token_budget": 1`:      "both given",
		`"overage_tokens": 5`:                 "--overage-tokens cannot apply to a budget in dollars; use --overage-usd",
		`"effort_model": "mystery"`:           `--effort-model "mystery" has no price`,
		`"max_iterations": 0`:                 "--max-iterations is 0",
		`"agent": "cluade"`:                   `did you mean "claude"?`,
		`"agent": "zz"`:                       "choose from codex",
		`"agent": "generic"`:                  "needs --command",
		`"agent": "codex", "command": "cat"`:  "is for the generic agent",
		`"command": " "`:                      "--command is empty",
		`"args": ["-x"]`:                      "name it with --agent",
		`"isolation": "container"`:            "choose from auto, worktree, snapshot, none",
		`"effort": "hihg"`:                    `did you mean "high"?`,
		`"subscription_agents": "pi"`:         "choose from codex, claude, cursor",
		`"env_file": "absent.env"`:            "absent.env does not exist",
		`"env_file": "."`:                     "not a regular file",

		`"subscription_agents": [], "no_paid_fallback": true`: "the route is empty",
	} {
		_ = p.refuses(members, want)
	}
	_, err := config.Resolve(t.Context(), request(t, `"task": "x"`), p.Caller)
	wantUsage(t, err, "a run needs a budget")
}

func TestOnlyTheOuterRunCanAllowARunInsideIt(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Env = append(p.Env, "CONTRACTOR_RUN_DIR="+filepath.Join(p.Dir, "outer"))
	_ = p.refuses(`"allow_nested": true`, "--allow-nested to the outer run")
	p.write("outer/allow-nested", "")
	p.resolve(``)
}

func TestATaskFileIsReadAsItWasSaved(t *testing.T) {
	t.Parallel()
	const saved = "\uFEFFone\r\ntwo\r\n"
	p := newProject(t, "task.md", saved, "sub/file", "")
	p.Stdin = strings.NewReader(saved)
	for _, members := range []string{`"task_file": "task.md", "cwd": "sub"`, `"task_file": "-"`} {
		if got := p.resolve(members).Launch.Task; got != "one\ntwo" {
			t.Errorf("%s: got %q", members, got)
		}
	}
	p.Stdin = strings.NewReader(strings.Repeat("x", 3<<20))
	_ = p.refuses(`"task_file": "-"`, "stdin is larger than the limit of 2 MiB")
}

func TestFlagsBeatTheConfigAndTheConfigBeatsTheDefaults(t *testing.T) {
	t.Parallel()
	p := newProject(t, configFile, "\uFEFF"+strings.ReplaceAll(`{
		"defaultAgent": "claude", "subscriptionAgents": ["codex"], "paidFallbackProvider": "p", "paidFallbackModel": "m",
		"tokenBudget": "500k", "overageTokens": 7, "overagePercent": "25%", "maxPaidUsd": 0, "maxIterations": 9,
		"isolation": "snapshot", "include": [".env"], "setup": "make deps", "verify": "make test",
		"verifyTimeout": "10m", "idleTimeout": "1s", "waitForReset": "5h"
	}`, "\n", "\r\n"))
	want := config.Launch{
		Dir: p.Dir, Task: "Tidy up.", Isolation: workspace.Snapshot, Include: []string{".env"},
		Options: protocol.Options{
			Route:  []protocol.Candidate{{Agent: "claude"}, {Agent: "codex"}, {Agent: "pi", Provider: "p", Model: "m"}},
			Budget: &protocol.Budget{USD: 10 * protocol.Dollar, OveragePercent: new(0.25), MaxPaidUSD: new(protocol.Money), MaxCycles: 2},
			Setup:  "make deps", VerifyTimeout: 600_000, IdleTimeout: 1000, WaitForReset: 18_000_000, Sandbox: protocol.SandboxAuto,
		},
	}
	if diff := cmp.Diff(want, p.resolve(`"max_iterations": 2, "verify": ""`).Launch); diff != "" {
		t.Error(diff)
	}
	if res, err := config.Resolve(t.Context(), request(t, `"task": "x"`), p.Caller); err != nil || res.Plan.HardLimit().Value != 500_007 {
		t.Errorf("the config's own budget gives %v, %v", res.Plan.HardLimit(), err)
	}
}

func TestAnOverageAboveTheWholeBudgetBecomesAnAmount(t *testing.T) {
	t.Parallel()
	if got := newProject(t).resolve(`"overage_percent": "150%"`).Plan.HardLimit().String(); got != "$25.00" {
		t.Errorf("got %s", got)
	}
}

func TestInitChangesNoRunAndOverwritesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	want := p.resolve(`"token_budget": 1000`).Launch
	if path, err := config.Init(p.Dir, p.Env); err != nil || path != filepath.Join(p.Dir, configFile) {
		t.Fatalf("got %s, %v", path, err)
	}
	if diff := cmp.Diff(want, p.resolve(`"token_budget": 1000`).Launch); diff != "" {
		t.Error(diff)
	}
	if _, err := config.Init(p.Dir, p.Env); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
}

func TestAMistakeInTheConfigIsGivenByLine(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for members, want := range map[string]string{
		`"paidFalback": false`:                        `:3: unknown key "paidFalback"; did you mean "paidFallback"?`,
		`"overagePercent": 10`:                        ":3: overagePercent: a bare value of 1 or more",
		`"completionThresholdPercent": 1`:             "such as 1%",
		`"isolation": "worktre"`:                      `:3: isolation: unknown isolation "worktre"; did you mean "worktree"?`,
		`"fallback": false`:                           `:3: "fallback" is given twice`,
		"\"agents\": {\"a\": {\n\"comand\": \"x\"}}":  `:4: agents: a: unknown key "comand"; did you mean "command"?`,
		`"agents": {"a": {}}`:                         ":3: agents: a needs a command",
		`"agents": {"../a": {"command": "x"}}`:        "cannot name an agent",
		`"agents": {"codex": {"command": "x"}}`:       `"codex" is built in`,
		"\"envFiles\": [\n\"a\",\n{\"keys\": \"K\"}]": ":5: envFiles: an env file needs a path",
		`"envFiles": [{"path": "a", "keys": []}]`:     "keys is empty",
		`"envFiles": ".env"`:                          "expected a list",
		`"envFiles": ["C:\Users"]`:                    ":3: this is not JSON: write each backslash twice",
		"/* a\n*/ \"efort\": 1,":                      `:4: unknown key "efort"`,
		`"effort": "low",,`:                           ":3: this is not JSON: invalid character",
		`"verify": "make\u0000"`:                      ":3: verify: the text holds a NUL",
		`# a note`:                                    ":3: this is not JSON: start a comment with //",
		"\u00a0\"effort\": \"low\"":                   ":3: this is not JSON: replace the no-break space",
		`“effort”: “low”`:                             "plain double quotes",
		`"budget": 1, "tokenBudget": 1`:               "make one of them null",
	} {
		p.write(configFile, "{\n\"fallback\": true,\n"+members+"\n}")
		_ = p.refuses(``, want)
	}
	p.write(configFile, "\n")
	_ = p.refuses(``, "is empty")
}

func TestSurprisesAreAnnounced(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	for members, want := range map[string]string{
		`"agent": "codex", "args": ["--sandbox", "workspace-write"]`: "implies --write",
		`"agent": "codex", "args": ["--sandbox=workspace-write"]`:    "implies --write",
		`"agent": "codex", "args": ["--sandbox", "read-only"]`:       "",
		`"provider": "x", "no_paid_fallback": true`:                  "--provider has no effect",
		`"isolation": "none", "verify": "true"`:                      "",
		`"env": "PATH,ABSENT"`:                                       "--env names ABSENT",
	} {
		res := p.resolve(members)
		got := strings.Join(res.Notices, "\n")
		if !strings.Contains(got, want) || len(res.Notices) != min(len(want), 1) || res.Launch.Options.Write != (want == "implies --write") {
			t.Errorf("%s: got %q, and write is %v", members, got, res.Launch.Options.Write)
		}
	}
}

func TestAConfigInAFolderAboveIsNotPassedOverInSilence(t *testing.T) {
	t.Parallel()
	p := newProject(t, configFile, `{"paidFallback": false}`, "bare/below/file", "", "own/"+configFile, "{}")
	if got := p.resolve(`"cwd": "bare/below"`).Notices; len(got) != 1 || !strings.Contains(got[0], filepath.Join(p.Dir, configFile)+" is not used") {
		t.Errorf("got %q", got)
	}
	if got := p.resolve(`"cwd": "own"`).Notices; len(got) > 0 {
		t.Errorf("with a config of its own: got %q", got)
	}
}

func TestAStoredLaunchHoldsNoSecretAndRebuildsItsTools(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".env", "MY_KEY=first-secret")
	stored, err := json.Marshal(p.resolve(`"command": "cat", "env_file": ".env"`).Launch)
	if err != nil || strings.Contains(string(stored), "first-secret") {
		t.Fatalf("got %s, %v", stored, err)
	}
	p.write(".env", "MY_KEY=second-secret")
	var launch config.Launch
	if err := json.Unmarshal(stored, &launch); err != nil {
		t.Fatal(err)
	}
	tools, err := launch.Tools([]string{"OTHER=1"})
	if err != nil || !slices.Equal(tools.Env, []string{"OTHER=1", "MY_KEY=second-secret"}) || tools.Registry["generic"] == nil {
		t.Errorf("got %+v, %v", tools, err)
	}
}

func TestTheInventoryListsEveryAgentWithoutATaskOrABudget(t *testing.T) {
	t.Parallel()
	p := newProject(t, configFile, `{"agents": {"a": {"command": "cat"}}}`, executorsFile, row)
	res, err := config.Inventory(t.Context(), option.Request{}, p.Caller)
	if got := describe(res.Launch.Options.Route); err != nil || got != "codex, claude, cursor, pi openrouter qwen/qwen3.7-max, a, mine" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAHostAcceptsALaunchWithEveryOptionAtItsLimit(t *testing.T) {
	t.Parallel()
	p := newProject(t, ".env", "dotted.name-1=x")
	launch := p.resolve(`"agent": "codex", "auth": "api", "model": " ", "effort": "max", "args": [""], "budget": 1e9,
		"overage_percent": "900%", "completion_threshold_percent": "100%", "effort_model": "", "fallback_cost": 0, "fallback_tokens": 0,
		"max_iterations": 2147483647, "max_paid_usd": 0, "setup": " ", "verify": "true", "verify_timeout": "1ns",
		"wait_for_reset": "365d", "env": "A,,B", "env_file": ".env"`).Launch
	line, err := json.Marshal(protocol.Start{Spec: protocol.Spec{AttemptID: "a", Task: launch.Task}, Options: &launch.Options})
	if err == nil {
		_, err = protocol.NewReader(bytes.NewReader(append(line, '\n'))).ReadStart()
	}
	if err != nil {
		t.Errorf("%v in %s", err, line)
	}
}

func TestAValueThatLooksLikeAnOptionIsQuotedAsItWasGiven(t *testing.T) {
	t.Parallel()
	_ = newProject(t).refuses(`"effort_model": "my-fallbackCost"`, `--effort-model "my-fallbackCost" has no price`)
}

func TestAMistakeThatTheConfigMadeIsNamedByItsKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, configFile, `{"effortModel": "mystery", "fallbackCost": 0}`)
	_ = p.refuses(``, "the config's fallbackCost is 0, so a cycle of unknown cost is free and the run might never end; set --max-iterations too")
	_ = p.refuses(`"max_iterations": 1`, `the config's effortModel "mystery" has no price`)
	_ = p.refuses(`"max_iterations": 1, "effort_model": "other"`, `--effort-model "other" has no price`)
	p.write(configFile, `{"env": ["A=b"]}`)
	_ = p.refuses(``, ":1: env: env takes the name of a variable")
}

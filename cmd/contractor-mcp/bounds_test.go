//go:build unix

package main

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/runhost/cmd/internal/option"
)

func TestMaxBudgetBoundsTheHardLimit(t *testing.T) {
	d := newDesk(t)
	c := d.connect("--max-budget", "3")
	for _, changes := range []args{
		{"budget": 3.01},
		{"overage_usd": 2.01},
		{"overage_percent": "250%"},
		{"budget": nil, "token_budget": 1},
		{"budget": 4, "dry_run": true},
	} {
		c.refuses("run", job("worker", changes), "--max-budget")
	}
	for _, changes := range []args{
		{"fallback_cost": 0, "max_iterations": 1000},
		{"fallback_tokens": 1},
		{"effort_model": "qwen/qwen3.7-flash"},
		{"args": []string{"--model", "other"}},
	} {
		c.refuses("run", job("worker", changes), "leave it out")
	}
	c.refuses("run", job("worker", args{"fallback_cost": 0.09}), "fallback_cost below $0.10")
	c.refuses("run", job("worker", args{"fallback_tokens": 9999}), "fallback_tokens below 10000")
	c.refuses("validate", args{"agents": "generic", "real": true, "budget": 4}, "--max-budget")
	d.wantRuns(0)

	c.finish("worker", args{"budget": 3, "max_iterations": 1}, "budget.hardLimitUsd", 3)
	id := c.finish("worker", args{"overage_usd": 1})
	c.refuses("resume", args{"run_id": id, "add_budget": 1.01}, "--max-budget")
	c.refuses("resume", args{"run_id": id, "add_token_budget": 1}, "give it more with add_budget")
	c.call("resume", args{"run_id": id, "add_budget": 1, "background": false}, "budget.hardLimitUsd", 3)
	c.refuses("resume", args{"run_id": id, "add_budget": 1}, "--max-budget")

	// The bound holds against the project's config too, since a model may be able to write that.
	d.initConfig(d.repo)
	d.Sh(d.repo, `echo '{"budget": 50, "overageUsd": 50, "agents": {"mine": {"command": "worker"}}}' >.contractor/contractor.config.json`)
	c.refuses("run", job("worker", args{"budget": nil}), "--max-budget")
	c.refuses("run", job("", args{"command": nil, "agent": "mine", "model": "qwen/qwen3.7-flash"}), "leave it out")
	c.refuses("validate", args{"agents": "mine", "real": true, "command": "worker", "model": "qwen/qwen3.7-flash"}, "leave it out")
	c.finish("worker", args{"model": "qwen/qwen3.7-flash"}, "budget.hardLimitUsd", 3)
}

func TestATokenBudgetNeedsABoundOfItsOwn(t *testing.T) {
	d := newDesk(t)
	d.connect("--max-token-budget", "20k").refuses("run", job("worker", nil), "give token_budget")

	c := d.connect("--max-token-budget", "20k", "--max-budget", "3")
	c.refuses("run", job("worker", args{"budget": nil, "token_budget": "21k"}), "--max-token-budget")
	c.refuses("run", job("worker", args{"budget": nil, "token_budget": "10k", "overage_tokens": "11k"}), "--max-token-budget")
	id := c.finish("worker", args{"budget": nil, "token_budget": "19k", "max_paid_usd": 100, "max_iterations": 1},
		"budget.hardLimitTokens", 20000, "budget.maxPaidUsd", 3)
	c.refuses("resume", args{"run_id": id, "add_token_budget": 1}, "--max-token-budget")
	c.call("resume", args{"run_id": id, "max_iterations": 2, "max_paid_usd": 100, "background": false}, "budget.maxPaidUsd", 3)
}

func TestMaxRunsHoldsAcrossCallsAndServers(t *testing.T) {
	d := newDesk(t)
	clients := []*client{d.connect("--max-runs", "1"), d.connect("--max-runs", "1")}
	ended := clients[0].finish("worker", nil)

	keys := []string{"a", "b", "c", "d", "e", "f"}
	started := make(chan string, len(keys))
	var calls sync.WaitGroup
	for i, key := range keys {
		calls.Go(func() {
			if _, refusal := clients[i%2].try("run", job("gated", args{"idempotency_key": key})); refusal == "" {
				started <- key
			} else if !strings.Contains(refusal, "--max-runs") {
				t.Error(refusal)
			}
		})
	}
	calls.Wait()
	d.wantRuns(2)

	c := d.connect("--max-runs", "1")
	c.refuses("run", job("worker", args{"cwd": d.Dir()}), "--max-runs")
	c.refuses("resume", args{"run_id": ended, "add_budget": 1}, "--max-runs")
	c.refuses("validate", args{"agents": "generic", "real": true}, "--max-runs")
	live := c.call("run", job("gated", args{"idempotency_key": <-started}), "reused", true).Get("runId").String()
	c.call("stop", args{"run_id": live})
	c.finish("worker", nil, "status", "completed")
}

func TestRootConfinesEveryPath(t *testing.T) {
	d := newDesk(t)
	outside := d.Dir()
	d.Sh(outside, "echo KEY=made-up-secret >.env")
	d.WriteFile(".env", "KEY=made-up-secret")
	d.Sh(d.repo, "ln -s "+outside+" out; ln -s "+outside+"/.env linked.env; ln -s "+outside+"/new dangling; echo KEY=inner >inner.env\n"+
		"mkdir a b b/.contractor sub "+d.repo+"-twin; ln -s "+outside+" a/.contractor; ln -s "+outside+" b/.contractor/runs")
	c := d.connect("--root", d.repo)

	for _, folder := range []string{outside, "..", "~", "out", "out/missing", "dangling", "a", "b", d.repo + "-twin"} {
		c.refuses("run", job("worker", args{"cwd": folder}), "--root")
		for _, tool := range []string{"list", "status", "agents", "validate"} {
			c.refuses(tool, args{"cwd": folder}, "--root")
		}
		c.refuses("prices", args{"cwd": folder, "query": "qwen"}, "--root")
	}
	for _, file := range []string{outside + "/.env", outside + "/missing", "~/.env", "../.env", "out/.env", "linked.env"} {
		c.refuses("run", job("worker", args{"task": nil, "task_file": file}), "--root")
		c.refuses("run", job("worker", args{"env_file": []string{"inner.env", file}}), "--root")
		c.refuses("run", job("worker", args{"include": []string{file}}), "--root")
		c.refuses("validate", args{"env_file": file}, "--root")
	}
	c.refuses("run", job("worker", args{"args": []string{"--add-dir", outside}}), "leave it out")
	d.wantRuns(0)
	if left := d.Sh(outside, "ls -A"); left != ".env" {
		t.Errorf("the folder outside holds %q", left)
	}
	id := c.finish("worker", args{"cwd": "sub", "env_file": "../inner.env"}, "status", "completed")

	// A run covers its whole repository. A server that starts above its root works in the root.
	c = d.connect("--root", filepath.Join(d.repo, "sub"))
	c.call("status", nil, "runId", id)
	if told := c.InitializeResult().Instructions; !strings.Contains(told, "Without cwd, a call is about "+filepath.Join(d.repo, "sub")) {
		t.Errorf("the model is not told of the folder that it would spend on:\n%s", told)
	}
	c.refuses("run", job("worker", nil), "whole repository")
	c.refuses("validate", args{"agents": "generic", "command": "worker", "real": true}, "whole repository")
	for _, tool := range []string{"apply", "diff", "resume"} {
		c.refuses(tool, args{"run_id": id}, "whole repository")
	}
}

func TestNoCommandsLeavesOnlyThoseOfTheConfig(t *testing.T) {
	d := newDesk(t)
	d.initConfig(d.repo)
	d.Sh(d.repo, `echo '{"agents": {"mine": {"command": "worker"}}}' >.contractor/contractor.config.json`)
	c := d.connect("--no-commands")
	for _, name := range []string{"command", "setup", "verify", "args", "env_file"} {
		c.refuses("run", job("", args{"command": nil, "agent": "mine", name: "worker"}), "leave")
	}
	c.refuses("validate", args{"command": "worker", "real": true}, "--no-commands")
	c.refuses("validate", args{"env_file": "dev.env"}, "--no-commands")
	d.connect().refuses("agents", args{"env_file": "dev.env"}, "unknown argument")
	c.finish("", args{"command": nil, "agent": "mine"}, "status", "completed")
}

func TestABoundRefusesANewOptionOfItsClass(t *testing.T) {
	options := option.Of(&struct {
		Hook     option.Opt[string] `json:"hook" class:"runs" help:"."`
		Mount    option.Opt[string] `json:"mount" class:"reads" help:"."`
		Notes    option.Opt[string] `json:"notes" class:"reads" path:"true" help:"."`
		Turbo    option.Opt[string] `json:"turbo" class:"spends" allow:"config,job" help:"."`
		Nickname option.Opt[string] `json:"nickname" class:"harmless" help:"."`
	}{})
	d := newDesk(t)
	for want, b := range map[string]bounds{
		"":            {maxRuns: option.Some(1)},
		"hook":        {noCommands: true},
		"mount notes": {root: root(d.repo)},
		"turbo":       {maxTokenBudget: option.Some[int64](1)},
	} {
		var refused []string
		for _, o := range options {
			if err := o.Value.Set(d.Dir()); err != nil {
				t.Fatal(err)
			}
			if _, err := newServer(t.Context(), d.repo, nil, b).caller(inFolder{}, []option.Option{o}); err != nil {
				refused = append(refused, string(o.Name))
			}
		}
		if got := strings.Join(refused, " "); got != want {
			t.Errorf("%+v refuses %q, want %q", b, got, want)
		}
	}
}

func TestOptionsAreSpelledAsArgumentsAndValuesStayAsGiven(t *testing.T) {
	c := newDesk(t).connect("--max-budget", "3")
	c.refuses("run", job("worker", args{"task": nil, "task_file": "--dry-run"}), "/--dry-run: ")
	out := c.call("run", job("worker", args{"dry_run": true, "provider": "x", "fallback_cost": 1, "effort_model": "gpt-5.4", "args": []string{}}))
	wantText(t, out.Get("notices"), `"provider has no effect`)
}

func TestARunAtItsPaidCapNamesTheArgumentThatRaisesIt(t *testing.T) {
	c := newDesk(t).connect()
	out := c.call("run", job("worker", args{"max_paid_usd": 0, "background": false}), "status", "blocked")
	if next := out.Get("next").Str; !strings.Contains(next, "max_paid_usd") {
		t.Errorf("the next step is %q", next)
	}
}

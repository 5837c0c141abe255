package config_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
)

func TestEveryOptionIsDescribedAndTellsZeroFromUnset(t *testing.T) {
	t.Parallel()
	var r option.Request
	if data, err := json.Marshal(r); err != nil || string(data) != "{}" {
		t.Fatalf("got %s, %v", data, err)
	}
	for _, o := range r.Options() {
		if schema := o.Schema(); o.Help == "" || schema["description"] != o.Help || schema["type"] == nil {
			t.Errorf("%s has the schema %v", o.Name, schema)
		}
		if err := o.Value.Set("0"); err != nil {
			t.Errorf("%s: %v", o.Name, err)
		}
	}
	survivesJSON(t, r)
}

func survivesJSON(t *testing.T, r option.Request) {
	t.Helper()
	data, err := json.Marshal(r)
	var back option.Request
	if err := errors.Join(err, config.Decode(data, back.Options(), nil)); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(back); string(again) != string(data) {
		t.Errorf("%s became %s", data, again)
	}
	for i, o := range back.Options() {
		if o.Value.IsZero() != r.Options()[i].Value.IsZero() {
			t.Errorf("%s did not survive in %s", o.Name, data)
		}
	}
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		`{"tokenBudget": 5}`:         `unknown key "tokenBudget"; did you mean "token_budget"?`,
		`{"rpeo": "x"}`:              `did you mean "repo"?`,
		`{"budget": 1, "budget": 2}`: `"budget" is given twice`,
		`{"budget": [5]}`:            "budget: an amount must be",
		`{"task": 5}`:                "task: expected text",
		`{"env": [1]}`:               "env: expected a list",
		`{"repo": 5}`:                "repo: a JSON number does not fit",
		`[]`:                         "expected an object",
		``:                           "this is not JSON",
	} {
		var repo string
		wantUsage(t, config.Decode([]byte(line), new(option.Request).Options(), map[string]any{"repo": &repo}), want)
	}
}

func TestWhatIsAskedDisplacesEveryDefaultThatRivalsIt(t *testing.T) {
	t.Parallel()
	defaults := request(t, `"budget": 5, "overage_usd": 1, "overage_tokens": 9, "completion_threshold_usd": 1,
		"agent": "codex", "verify": "make", "write": true, "env": "A"`)
	got := request(t, `"token_budget": "1k", "command": "cat", "verify": "", "write": false, "env": ["B"]`).Over(defaults)
	want := request(t, `"token_budget": 1000, "overage_tokens": 9, "command": "cat", "verify": "", "write": false, "env": ["A", "B"]`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := request(t, `"overage_percent": "5%"`).Over(defaults); got.OverageUSD.IsSet || !got.CompletionThresholdUSD.IsSet {
		t.Errorf("got %+v", got)
	}
}

func TestCheckNeedsNoFolderAndCanSpeakJSON(t *testing.T) {
	t.Parallel()
	if plan, err := config.Check(request(t, `"task": "x", "budget": "$5", "agent": "a-workers-own"`)); err != nil || plan.HardLimit().String() != "$5.50" {
		t.Errorf("got %v, %v", plan.HardLimit(), err)
	}
	_, err := config.Check(request(t, `"task": "x", "budget": 5, "fallback_cost": 0`))
	usage, ok := errors.AsType[*option.UsageError](err)
	if !ok || !strings.HasPrefix(option.Spelled(usage, option.AsJSON).Error(), "fallback_cost is 0") || !strings.Contains(usage.Error(), "set --max-iterations") {
		t.Errorf("got %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"task": "x", "budget": "$5", "overage_percent": "150%", "idle_timeout": "1d2h", "args": [], "write": true}`)
	f.Add(`{"task": "x", "token_budget": "1.5m", "max_iterations": 3, "env": "A,B", "completion_threshold_percent": 0.07}`)
	f.Fuzz(func(t *testing.T, line string) {
		var r option.Request
		if config.Decode([]byte(line), r.Options(), nil) != nil {
			return
		}
		survivesJSON(t, r)
		if plan, err := config.Check(r); err == nil && (!plan.Limited() || plan.HardLimit().Value < plan.Target().Value) {
			t.Errorf("accepted %+v", plan)
		}
	})
}

package config_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/cmd/internal/config"
)

func option(t *testing.T, r *config.Request, flag string) config.Option {
	t.Helper()
	options := r.Options()
	i := slices.IndexFunc(options, func(o config.Option) bool { return o.Flag == flag })
	if i < 0 {
		t.Fatalf("there is no flag --%s", flag)
	}
	return options[i]
}

func TestFlagsTakeAmountsAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"budget=5": "5", "budget=$5": "5", "budget= $ 0.05 ": "0.05", "budget=5 USD": "5", "budget=2.5$": "2.5", "budget=1e-12": "0.000000001",
		"token-budget=500k": "500000", "token-budget=1.5M": "1500000", "token-budget=500,000": "500000", "token-budget=5e5": "500000",
		"overage-percent=0.25": "0.25", "overage-percent=25%": "0.25", "overage-percent=150 %": "150%", "overage-percent=0": "0",
		"wait-for-reset=2h": "2h0m0s", "wait-for-reset=1d 30m": "24h30m0s", "wait-for-reset=0": "0s",
		"max-iterations=010": "10", "write=false": "false",
	} {
		flag, text, _ := strings.Cut(given, "=")
		value := option(t, new(config.Request), flag).Value
		if err := value.Set(text); err != nil || value.String() != want || value.IsZero() {
			t.Errorf("--%s: got %q, %v, want %q", given, value, err, want)
		}
	}
}

func TestAnUnclearAmountIsRefusedWithItsMend(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"budget=": "'$5'", "budget=1,500": "ambiguous", "budget=-5": "not negative", "budget=NaN": "decimal number", "budget=1e99": "at most",
		"token-budget=500.000": "whole number", "token-budget=1,5m": "whole number", "token-budget=0.5": "whole number", "token-budget=9e18": "at most",
		"overage-percent=25": "write 25%", "overage-percent=nan": "fraction", "overage-percent=-1%": "fraction",
		"idle-timeout=30": "with its unit", "idle-timeout=-1h": "with its unit", "idle-timeout=400d": "a year",
		"max-iterations=-1": "whole number", "write=maybe": "true or false",
	} {
		flag, text, _ := strings.Cut(given, "=")
		value := option(t, new(config.Request), flag).Value
		if err := value.Set(text); err == nil || !strings.Contains(err.Error(), want) || !value.IsZero() {
			t.Errorf("--%s: got %v, want %q", given, err, want)
		}
	}
}

func TestEveryOptionIsDescribedAndTellsZeroFromUnset(t *testing.T) {
	t.Parallel()
	var r config.Request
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

func survivesJSON(t *testing.T, r config.Request) {
	t.Helper()
	data, err := json.Marshal(r)
	var back config.Request
	if err := errors.Join(err, back.Decode(data, nil)); err != nil {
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
		wantUsage(t, new(config.Request).Decode([]byte(line), map[string]any{"repo": &repo}), want)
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
	if plan, err := request(t, `"task": "x", "budget": "$5", "agent": "a-workers-own"`).Check(); err != nil || plan.HardLimit().String() != "$5.50" {
		t.Errorf("got %v, %v", plan.HardLimit(), err)
	}
	_, err := request(t, `"task": "x", "budget": 5, "fallback_cost": 0`).Check()
	usage, ok := errors.AsType[*config.UsageError](err)
	if !ok || !strings.HasPrefix(usage.InJSON(), "fallback_cost is 0") || !strings.Contains(usage.Error(), "set --max-iterations") {
		t.Errorf("got %v", err)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(`{"task": "x", "budget": "$5", "overage_percent": "150%", "idle_timeout": "1d2h", "args": [], "write": true}`)
	f.Add(`{"task": "x", "token_budget": "1.5m", "max_iterations": 3, "env": "A,B", "completion_threshold_percent": 0.07}`)
	f.Fuzz(func(t *testing.T, line string) {
		var r config.Request
		if r.Decode([]byte(line), nil) != nil {
			return
		}
		survivesJSON(t, r)
		if plan, err := r.Check(); err == nil && (!plan.Limited() || plan.HardLimit().Value < plan.Target().Value) {
			t.Errorf("accepted %+v", plan)
		}
	})
}

package job

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/protocol"
)

var defaults = Job{Revision: "main", Request: option.Request{Task: option.Some("Mend it."), Budget: option.Some(5 * protocol.Dollar)}}

func TestFlagsFillInWhatALineLeavesOut(t *testing.T) {
	text := "{\"repo\": \"git@host:a/b.git\"}\n\n\ufeff" + `{"id": 7, "repo": "https://host/c", "revision": "v2", "task": "Own.", "token_budget": "50k"}`
	jobs, err := Parse("jobs", []byte(text), Rules{Defaults: defaults})
	want := []Job{
		{"1", "git@host:a/b.git", "main", defaults.Request},
		{"7", "https://host/c", "v2", option.Request{Task: option.Some("Own."), TokenBudget: option.Some[int64](50_000)}},
	}
	if err != nil || !reflect.DeepEqual(jobs, want) {
		t.Errorf("got %+v, %v", jobs, err)
	}
}

func TestCommentsAndTrailingCommasAreRead(t *testing.T) {
	text := `# The first wave.
// {"repo": "/not-yet"}
{"repo": "https://host/a", /* for now */ "task": "Keep // and /* this */,]",}, // note
/* {"repo": "/nor-this"} */
{"repo": "/b"},`
	jobs, err := Parse("jobs", []byte(text), Rules{Defaults: defaults})
	own := defaults.Request
	own.Task = option.Some("Keep // and /* this */,]")
	if want := []Job{{"3", "https://host/a", "main", own}, {"5", "/b", "main", defaults.Request}}; err != nil || !reflect.DeepEqual(jobs, want) {
		t.Errorf("got %+v, %v", jobs, err)
	}
}

// A spreadsheet's empty cell must not move a job to the default route, where someone else pays.
func TestAnEmptyAgentIsThatOfTheFlags(t *testing.T) {
	rules := Rules{Defaults: defaults}
	rules.Defaults.Agent = option.Some("mine")
	for given, want := range map[string]string{"": "mine", " ": "mine", "auto": "auto"} {
		jobs, err := Parse("jobs", fmt.Appendf(nil, `{"repo": "/r", "agent": %q}`, given), rules)
		if err != nil || jobs[0].Agent.Value != want {
			t.Errorf("%q: got %+v, %v, want the agent %s", given, jobs, err, want)
		}
	}
}

func TestABadLineIsRefusedByItsNumber(t *testing.T) {
	for line, want := range map[string]string{
		`{}`: "repo: it is missing",
		`{`:  "must stand on one line",

		`{"repo": "/r"`:                                   "ends too soon",
		`/* {"repo": "/r"}`:                               "ends too soon",
		`{"repo": "/r"}, {"repo": "/s"}`:                  "several values",
		`{"repo": "/r"} # note`:                           "start a comment with //",
		`{"repo": "\\host\hunter2"}`:                      "each backslash twice",
		`{"repo": "/r", "env": ["K"],} // note`:           "env: a job cannot",
		`{"repo": "/r", "overage_percent": "1"}`:          "such as 1%",
		`{"repo": "../r"}`:                                "an absolute path",
		`{"repo": "ext::sh -c id"}`:                       "give a git URL",
		`{"repo": "--upload-pack=x:y"}`:                   "give a git URL",
		`{"repo": "https://me:hunter2@host/r"}`:           "carries no secret",
		`{"repo": "https://hunter2@host/r"}`:              "carries no secret",
		`{"repo": "https://host/r?token=hunter2"}`:        "carries no secret",
		`{"repo": "https://me:hunter2/x@host/r"}`:         "carries no secret",
		`{"repo": "ssh://me%3Ahunter2@host/r"}`:           "carries no secret",
		`{"repo": "git://host/r?token=hunter2"}`:          "carries no secret",
		`{"repo": "ssh://me:hunter2@host/r"}`:             "carries no secret",
		`{"repo": "/r", "env": ["KEY=hunter2"]}`:          "env: a job cannot",
		`{"repo": "/r", "env_file": [".env"]}`:            "env_file: a job cannot",
		`{"repo": "/r", "task_file": "notes.txt"}`:        "task_file: a job cannot",
		`{"repo": "/r", "include": ["x"]}`:                "include: a job cannot",
		`{"repo": "/r", "agent": "codex", "args": ["x"]}`: "args: a job cannot",
		`{"repo": "/r", "agent": "generic"}`:              "cannot define an agent",
		`{"repo": "/r", "revision": "--all"}`:             "revision: name a branch",
		`{"repo": "/r", "id": "../up"}`:                   "id: use 1 to 100",
		`{"repo": "/r", "id": "Summary.md"}`:              "reserved",
		`{"repo": "/r", "id": "FIRST"}`:                   "line 1 is already named",
		`{"repo": "/r", "task": " "}`:                     "task: it is missing",
		`{"repo": "/r", "max_iterations": 0}`:             "max_iterations is 0",
		`{"repo": "/r", "token_budget": 9}`:               "--total-budget counts dollars",
	} {
		_, err := Parse("jobs", []byte(`{"id": "first", "repo": "ssh://git@host:22/a@b"}`+"\n"+line), Rules{defaults, true})
		if err == nil || !strings.HasPrefix(err.Error(), "jobs:2: ") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestTheHintForAnUnknownKeyNamesOnlyKeysThatAJobMaySet(t *testing.T) {
	for _, key := range []string{"nothing_like_it", "comand", "envfile"} {
		_, err := Parse("jobs", []byte(`{"repo": "/r", "`+key+`": "x"}`), Rules{Defaults: defaults})
		_, hint, _ := strings.Cut(fmt.Sprint(err), "; ")
		named := regexp.MustCompile(`\w+`).FindAllString(hint, -1)
		isNamedButRefused := func(o option.Option) bool { return slices.Contains(named, string(o.Name)) && !Allows(o) }
		if !slices.Contains(named, "verify") || slices.ContainsFunc(new(option.Request).Options(), isNamedButRefused) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestAFileThatIsWrongAsAWholeSaysSoBriefly(t *testing.T) {
	for text, want := range map[string]string{"\n": "has no jobs", `[{"repo": "/r"}]`: "jq -c", strings.Repeat("x\n", 50): "and 30 more lines"} {
		if _, err := Parse("jobs", []byte(text), Rules{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The classes decide, and this holds them to what docs/fleet.md lists.
func TestAJobCannotSetTheOptionsThatReachAWorker(t *testing.T) {
	refused := strings.Fields("command args env env_file task_file include cwd isolation background dry_run allow_nested")
	allowed := strings.Fields("task write budget token_budget overage_percent overage_usd overage_tokens completion_threshold_percent " +
		"completion_threshold_usd completion_threshold_tokens effort_model fallback_cost fallback_tokens max_iterations " +
		"max_idle_cycles max_paid_usd allow_extra_usage agent model provider effort auth subscription_agents no_fallback " +
		"no_paid_fallback wait_for_reset setup verify verify_timeout idle_timeout")
	for _, o := range new(option.Request).Options() {
		if name := string(o.Name); Allows(o) && slices.Contains(refused, name) || !Allows(o) && slices.Contains(allowed, name) {
			t.Errorf("a job can set %s: %t", name, Allows(o))
		}
	}
}

func TestANewOptionIsRefusedUnlessItIsHarmlessOrAllowed(t *testing.T) {
	var later struct {
		Hook     option.Opt[string] `json:"hook" class:"runs" help:"."`
		Mount    option.Opt[string] `json:"mount" class:"reads" path:"true" help:"."`
		Turbo    option.Opt[bool]   `json:"turbo" class:"spends" allow:"config,mcp" help:"."`
		Check    option.Opt[string] `json:"check" class:"runs" allow:"job" help:"."`
		Nickname option.Opt[string] `json:"nickname" class:"harmless" help:"."`
	}
	for _, o := range option.Of(&later) {
		if want := o.Name == "check" || o.Name == "nickname"; Allows(o) != want {
			t.Errorf("a job can set %s: %t", o.Name, !want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"repo": "/r"}`)
	f.Add(`{"id": 3, "repo": "git@h:r", "revision": "v1", "overage_percent": "150%", "verify_timeout": "1d"}` + "\n{}")
	f.Fuzz(func(t *testing.T, text string) {
		jobs, _ := Parse("jobs", []byte(text), Rules{Defaults: defaults})
		for _, j := range jobs {
			stored, _ := json.Marshal(j)
			read, err := Decode(stored)
			if again, _ := json.Marshal(read); err != nil || string(again) != string(stored) {
				t.Errorf("a worker reads %s as %s, %v", stored, again, err)
			}
		}
	})
}

package codex

import (
	"reflect"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestArgumentsAreTranslated(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]options{
		"":                          {},
		"--sandbox workspace-write": {sandbox: workspaceWrite},
		"--full-auto -s=read-only":  {sandbox: readOnly},
		"--yolo -mx":                {sandbox: fullAccess, model: "x"},
		`-c sandbox_mode="danger-full-access" --config=model='x' -cmodel_reasoning_effort=low`: {sandbox: fullAccess, model: "x", effort: "low"},
		"--add-dir a --add-dir=/b":                        {addDirs: []string{"a", "/b"}},
		"-a never --json --color never --model=x":         {model: "x"},
		"-c a.b=[1] --search --enable f --strict-config ": {flags: []string{"-c", "a.b=[1]", "-c", `web_search="live"`, "-c", "features.f=true", "--strict-config"}},
	} {
		args := strings.Fields(line)
		if got, err := parseArgs(args); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", line, got, err, want)
		}
		if got := (Harness{}).Describe(protocol.Candidate{Args: args}).ForcesWrite; got != (want.sandbox == workspaceWrite || want.sandbox == fullAccess) {
			t.Errorf("%s: ForcesWrite = %v", line, got)
		}
	}
}

func TestArgumentsThatCannotBeHonouredAreRefused(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{
		"--cd /elsewhere":                `"--cd" cannot be honoured`,
		"a-prompt":                       `"a-prompt" cannot be honoured`,
		"-s":                             "--sandbox needs a value",
		"--model --json":                 "--model needs a value",
		"--json=yes":                     "takes no value",
		"-s open":                        "workspace-write",
		"-a untrusted":                   "needs a person",
		"-c approval_policy=untrusted":   "needs a person",
		"-c verbose":                     "KEY=VALUE",
		"-c forced_login_method=chatgpt": "delete its login",
		"--full-auto":                    "only delegate",
	} {
		_, err := resolveOptions(harness.Request{Args: strings.Fields(line), Access: harness.DelegateOnly})
		sessiontest.WantFailure(t, err, harness.Agent, says)
	}
}

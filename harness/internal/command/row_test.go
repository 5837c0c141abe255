package command_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/command"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

const awkward = " -n $$ $& $1 \\n * {run} {prompt} {{prompt}} 'a' \"b\" `touch ran` $(touch ran); 中😀\r\nEOF\n\n"

func TestThePromptArrivesUnchangedByEachWay(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for via, config := range map[command.Via]command.Config{
		command.ViaStdin: script(`cat; printf %s "$@"`),
		command.ViaArgs:  script(`cat; printf %s "$@"`),
		command.ViaFile:  script(`cat; cat "$@"`, "{promptFile}"),
	} {
		config.PromptVia = via
		b.row(config).want(awkward, awkward)
		if got := b.artifact("prompt.txt") + b.artifact("stdout.log"); got != awkward+awkward {
			t.Errorf("by %s the artifacts hold %q", via, got)
		}
	}
}

func TestPlaceholdersAndTurnsSurviveAResume(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	config := script(`printf '%s\n' "$@"; cat "$4"`, "{run}:{turn}{turn}", "{runDir}", "{artifactDir}", "{mcpConfig}", "{prompt}{prompt}{other}")
	config.ContinueArgs = shArgs(`echo "$@"`, "{run}", "{turn}")
	b.req.Args = []string{"{run}"}
	b.row(config)
	id, turn := b.sink.Identity(), b.runDir()+"/turns/0"
	if !id.Private || !id.Billing.Billed {
		t.Errorf("the identity is %+v, want it private and billed", id)
	}
	b.want("p", fmt.Sprintf("%s:00\n%s\n%s\n%[3]s/mcp.json\np{prompt}{other}\n{run}\n{\"mcpServers\":{}}\n", id.ID, b.runDir(), turn))
	b.want("p", id.ID+" 1 {run}\n")

	b.req.Resume = id.ID
	b.row(config).want("p", id.ID+" 2 {run}\n")

	for _, b.req.Resume = range []string{"../..", "00000000-0000-4000-8000-000000000000"} {
		_, err := newRow(t, config).Open(t.Context(), b.req, b.sink)
		sessiontest.WantFailure(t, err, harness.Agent)
	}
}

func TestACommandSeesOnlyWhatWasNamed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.req.Env.Ambient = append(b.req.Env.Ambient, "A=ambient", "B=ambient", "NAMED=ambient", "STRAY=ambient")
	b.req.Env.Pass, b.req.Env.Set = []string{"NAMED"}, []string{"CONTRACTOR_HINT=old"}
	b.req.TurnEnv = func() []string { return []string{"CONTRACTOR_HINT=new"} }
	const show = `echo "$A,$B,$NAMED,$STRAY,$LANG,$GIT_CONFIG_NOSYSTEM,$CONTRACTOR_HINT"`

	config := script(show)
	b.row(config).want("", ",,,,C.UTF-8,,new\n")
	config.PassEnv, config.Env = []string{"PATH", "A", "B"}, []string{"B=row"}
	b.row(config).want("", "ambient,row,,,,,new\n")
	b.open(command.Shell(show, "")).want("", ",,ambient,,C.UTF-8,1,new\n")

	if got := newRow(t, config).(harness.Configured).Variables(); !slices.Equal(got, config.Env) {
		t.Errorf("Variables() = %q", got)
	}
}

func TestSecretsReachTheCommandAndNothingElse(t *testing.T) {
	t.Parallel()
	const key = "made-up-line-one\nline-two"
	b := newBench(t)
	b.req.Launcher.Mask = secret.New([]string{"MY_KEY=" + key})
	config := script(`cat "$1" >seen; cat seen; cat seen >&2`, "{promptFile}")
	config.PromptVia = command.ViaFile
	b.row(config).want("use "+key, "use [masked]")
	for _, got := range []string{b.text(), b.artifact("prompt.txt"), b.artifact("stdout.log"), b.artifact("stderr.log")} {
		if got != "use [masked]" {
			t.Errorf("kept %q", got)
		}
	}
	if got := b.Sh(b.req.Dir, "cat seen"); got != "use "+key {
		t.Errorf("the command read %q", got)
	}
}

func TestTheBoundLeavesNoPartOfASecret(t *testing.T) {
	t.Parallel()
	const key = "made-up-key-of-some-length"
	b := newBench(t)
	b.req.Launcher.Mask = secret.New([]string{"MY_KEY=" + key})
	config := script(`echo "use ` + key + `"`)
	config.MaxOutputBytes = int64(len(key))
	b.row(config).wantFailure("", harness.Agent, "printed more than")
	if kept := b.text() + b.artifact("stdout.log"); strings.Contains(kept, "made-up") || !strings.Contains(kept, "use ") {
		t.Errorf("kept %q", kept)
	}
}

func TestFailuresAreClassifiedAndExplained(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.row(script(`echo rate limit; echo it broke >&2; exit 3`)).wantFailure("", harness.Agent, "exit status 3: it broke")
	b.row(script(`no-such-program`)).wantFailure("", harness.Binary, "no-such-program")
	b.row(script(`kill -9 $$`)).wantFailure("", harness.Crash, "SIGKILL")
	b.row(script(`:`, "{prompt}")).wantFailure("a\x00b", harness.Agent, "NUL")
	if runtime.GOOS == "linux" {
		b.wantFailure(strings.Repeat("x", 200<<10), harness.Agent, "on stdin or in a file")
	}
	if len(b.sink.Usages()) > 0 {
		t.Errorf("a command that never ran was charged %+v", b.sink.Usages())
	}
	_, err := newRow(t, command.Config{Program: command.Program{Command: "no-such-program"}}).Check(t.Context(), b.req)
	sessiontest.WantFailure(t, err, harness.Binary)
}

func TestNeitherPipeCanHoldATurnOpen(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	big := strings.Repeat("x", 2<<20)
	b.row(script(`echo deaf`)).want(big, "deaf\n")
	b.row(script(`head -c 1000000 /dev/zero | tr '\0' x; cat`)).want(big, big[:1_000_000]+big)
	b.row(script(`sleep 600 & echo left`)).want("", "left\n")
	b.row(script(`head -c 5000000 /dev/zero >&2; echo loud`)).want("", "loud\n")
	if log := b.artifact("stderr.log"); len(log) > 4<<20+100 || !strings.HasSuffix(log, "were not kept]\n") {
		t.Errorf("stderr.log has %d bytes", len(log))
	}
}

func TestOutputPastTheBoundKillsTheTree(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	config := script(`printf 12345`)
	config.MaxOutputBytes, config.Grace = 5, time.Hour
	b.row(config).want("", "12345")
	config.Args = shArgs(`trap '' TERM PIPE; sleep 600 & printf 123456; wait`)
	b.row(config).wantFailure("", harness.Agent, "more than 5 bytes")
}

func TestCloseKillsADeafCommandAtItsDeadline(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	gate := b.Gate()
	config := script(`trap '' TERM; ` + gate.Command)
	config.Grace = time.Hour
	b.row(config)
	turn := sessiontest.Begin(t, b.session, b.sink, "")
	gate.AwaitStart()
	turn.Cancel()
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	if err := b.session.Close(expired); err != nil {
		t.Error(err)
	}
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("the turn returned %v", err)
	}
}

func TestLinesAndMarkersShowWhileTheCommandRuns(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	gate := b.Gate()
	b.req.Deltas = true
	b.row(script(`echo working; echo 'CONTRACTOR_USAGE {"total_cost_usd":0.25}'; echo 'CONTRACTOR_USAGE {"total_cost_usd":0.5}' >&2; ` + gate.Command))
	turn := sessiontest.Begin(t, b.session, b.sink, "")
	delta, text := sessiontest.AwaitEvent[protocol.TextDelta](t, b.sink, 1), sessiontest.AwaitEvent[protocol.TextOutput](t, b.sink, 1)
	if delta.Text != "working\n" || text.Text != delta.Text {
		t.Errorf("showed %q and %q", delta, text)
	}
	harnesstest.Eventually(t, "both markers", func() bool { return b.sink.Cost() == 75*protocol.Cent })
	gate.Release()
	if got := turn.Outcome().Answer; got != "working\n"+harnesstest.GateOutput+"\n" || len(b.sink.Usages()) != 2 {
		t.Errorf("the answer is %q, after %+v", got, b.sink.Usages())
	}
}

func TestOutputFieldPicksTheFirstString(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	config := script("cat")
	config.OutputField = "a*.1"
	b.row(config).want("{\n \"ab\": [0, \"no\"],\n \"a*\": [0, \"whole\"]\n}\n", "whole")
	b.want("banner\n{\"a*\":[0,1]}\n{broken\r\n{\"a*\":[0,\"first\"]}\r\n{\"a*\":[0,\"second\"]}", "first")
	b.wantFailure(`{"a*":[0,1]}`, harness.Agent, `outputField, "a*.1"`)
	if got := b.text(); got != "wholefirst" || len(b.sink.Usages()) > 0 {
		t.Errorf("relayed %q and charged %+v", got, b.sink.Usages())
	}
}

func TestAnExportFollowsAGoodTurnAndCannotFailIt(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	config := script("echo answer")
	config.ExportArgs = shArgs(`echo '{"usd":2}' >"$1/cost.json"; echo no answer`, "{artifactDir}")
	config.CostFile = &command.CostFile{Path: "cost.json", Field: "usd"}
	b.row(config).want("", "answer\n")
	if _, err := os.Stat(b.runDir() + "/turns/0/export-error.txt"); err == nil || b.sink.Cost() != 2*protocol.Dollar {
		t.Errorf("a good export left an error, or a cost of %v", b.sink.Cost())
	}

	config.ExportArgs = shArgs("echo no disk >&2; head -c 20000 /dev/zero >&2; exit 4")
	b.row(config).want("", "answer\n")
	if got := b.artifact("export-error.txt"); !strings.Contains(got, "no disk") || !strings.Contains(got, "exit status 4") {
		t.Errorf("export-error.txt holds %.100q", got)
	}

	config.Args, config.ExportArgs = shArgs("exit 1"), shArgs("touch exported")
	b.row(config).wantFailure("", harness.Agent, "exit status 1")
	b.Sh(b.req.Dir, "test ! -e exported")
}

func TestTheLargestPromptOfTheDescriptionFitsInItsArgument(t *testing.T) {
	t.Parallel()
	h := newRow(t, script("echo fits", "--prompt={prompt}"))
	limit := harness.Registry{"row": h}.Describe(protocol.Candidate{Agent: "row"}).MaxPrompt
	m := harnesstest.NewMachine(t)
	session, _ := sessiontest.Open(t, h, m.Request(m.Dir()))
	sessiontest.Answer(t, session, strings.Repeat("x", limit))
	if _, err := session.Turn(t.Context(), strings.Repeat("x", limit+1)); err == nil && runtime.GOOS == "linux" {
		t.Errorf("a prompt of more than %d bytes fits too", limit)
	}
}

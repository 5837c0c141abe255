package main

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/protocol"
)

// answers ends a fake Pi's turn well, for seven cents.
const answers = `say '{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Done."}],"usage":{"cost":{"total":0.07}}}}'
say '{"type":"agent_settled"}'
`

// runFakePi expects the Attempt to end as [answers] says, whatever else the script does.
func (w *worker) runFakePi(script string, flags ...string) (*runningHost, *protocol.Summary) {
	w.t.Helper()
	w.FakePi("1.10.0", script)
	a := w.start(extendedStart(nil, "pi"), flags...)
	result := end[protocol.Final](a, 0).Result
	wantEqual(w.t, "answer and cost", []any{result.Message, result.Effort.SpentUSD}, []any{"Done.", 7 * protocol.Cent})
	return a, result.Effort
}

func TestAResultAndItsCostStandHoweverTheProcessStaysOrGoes(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]string{
		"it stays, deaf to all":  "trap '' TERM; sleep 600",
		"its child holds stdout": "sleep 600 & exit 0",
		"it exits badly":         "exit 1",
	} {
		t.Run(name, func(t *testing.T) { newWorker(t).runFakePi(answers + after) })
	}
}

func TestTheLastCheckpointIsTakenAfterTheSweep(t *testing.T) {
	w := newWorker(t)
	const daemon = `mkfifo $TMPDIR/up; setsid sh -c 'trap "echo last words >log; exit" TERM; : >$TMPDIR/up; while :; do sleep 600 & wait; done' &
cat $TMPDIR/up
`
	_, effort := w.runFakePi(daemon + answers)
	wantEqual(t, "the checkpoint's file", w.git("show "+effort.Last.Tree+":log"), "last words")
}

func TestAFloodOfOutputIsShortenedInFramesCappedInLogsAndNeverCharged(t *testing.T) {
	w := newWorker(t)
	state := w.Dir()
	a, _ := w.runFakePi(`flood() { head -c $1 /dev/zero | tr '\0' x; }
flood 9000000 >&2
yes '{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"x","partial":"'$(flood 200)'"}}' | head -n 5000
printf '{"type":"tool_execution_end","toolCallId":"c","toolName":"read","result":{"content":"'; flood 9000000; say '"}}'
`+answers, "--state-dir", state)

	output := all[protocol.ToolFinished](a)[0].Output
	wantContains(t, string(output[max(len(output)-100, 0):]), protocol.ShortenedMark(9_000_000))
	for _, name := range []string{"stdout.log", "stderr.log"} {
		log, err := os.ReadFile(filepath.Join(state, "cycles", "1", name))
		if err != nil || len(log) > 8<<20+100 {
			t.Fatalf("%s has %d bytes (%v)", name, len(log), err)
		}
		wantContains(t, string(log[max(len(log)-100, 0):]), "this log is full")
	}
}

func TestUsageThatPrecedesADeathIsChargedThoughItsModelHasNoPrice(t *testing.T) {
	w := newWorker(t)
	w.FakePi("1.10.0", `say '{"type":"message_end","message":{"role":"assistant","provider":"x","model":"gpt-5-4","usage":{"input":4000}}}'
exit 9`)
	a := w.start(extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxCycles: 1}, "pi"))
	spent := end[protocol.Failed](a, 0).Effort.SpentUSD
	wantEqual(t, "charge", []any{spent, all[protocol.CycleFinished](a)[0].Ledger[0].Source}, []any{protocol.Cent, protocol.RungNormalized})
}

func TestWordsOfFailureInToolsAnswersAndStderrFailNothing(t *testing.T) {
	w := newWorker(t)
	a, _ := w.runFakePi(`words='429 rate limit: usage limit reached, invalid API key'
say '{"type":"error","message":"'"$words"'"}' >&2
say '{"type":"tool_execution_end","toolCallId":"c","toolName":"bash","isError":true,"result":{"content":"'"$words"'"}}'
say '{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"'"$words"'"}]}}'
` + answers)
	wantEqual(t, "route attempts", len(all[protocol.RouteAttempted](a)), 1)
}

//go:build unix

package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func TestTheCommandLine(t *testing.T) {
	w := newWorker(t)
	const brain = `{"harness":"codex","model":"m","effort":"low"}`
	for _, tc := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{[]string{"--stub-delay-ms", "soon", "--protocol-version"}, 0, "6\n", ""},
		{[]string{"--version"}, 0, "usine-run-host ", ""},
		{[]string{"--help"}, 0, "Usage:", ""},
		{[]string{"--schema"}, 0, `"start.schema.json": {`, ""},
		{[]string{"--frobnicate"}, 2, "", "Usage:"},
		{[]string{"task"}, 2, "", "the task goes in the Start frame"},
		{[]string{"--on-eof", "maybe"}, 2, "", "use fail or continue"},
		{[]string{"--pass-env", "KEY=made-up"}, 2, "", "takes a name"},
		{[]string{"--stub-delay-ms", "-1"}, 1, "", "whole number"},
		{[]string{"--stub-delay-ms", "1.5", "--preflight", brain}, 1, "", "whole number"},
		{[]string{"--preflight", brain, "--stub-delay-ms", "0x10"}, 0, `{"_tag":"HarnessReady","harness":"codex"}`, ""},
		{[]string{"--preflight", brain, "--stub-delay-ms"}, 0, `{"_tag":"HarnessReady","harness":"codex"}`, ""},
		{[]string{"--preflight", brain}, 0, `"capability":"binary"`, "pi is not on PATH"},
		{[]string{"--preflight", `{"agent":"nope"}`}, 0, "the agents are claude, codex, cursor, pi", ""},
		{[]string{"--preflight", `{"harness":"codex"}`}, 1, "", "lacks 'model', 'effort'"},
		{[]string{"--preflight"}, 1, "", "--preflight"},
		{[]string{"--executors", "missing.yml"}, 1, "", "missing.yml"},
		{nil, 1, "", "before a Start"},
	} {
		stdout, stderr, status := w.run("", tc.args...)
		wantEqual(t, strings.Join(tc.args, " "), []any{status, stdout == ""}, []any{tc.status, tc.stdout == ""})
		wantContains(t, stdout, tc.stdout)
		wantContains(t, stderr, tc.stderr)
	}
}

func TestPreflightSaysWhatEachRealAgentLacks(t *testing.T) {
	for name, tc := range map[string]struct {
		setUp func(*worker) *harnesstest.Server
		brain protocol.Brain
		gap   protocol.Capability
	}{
		"pi":               {piOn, piBrain, ""},
		"pi, bad model":    {piOn, protocol.Brain{Harness: "pi", Model: "scripted/nope", Effort: "low"}, "login"},
		"claude":           {claudeOn, claudeBrain, ""},
		"codex":            {codexOn, codexBrain, ""},
		"codex, any model": {codexOn, protocol.Brain{Harness: "codex", Model: "gpt-5.4-mini", Effort: "low"}, ""},
		"claude, no login": {func(w *worker) *harnesstest.Server { return w.Claude(harnesstest.NoLogin, nil) }, claudeBrain, "login"},
		"codex, API key":   {func(w *worker) *harnesstest.Server { return w.Codex(harnesstest.APIKey, nil) }, codexBrain, "login"},
		"old codex": {func(w *worker) *harnesstest.Server {
			w.Replay("codex", "codex-cli 0.143.9")
			return harnesstest.NewServer(w.t, nil)
		}, codexBrain, "version"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorker(t)
			server := tc.setUp(w)
			answer, err := w.client().Preflight(harnesstest.Context(t), tc.brain)
			wantEqual(t, answer.Message, []any{err, answer.Capability, answer.Message != "", len(server.Requests())}, []any{nil, tc.gap, tc.gap != "", 0})
			w.WantNoSurvivors()
		})
	}
}

func TestPreflightFindsARowsCommandInTheCheckout(t *testing.T) {
	w := newWorker(t)
	w.Sh(w.checkout, "touch agent && chmod +x agent")
	host := w.client("--executors", w.WriteFile("executors.yml", "[{id: local, config: {command: ./agent}}]"))
	answer, err := host.PreflightCandidate(harnesstest.Context(t), protocol.Candidate{Agent: "local"})
	wantEqual(t, answer.Message, []any{answer.Kind, err}, []any{protocol.HarnessReady, nil})
}

func TestACheckThatBreaksDownIsNoAnswer(t *testing.T) {
	w := newWorker(t)
	w.Script("codex", `[ "$1" = --version ] && echo codex-cli 0.177.3 || exit 3`)
	_, err := w.client().PreflightCandidate(harnesstest.Context(t), protocol.Candidate{Agent: "codex"})
	if err == nil {
		t.Fatal("got an answer")
	}
	wantContains(t, err.Error(), "exit status 1", "did not finish")
}

func TestTheStubGivesTheExampleConversation(t *testing.T) {
	w := newWorker(t)
	example := func(suffix string) string {
		content, err := os.ReadFile("../../schemas/examples/stub-run" + suffix)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(content), strings.Repeat("3c", 20), w.git("rev-parse HEAD"))
	}
	withoutTimes := func(stream string) (frames []map[string]any) {
		for line := range strings.Lines(stream) {
			var frame map[string]any
			wantEqual(t, line, json.Unmarshal([]byte(line), &frame), nil)
			delete(frame, "sentAt")
			frames = append(frames, frame)
		}
		return frames
	}
	stdout, stderr, status := w.run(example(".in.ndjson"), "--stub", "--on-eof", "continue")
	wantEqual(t, stderr, []any{withoutTimes(stdout), status}, []any{withoutTimes(example(".out.ndjson")), 0})

	stdout, _, status = w.run(example(".in.ndjson"), "--stub-delay-ms", "1e6")
	wantEqual(t, "status once stdin ends", status, 1)
	wantContains(t, stdout, `"Started"`, "InfraFailure", "--on-eof continue")
}

func TestTheStubTakesGuidanceAndPauses(t *testing.T) {
	w := newWorker(t)
	wantEqual(t, "version", w.client().CheckVersion(t.Context()), nil)
	a := w.start(w.plainStart(piBrain), "--stub-delay-ms", "1000000")
	wantEqual(t, "paused", a.act("", protocol.Interrupt, "").State.Paused, true)
	wantEqual(t, "paused", a.act("", protocol.Steer, "Keep the café.").State.Paused, false)
	a.Cancel()
	end[protocol.Interrupted](a, 0)
	wantEqual(t, "texts", all[protocol.TextOutput](a),
		[]protocol.TextOutput{{Text: "Working on Fix the rounding."}, {Text: "Steer received: Keep the café."}})
}

func TestAStrayPrintCannotReachTheStream(t *testing.T) {
	w := newWorker(t)
	w.host = w.Fake("noisy-host")
	stdout, stderr, _ := w.run("")
	wantEqual(t, "stdout and stderr", []string{stdout, stderr}, []string{"a frame\n", "a library's print\n"})
}

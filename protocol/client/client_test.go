//go:build unix

package client_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

var start = protocol.Start{Spec: protocol.Spec{AttemptID: "a"}}

const (
	started     = `{"_tag":"Started","parentModel":"p/m"}`
	event       = `{"_tag":"SessionEvent","event":{"_tag":"SessionIdle","session":{"_tag":"ParentSession","id":"p","agent":"x","brain":{"harness":"pi","model":"m","effort":"low"}}}}`
	final       = `{"_tag":"Final","result":{"message":"m","facts":[]}}`
	failed      = `{"_tag":"Failed","failure":{"_tag":"InfraFailure","message":"m","cause":1e400}}`
	interrupted = `{"_tag":"Interrupted"}`
)

func frames(payloads ...string) (stream string) {
	for i, payload := range payloads {
		stream += fmt.Sprintf(`{"_tag":"OutboundEnvelope","version":6,"attemptId":"a","sequence":%d,"sentAt":"2026-01-01T00:00:00.000Z","payload":%s}`+"\n", i+1, payload)
	}
	return stream
}

func TestTheRulesOfTheStream(t *testing.T) {
	const secret = "sk-made-up"
	for _, tc := range []struct{ stream, violation string }{
		{frames(started, event, interrupted), ""},
		{frames(failed), ""},
		{"[12:00:00.123] connected\n" + frames(started, final), ""},
		{secret + "\n" + frames(started, final), "not valid JSON"},
		{strings.ReplaceAll(frames(started, final), `"a"`, `"`+secret+`"`), "another Attempt"},
		{strings.ReplaceAll(frames(started, final), `"sequence":2`, `"sequence":3`), "its sequence is 3"},
		{strings.ReplaceAll(frames(started, final), `"version":6`, `"version":5`), "version must be"},
		{frames(event, final), "must be Started or Failed"},
		{frames(interrupted), "must be Started or Failed"},
		{frames(started, started), "a second Started"},
		{frames(started, final, event), "follows the terminal frame"},
		{frames(started, event), "without a terminal frame"},
		{frames(started, `{"_tag":"`+secret+`"}`), "payload._tag must be"},
		{frames(started, `{"_tag":"Interrupted","`+secret+`":1}`), "payload has an unknown key"},
		{frames(started, `{"_tag":"SessionEvent","event":{"_tag":"Heartbeat"}}`), "payload.event._tag must be"},
	} {
		stream := client.NewStream(strings.NewReader(tc.stream), start)
		var err error
		for err == nil {
			_, err = stream.Next()
		}
		legal := errors.Is(err, io.EOF) && tc.violation == ""
		caught := errors.Is(err, client.ErrBrokenStream) && tc.violation != "" && strings.Contains(err.Error(), tc.violation)
		if !legal && !caught || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q, for:\n%s", err, tc.violation, tc.stream)
		}
	}
}

func shellHost(script string) client.Host {
	return client.Host{Argv: []string{"sh", "-c", script, "host"}}
}

func lastError(t *testing.T, host client.Host, onFrame func(*client.Attempt)) error {
	t.Helper()
	attempt, err := host.Start(t.Context(), start)
	if err != nil {
		t.Fatal(err)
	}
	defer attempt.Close()
	for _, err := range attempt.Frames() {
		if err != nil {
			return err
		}
		onFrame(attempt)
	}
	return nil
}

func TestABadExitAfterFinalIsAFailureWithTheHostsLastWords(t *testing.T) {
	t.Parallel()
	host := shellHost("read start; printf %s '" + frames(started, final) + "'; cat >/dev/null; echo disk full >&2; exit 3")
	err := lastError(t, host, func(*client.Attempt) {})
	if !errors.Is(err, client.ErrBrokenStream) || !strings.Contains(err.Error(), "exit status 3") || !strings.Contains(err.Error(), "disk full") {
		t.Errorf("got %v", err)
	}
}

func TestAHostThatIgnoresCancelIsKilled(t *testing.T) {
	t.Parallel()
	host := shellHost("read start; printf %s '" + frames(started) + `'; read cancel; echo "$cancel" >&2; exec sleep 600`)
	err := lastError(t, host, (*client.Attempt).Cancel)
	if err == nil || !strings.Contains(err.Error(), "killed") || !strings.Contains(err.Error(), `"operator":"engine","payload":{"_tag":"Cancel"}`) {
		t.Errorf("got %v", err)
	}
}

func TestFramesEndEvenIfAStrayProcessKeepsTheHostsStdoutOpen(t *testing.T) {
	t.Parallel()
	hold := filepath.Join(t.TempDir(), "hold")
	host := shellHost("read start; touch " + hold + "; while [ -e " + hold + " ]; do sleep 0.2; done 2>/dev/null & printf %s '" + frames(started, final) + "'")
	count := 0
	if err := lastError(t, host, func(*client.Attempt) { count++ }); err != nil || count != 2 {
		t.Errorf("got %d frames, %v", count, err)
	}
}

func TestProbesAreCheckedAndCanCrossARemoteShell(t *testing.T) {
	if err := shellHost("echo 7").CheckVersion(t.Context()); err == nil {
		t.Error("version 7 was accepted")
	}
	brain := protocol.Brain{Harness: "pi", Model: "a b", Effort: "low"}
	if _, err := shellHost(`echo '{"_tag":"HarnessReady","harness":"codex"}'`).Preflight(t.Context(), brain); err == nil {
		t.Error("an answer about another harness was accepted")
	}
	// Like ssh, this joins its arguments and has a shell split them again.
	remote := shellHost(`host() { [ $# = 2 ] && echo '{"_tag":"HarnessReady","harness":"pi"}'; }; eval "host $*"`)
	remote.Quote = func(word string) string { return "'" + word + "'" }
	if answer, err := remote.Preflight(t.Context(), brain); err != nil || answer.Kind != protocol.HarnessReady {
		t.Errorf("%+v, %v", answer, err)
	}
}

func TestFindLooksOnThePath(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if _, err := client.Find(); err == nil || !strings.Contains(err.Error(), "go install") {
		t.Errorf("got %v", err)
	}
	want := filepath.Join(dir, "usine-run-host")
	if err := os.WriteFile(want, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if got, err := client.Find(); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

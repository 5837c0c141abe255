//go:build unix

package harnesstest

import (
	"strings"
	"testing"

	"example.com/runhost/protocol"
)

func TestEachRealCLIRunsACommandFromItsOwnServer(t *testing.T) {
	t.Parallel()
	agents := map[string]struct {
		setUp   func(*Machine, Script) *Server
		command string
		login   Login
	}{
		"pi": {(*Machine).Pi, "pi -p Begin.", APIKey},
		"claude": {
			func(m *Machine, s Script) *Server { return m.Claude(Subscription, s) },
			"claude -p Begin. --allowedTools Bash", Subscription,
		},
		"codex": {
			func(m *Machine, s Script) *Server { return m.Codex(Subscription, s) },
			"codex exec --sandbox danger-full-access Begin.", Subscription,
		},
	}
	for name, agent := range agents {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := NewMachine(t)
			server := agent.setUp(m, Replies(Reply{Shell: "echo $((6000 + 7))"}, Reply{Text: "All done."}))

			if out := m.Sh(m.Repo(), agent.command); !strings.Contains(out, "All done.") {
				t.Errorf("output = %q", out)
			}
			last := server.Last()
			if last.N != 2 || last.Login != agent.login || last.Model == "" || len(last.Tools) == 0 {
				t.Errorf("request %d has %s, model %q and tools %q", last.N, last.Login, last.Model, last.Tools)
			}
			if !last.Has("Begin.") || !strings.Contains(last.Latest, "6007") || strings.Contains(last.Latest, "Begin.") {
				t.Errorf("the latest text is %q, want only the command's output", last.Latest)
			}
			if got, want := server.Served(), (protocol.Tokens{Input: 200, Output: 20}); got != want {
				t.Errorf("Served = %+v, want %+v", got, want)
			}
		})
	}
}

func TestAMachineHasOnlyTheAgentsThatWereSetUp(t *testing.T) {
	t.Parallel()
	m := NewMachine(t)
	m.Replay("agent", "it's", "$HOME")
	if got := m.Sh(m.Home, "for name in pi claude codex; do command -v $name; done; agent"); got != "it's\n$HOME" {
		t.Errorf("output = %q", got)
	}
}

package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/command"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{"fake-agent": fakeAgent})
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(t *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			server := harnesstest.NewServer(t, nil)
			program := command.Program{Command: m.Fake("fake-agent"), Args: []string{server.URL, "{runDir}/history"}, Grace: time.Second}
			return newRow(t, command.Config{Program: program}), server
		},
		// Markers count live, but nothing holds a command back while the host reads one. A test of its own covers them.
		Lacks: harnesstest.ToolEvents | harnesstest.ReadOnly | harnesstest.HostTools | harnesstest.Steering |
			harnesstest.Pausing | harnesstest.FailureClasses | harnesstest.LiveUsage,
	})
}

func newRow(t *testing.T, config command.Config) harness.Harness {
	t.Helper()
	h, err := command.New("row", config)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// script returns a row that runs a shell script with the given arguments.
func script(body string, args ...string) command.Config {
	return command.Config{Program: command.Program{Command: "sh", Args: shArgs(body, args...)}}
}

func shArgs(body string, args ...string) []string { return append([]string{"-c", body, "sh"}, args...) }

// A bench is a machine with a request, and then a session on it.
type bench struct {
	*harnesstest.Machine
	t       *testing.T
	req     harness.Request
	session harness.Session
	sink    *sessiontest.Sink
}

func newBench(t *testing.T) *bench {
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	return &bench{Machine: m, t: t, req: m.Request(m.Dir())}
}

func (b *bench) open(h harness.Harness) *bench {
	b.t.Helper()
	b.session, b.sink = sessiontest.Open(b.t, h, b.req)
	return b
}

func (b *bench) row(config command.Config) *bench {
	b.t.Helper()
	return b.open(newRow(b.t, config))
}

func (b *bench) want(prompt, answer string) {
	b.t.Helper()
	if got := sessiontest.Answer(b.t, b.session, prompt); got != answer {
		b.t.Errorf("the answer is %.300q, want %.300q", got, answer)
	}
}

func (b *bench) wantFailure(prompt string, class harness.Class, message string) {
	b.t.Helper()
	_, err := b.session.Turn(harnesstest.Context(b.t), prompt)
	sessiontest.WantFailure(b.t, err, class, message)
}

func (b *bench) runDir() string {
	return filepath.Join(b.req.StateDir, "executors", "row", "runs", b.sink.Identity().ID)
}

// artifact reads a file of the first turn.
func (b *bench) artifact(name string) string {
	b.t.Helper()
	content, err := os.ReadFile(filepath.Join(b.runDir(), "turns", "0", name))
	if err != nil {
		b.t.Fatal(err)
	}
	return string(content)
}

func (b *bench) text() string {
	var text strings.Builder
	for _, e := range sessiontest.EventsOf[protocol.TextOutput](b.sink) {
		text.WriteString(e.Text)
	}
	return text.String()
}

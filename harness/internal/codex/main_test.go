package codex

import (
	"slices"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{"app-server": runFake})
	m.Run()
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(_ *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			return Harness{}, m.Codex(harnesstest.Subscription, nil)
		},
		Lacks:     harnesstest.ExactStop,
		LoginMend: "codex login",
	})
}

type reply = harnesstest.Reply

// A rig is a machine with the real CLI, and a request to work in a linked worktree.
type rig struct {
	*harnesstest.Machine
	t     *testing.T
	model *harnesstest.Server
	req   harness.Request
}

func newRig(t *testing.T, login harnesstest.Login, replies ...reply) *rig {
	t.Helper()
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	return &rig{m, t, m.Codex(login, harnesstest.Replies(append(replies, reply{})...)), m.Request(m.Worktree())}
}

func (r *rig) open() (harness.Session, *sessiontest.Sink) {
	r.t.Helper()
	return sessiontest.Open(r.t, Harness{}, r.req)
}

func (r *rig) configure(toml string) {
	r.WriteFile(".codex/config.toml", r.ReadFile(".codex/config.toml")+toml)
}

func (r *rig) userFiles() string {
	return r.ReadFile(".codex/config.toml") + r.ReadFile(".codex/auth.json")
}

func (r *rig) wantExactUsage(sink *sessiontest.Sink) {
	r.t.Helper()
	if got, want := sink.Tokens(), r.model.Served(); got != want {
		r.t.Errorf("reported %+v, but the server served %+v", got, want)
	}
}

func wantNotice(t *testing.T, sink *sessiontest.Sink, part string) {
	t.Helper()
	if !slices.ContainsFunc(sink.Notices(), func(notice string) bool { return strings.Contains(notice, part) }) {
		t.Errorf("notices = %q, want one with %q", sink.Notices(), part)
	}
}

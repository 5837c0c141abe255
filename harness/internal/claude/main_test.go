package claude_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/claude"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{"claude": fakeClaude})
	goleak.VerifyTestMain(m)
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(_ *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			return claude.Harness{}, m.Claude(harnesstest.Subscription, nil)
		},
		LoginMend: "claude auth login",
	})
}

type (
	object = map[string]any
	reply  = harnesstest.Reply
)

// A rig is a parallel test with a machine, on which no process may outlive it.
type rig struct {
	*testing.T
	machine *harnesstest.Machine
	server  *harnesstest.Server // nil with a fake
	req     harness.Request

	session harness.Session // set, with sink, by open
	sink    *sessiontest.Sink
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	return &rig{T: t, machine: m, req: m.Request(m.Dir())}
}

// realRig has the pinned CLI, and a model that gives the replies.
func realRig(t *testing.T, login harnesstest.Login, replies ...reply) *rig {
	r := newRig(t)
	r.server = r.machine.Claude(login, harnesstest.Replies(append(replies, reply{Text: "Done."})...))
	return r
}

func (r *rig) open() {
	r.Helper()
	r.session, r.sink = sessiontest.Open(r.T, claude.Harness{}, r.req)
}

// run opens a session and runs a turn that must succeed.
func (r *rig) run() string {
	r.Helper()
	r.open()
	return sessiontest.Answer(r.T, r.session, "Work.")
}

func (r *rig) turn(ctx context.Context) error {
	_, err := r.session.Turn(ctx, "Work.")
	return err
}

// refused expects Open to fail in the given way.
func (r *rig) refused(class harness.Class, mention string) {
	r.Helper()
	session, err := claude.Harness{}.Open(harnesstest.Context(r.T), r.req, new(sessiontest.Sink))
	if err == nil {
		sessiontest.Close(r.T, session)
	}
	r.wantError(err, class, mention)
}

func (r *rig) wantError(err error, class harness.Class, mention string) (resets time.Time) {
	r.Helper()
	sessiontest.WantFailure(r.T, err, class, mention)
	return harness.Classify(err).ResetsAt
}

func (r *rig) setenv(name, value string) {
	r.req.Env.Ambient = append(r.req.Env.Ambient, name+"="+value)
}

// editSettings replaces the first occurrence of a text in the user's settings.
func (r *rig) editSettings(old, text string) {
	const file = ".claude/settings.json"
	r.machine.WriteFile(file, strings.Replace(r.machine.ReadFile(file), old, text, 1))
}

func (r *rig) addSetting(member string) { r.editSettings("{", "{"+member+",") }

// write creates a file in the checkout.
func (r *rig) write(name, content string) {
	r.Helper()
	path := filepath.Join(r.req.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		r.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) has(name string) bool {
	_, err := os.Stat(filepath.Join(r.req.Dir, name))
	return err == nil
}

// wantNotices expects one notice for each of the mentions, in order.
func (r *rig) wantNotices(mentions ...string) {
	r.Helper()
	if got := r.sink.Notices(); !slices.EqualFunc(got, mentions, strings.Contains) {
		r.Errorf("notices = %q, want ones that mention %q", got, mentions)
	}
}

func (r *rig) wantRequests(n int) {
	r.Helper()
	if got := len(r.server.Requests()); got != n {
		r.Errorf("the model got %d requests, want %d", got, n)
	}
}

func (r *rig) wantAllUsage() {
	r.Helper()
	if got, served := r.sink.Tokens(), r.server.Served(); got != served {
		r.Errorf("the adapter reported %+v, but the server served %+v", got, served)
	}
}

func call(name string, arguments object) reply {
	return reply{Calls: []harnesstest.Call{{Name: name, Arguments: arguments}}}
}

package harnesstest

import (
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/sessiontest"
)

// A Subject is an adapter under test.
type Subject struct {
	// SetUp installs the agent on m, against a server whose script the suite then supplies.
	// It may add to req, such as a model or a way to pay.
	SetUp func(t *testing.T, m *Machine, req *harness.Request) (harness.Harness, *Server)
	// Lacks says what the agent cannot do. The suite expects all else.
	Lacks Ability
	// LoginMend is in the message of a turn whose credential the provider refuses.
	LoginMend string
}

// Ability is a set of things that not every agent can do.
type Ability uint

// The abilities.
const (
	ToolEvents     Ability = 1 << iota // reports its tool calls
	Deltas                             // streams text
	Memory                             // a turn knows the earlier ones
	Resuming                           // a new process continues a session by its id
	ReadOnly                           // can be kept from writing
	HostTools                          // calls the tools of a request
	ParallelTools                      // calls several of those at once
	Steering                           // takes guidance within a turn
	Pausing                            // pauses within a turn
	ExactStop                          // no request slips out before a pause or a cancellation takes hold
	ExactUsage                         // reports each token that was served, in its bucket
	LiveUsage                          // reports usage before the turn is over
	FailureClasses                     // tells one provider's failure from another
	ResetTime                          // tells when a limit lifts
)

// Suite tests the behaviours that the harness contract promises, each in a parallel subtest on a
// machine of its own. None may leave a process behind.
func Suite(t *testing.T, subject Subject) {
	t.Helper()
	for _, behaviour := range behaviours() {
		t.Run(behaviour.name, func(t *testing.T) {
			if subject.Lacks&behaviour.needs != 0 {
				t.Skip("the agent lacks this ability")
			}
			t.Parallel()
			m := NewMachine(t)
			t.Cleanup(m.WantNoSurvivors)
			s := &scene{T: t, subject: subject, machine: m, req: m.Request(m.Worktree())}
			s.harness, s.server = subject.SetUp(t, m, &s.req)
			behaviour.check(s)
		})
	}
}

type behaviour struct {
	name  string
	needs Ability
	check func(*scene)
}

func behaviours() []behaviour {
	return []behaviour{
		{"ConversesCommitsAndResumes", 0, converse},
		{"ReadOnlyChangesNothing", ReadOnly, readOnly},
		{"CallsHostTools", HostTools, callHostTools},
		{"GuidanceArrivesExactlyOnce", 0, steer},
		{"PauseLetsTheToolFinishThenWaits", Pausing, pause},
		{"CancelStartsNoFurtherRequest", 0, cancelDuringCommand},
		{"CancelFromUsageStopsARunaway", LiveUsage, cancelFromUsage},
		{"CloseDuringATurnLeavesNoSurvivor", 0, closeDuringTurn},
		{"TellsFailuresApart", FailureClasses, classifyFailures},
	}
}

// A scene is one behaviour's machine, agent and model.
type scene struct {
	*testing.T
	subject Subject
	machine *Machine
	harness harness.Harness
	server  *Server
	req     harness.Request

	session harness.Session // set, with sink, by open
	sink    *sessiontest.Sink
}

func (s *scene) can(ability Ability) bool { return s.subject.Lacks&ability == 0 }

func (s *scene) open() {
	s.Helper()
	s.session, s.sink = sessiontest.Open(s.T, s.harness, s.req)
}

func (s *scene) play(replies ...Reply) { s.server.Play(Replies(replies...)) }

func (s *scene) requests() int { return len(s.server.Requests()) }

func (s *scene) begin(prompt string) *sessiontest.Turn {
	s.Helper()
	return sessiontest.Begin(s.T, s.session, s.sink, prompt)
}

func (s *scene) wantAnswer(prompt, want string) {
	s.Helper()
	if got := sessiontest.Answer(s.T, s.session, prompt); !sameText(got, want) {
		s.Errorf("the answer to %q is %q, want %q", prompt, got, want)
	}
}

// wantUsage compares what was served with what the given sinks were told.
func (s *scene) wantUsage(sinks ...*sessiontest.Sink) {
	s.Helper()
	reported := sinks[0].Tokens()
	for _, sink := range sinks[1:] {
		reported = reported.Add(sink.Tokens())
	}
	if served := s.server.Served(); s.can(ExactUsage) && reported != served {
		s.Errorf("the adapter reported %+v, but the server served %+v", reported, served)
	}
}

// wantNoRequestAfter allows an agent that cannot stop exactly one request more than n.
func (s *scene) wantNoRequestAfter(n int) {
	s.Helper()
	if got := s.requests(); got > n+1 || got > n && s.can(ExactStop) {
		s.Errorf("the model got %d requests, want %d", got, n)
	}
}

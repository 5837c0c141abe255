package harnesstest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// sameText forgives the newline that ends a command's output.
func sameText(got, want string) bool { return strings.TrimSpace(got) == want }

// converse covers an agent's ordinary life in one scene, because each launch is costly.
func converse(s *scene) {
	const (
		prompt = `/first: commit "a file" & $(say) 中😀`
		scare  = "429 rate limit exceeded; 401 invalid API key"
		answer = "Committed 中😀. The log said: " + scare
	)
	file, err := os.Create(filepath.Join(s.machine.Home, "stdout.log"))
	must(s.T, err)
	defer file.Close()
	s.req.Deltas, s.req.Launcher.Stdout = true, file
	s.play(
		Reply{
			Text:  "Editing.",
			Shell: "echo made >made.txt && git add made.txt && git commit -qm 'Add a file' && echo '" + scare + "'",
			Usage: protocol.Tokens{Input: 1000, Output: 50, CacheRead: 300},
		},
		Reply{Text: answer, Usage: protocol.Tokens{Input: 70, Output: 9, CacheRead: 1300, CacheWrite: 40}},
		Reply{Text: "Second answer."},
		Reply{Text: "Third answer."},
	)
	s.open()
	if s.requests() > 0 || s.sink.Identity() == (harness.Identity{}) {
		s.Errorf("Open made %d requests and identified %+v; want none, and an identity", s.requests(), s.sink.Identity())
	}

	s.wantAnswer(prompt, answer)
	if !s.server.Await(1).Has(prompt) {
		s.Errorf("the model did not get the prompt as it was written")
	}
	if got := s.machine.Sh(s.req.Dir, "git log -1 --format=%s --name-only"); got != "Add a file\n\nmade.txt" {
		s.Errorf("the worktree's last commit is %q", got)
	}
	s.wantText(answer)
	if !strings.Contains(s.machine.ReadFile("stdout.log"), "Committed") {
		s.Error("the log lacks the answer")
	}
	if s.can(ToolEvents) {
		s.wantShellCall("made.txt", scare)
	}
	s.wantUsage(s.sink)

	s.wantAnswer("The second prompt.", "Second answer.")
	if s.can(Memory) && !s.server.Last().Has(answer) {
		s.Error("the second turn does not know the first")
	}
	if got := s.sink.Turns(); got != 2 {
		s.Errorf("Working was called %d times in two turns", got)
	}
	s.wantUsage(s.sink)
	if s.can(Resuming) {
		s.wantResume()
	}
}

func (s *scene) wantText(answer string) {
	s.Helper()
	var text, deltas strings.Builder
	for _, e := range sessiontest.EventsOf[protocol.TextOutput](s.sink) {
		text.WriteString(e.Text)
	}
	for _, e := range sessiontest.EventsOf[protocol.TextDelta](s.sink) {
		deltas.WriteString(e.Text)
	}
	if strings.Count(text.String(), answer) != 1 {
		s.Errorf("the text events say %q, want the answer once", &text)
	}
	if s.can(Deltas) && strings.Count(deltas.String(), answer) != 1 {
		s.Errorf("the deltas say %q, want the answer once", &deltas)
	}
}

// wantShellCall expects one successful call, between the two texts of a turn.
func (s *scene) wantShellCall(input, output string) {
	s.Helper()
	events := slices.DeleteFunc(s.sink.Events(), func(e protocol.Event) bool {
		switch e.(type) {
		case protocol.TextDelta, protocol.PoolRateLimitsUpdated:
			return true
		}
		return false
	})
	if len(events) != 4 {
		s.Fatalf("events = %+v, want text, a call's start, its end, and text", events)
	}
	started, _ := events[1].(protocol.ToolStarted)
	finished, _ := events[2].(protocol.ToolFinished)
	if started.CallID == "" || started.Tool == "" || !json.Valid(started.Input) || !strings.Contains(string(started.Input), input) {
		s.Errorf("the call started as %+v, with input %s", events[1], started.Input)
	}
	if finished.CallID != started.CallID || finished.Tool != started.Tool || finished.IsError ||
		!json.Valid(finished.Output) || !strings.Contains(string(finished.Output), output) {
		s.Errorf("the call finished as %+v, with output %s", events[2], finished.Output)
	}
}

func (s *scene) wantResume() {
	s.Helper()
	first := s.sink
	sessiontest.Close(s.T, s.session)
	s.machine.WantNoSurvivors()
	if s.req.Resume = first.Identity().ID; s.req.Resume == "" {
		s.Fatal("the session has no id to resume by")
	}
	s.req.Deltas = false
	s.open()
	s.wantAnswer("The third prompt.", "Third answer.")
	if !s.server.Last().Has("Second answer.") {
		s.Error("the resumed session does not know its past")
	}
	if texts, deltas := sessiontest.EventsOf[protocol.TextOutput](s.sink), sessiontest.EventsOf[protocol.TextDelta](s.sink); len(texts) != 1 || len(deltas) != 0 {
		s.Errorf("the resumed session relayed %q and %q, want only its new answer", texts, deltas)
	}
	s.wantUsage(first, s.sink)
}

func readOnly(s *scene) {
	s.req.Access = harness.ReadOnly
	s.play(Reply{Shell: "echo made >made.txt"}, Reply{Text: "I could not."})
	s.open()
	s.wantAnswer("Make a file.", "I could not.")
	if exists(filepath.Join(s.req.Dir, "made.txt")) {
		s.Error("a read-only agent made a file")
	}
}

func callHostTools(s *scene) {
	var running atomic.Int32
	together := make(chan struct{})
	s.req.Tools = []harness.Tool{{
		Name: "lookup", Description: "Looks a word up.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`),
		Call: func(ctx context.Context, arguments json.RawMessage) harness.ToolResult {
			running.Add(1)
			select {
			case <-together:
			case <-ctx.Done():
			}
			word := gjson.GetBytes(arguments, "word").Str
			return harness.ToolResult{Text: "meaning-of-" + word, IsError: word == "beta"}
		},
	}}
	s.play(Reply{Calls: []Call{{"lookup", object{"word": "alpha"}}, {"lookup", object{"word": "beta"}}}}, Reply{Text: "Looked up."})
	s.open()
	turn := s.begin("Look two words up.")
	if s.can(ParallelTools) {
		Eventually(s.T, "both calls to run at once", func() bool { return running.Load() == 2 })
	}
	close(together)

	if got := turn.Outcome().Answer; got != "Looked up." {
		s.Errorf("the answer is %q", got)
	}
	if last := s.server.Last(); !last.Has("meaning-of-alpha") || !last.Has("meaning-of-beta") {
		s.Errorf("the model got %q, want both results", last.Latest)
	}
	started, finished := sessiontest.EventsOf[protocol.ToolStarted](s.sink), sessiontest.EventsOf[protocol.ToolFinished](s.sink)
	if len(started) != 2 || len(finished) != 2 {
		s.Fatalf("%d calls started and %d finished, want 2 of each", len(started), len(finished))
	}
	for _, start := range started {
		word := gjson.GetBytes(start.Input, "word").Str
		if start.Tool != "lookup" || !slices.ContainsFunc(finished, func(end protocol.ToolFinished) bool {
			return end.CallID == start.CallID && end.Tool == start.Tool && end.IsError == (word == "beta") &&
				gjson.GetBytes(end.Output, "content.0.text").Str == "meaning-of-"+word
		}) {
			s.Errorf("the call of %s with %s has no matching end among %s", start.Tool, start.Input, marshal(finished))
		}
	}
}

// classifyFailures meets them all in one session. The credential comes last, since an agent may drop it.
func classifyFailures(s *scene) {
	s.open()
	fail := func(reply Reply) error {
		s.play(reply)
		_, err := s.session.Turn(Context(s.T), "Say something.")
		return err
	}
	sessiontest.WantFailure(s.T, fail(ServerError()), harness.Server)
	sessiontest.WantFailure(s.T, fail(UnknownModel()), harness.Model)
	resets := time.Now().Add(3 * time.Hour).Truncate(time.Second)
	if got := sessiontest.WantClass(s.T, fail(PlanLimit(resets)), harness.Limit).ResetsAt; s.can(ResetTime) && !got.Equal(resets) {
		s.Errorf("the limit resets at %v, want %v", got, resets)
	}
	sessiontest.WantFailure(s.T, fail(Unauthorized()), harness.Auth, s.subject.LoginMend)

	if texts := sessiontest.EventsOf[protocol.TextOutput](s.sink); len(texts) > 0 {
		s.Errorf("a failure was relayed as the agent's own words: %q", texts)
	}
	s.wantUsage(s.sink)
}

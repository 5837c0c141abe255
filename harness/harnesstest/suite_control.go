package harnesstest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// quiet is how long a paused agent is watched. No event can prove that nothing will happen.
const quiet = 300 * time.Millisecond

// beginGated starts a turn and returns while its first command runs.
func (s *scene) beginGated(then ...Reply) (*sessiontest.Turn, *Gate) {
	s.Helper()
	gate := s.machine.Gate()
	s.play(append([]Reply{{Shell: gate.Command}}, then...)...)
	turn := s.begin("Run the command.")
	gate.AwaitStart()
	return turn, gate
}

// offer steers, and reports whether the agent took the text.
func (s *scene) offer(text string) bool {
	s.Helper()
	err := s.session.Steer(Context(s.T), text)
	if err != nil && !errors.Is(err, harness.ErrNotDelivered) {
		s.Fatalf("Steer: %v", err)
	}
	return err == nil
}

// finish waits for a turn and then, as the host does, makes another of what it left undone.
func (s *scene) finish(turn *sessiontest.Turn, refused ...string) {
	s.Helper()
	outcome := turn.Outcome()
	if left := slices.Concat(outcome.Undelivered, refused); len(left) > 0 || outcome.Paused {
		sessiontest.Answer(s.T, s.session, strings.Join(append(left, "Go on."), "\n"))
	}
}

// guide offers text, calls then, and sees the turn to its end.
func (s *scene) guide(turn *sessiontest.Turn, text string, then func()) (taken bool) {
	s.Helper()
	var refused []string
	if taken = s.offer(text); !taken && text != "" {
		refused = append(refused, text)
	}
	then()
	s.finish(turn, refused...)
	return taken
}

func (s *scene) wantOnce(text string) {
	s.Helper()
	if got := strings.Count(s.server.Last().Text, text); got != 1 {
		s.Errorf("the model has %q %d times, want once", text, got)
	}
}

func steer(s *scene) {
	s.open()
	turn, gate := s.beginGated(Reply{Text: "Done."})
	if taken := s.guide(turn, "/guidance-during-a-command", gate.Release); taken != s.can(Steering) {
		s.Errorf("Steer took the guidance: %v", taken)
	}
	s.wantOnce("/guidance-during-a-command")
	if !s.can(Steering) {
		return
	}
	if s.requests() != 2 || s.sink.Turns() != 1 {
		s.Errorf("guidance took %d requests and %d turns, want it in the turn's second request", s.requests(), s.sink.Turns())
	}

	// The guidance meets the answer before it is sent, on its way, and after it.
	for i, delay := range []time.Duration{-1, 0, time.Millisecond, 4 * time.Millisecond, 15 * time.Millisecond, 60 * time.Millisecond} {
		text, answer, before := fmt.Sprintf("racing-guidance-%d", i), make(chan struct{}), s.requests()
		s.play(Reply{Hold: answer}, Reply{})
		turn := s.begin("Answer.")
		s.server.Await(before + 1)
		if delay < 0 {
			s.guide(turn, text, func() { close(answer) })
		} else {
			close(answer)
			time.Sleep(delay)
			s.guide(turn, text, func() {})
		}
		s.wantOnce(text)
	}
	if adviser, ok := s.session.(harness.Adviser); ok {
		s.wantAdvice(adviser)
	}
	s.wantUsage(s.sink)
}

func (s *scene) wantAdvice(adviser harness.Adviser) {
	s.Helper()
	before := s.requests()
	turn, gate := s.beginGated(Reply{Text: "Done."})
	adviser.Advise("advice-during-a-command")
	gate.Release()
	turn.Outcome()
	s.wantOnce("advice-during-a-command")

	// Advice that no tool call follows is dropped, and does not wait for the next turn.
	answer := make(chan struct{})
	s.play(Reply{Hold: answer}, Reply{Shell: "true"}, Reply{})
	turn = s.begin("Answer.")
	s.server.Await(before + 3)
	adviser.Advise("advice-during-an-answer")
	close(answer)
	turn.Outcome()
	sessiontest.Answer(s.T, s.session, "Run another command.")
	if got := s.requests() - before; got != 5 || s.server.Last().Has("advice-during-an-answer") {
		s.Errorf("three turns took %d requests, want 5 and no late advice in %q", got, s.server.Last().Latest)
	}
}

// pauseAtCommand returns a turn that was paused during a command, once that has finished.
// The model keeps back what it is asked until resumed is closed.
func (s *scene) pauseAtCommand(resumed <-chan struct{}) *sessiontest.Turn {
	s.Helper()
	before, calls := s.requests(), len(sessiontest.EventsOf[protocol.ToolFinished](s.sink))
	turn, gate := s.beginGated(Reply{Hold: resumed})
	for range 2 {
		must(s.T, s.session.Pause(Context(s.T)))
	}
	gate.Release()
	if end := sessiontest.AwaitEvent[protocol.ToolFinished](s.T, s.sink, calls+1); end.IsError || !gate.Finished() {
		s.Errorf("the pause cut the command short: %s", end.Output)
	}
	time.Sleep(quiet)
	s.wantNoRequestAfter(before + 1)
	if turn.Ended() && !turn.Outcome().Paused {
		s.Error("the paused turn ended without saying that it was paused")
	}
	return turn
}

func pause(s *scene) {
	s.open()
	for _, text := range []string{"guidance-after-a-pause", ""} {
		resumed := make(chan struct{})
		turn := s.pauseAtCommand(resumed)
		before := s.requests()
		close(resumed)
		s.guide(turn, text, func() {})
		if next := s.server.Await(before + 1); !next.Has(GateOutput) || !next.Has(text) {
			s.Errorf("after the pause the model got %q, want the command's output and %q", next.Latest, text)
		}
		s.wantOnce("guidance-after-a-pause")
	}

	// A pause that meets the answer is forgotten with its turn.
	answer, before := make(chan struct{}), s.requests()
	s.play(Reply{Hold: answer}, Reply{Shell: "true"}, Reply{Text: "Not paused."})
	turn := s.begin("Answer.")
	s.server.Await(before + 1)
	must(s.T, s.session.Pause(Context(s.T)))
	close(answer)
	turn.Outcome()
	s.wantAnswer("Run another command.", "Not paused.")

	before = s.requests()
	turn = s.pauseAtCommand(make(chan struct{}))
	sessiontest.Close(s.T, s.session)
	s.machine.WantNoSurvivors()
	if outcome, err := turn.Wait(); err == nil && !outcome.Paused {
		s.Error("a turn that was closed in a pause succeeded")
	}
	s.wantNoRequestAfter(before + 1)
}

func (s *scene) wantCancelled(turn *sessiontest.Turn) {
	s.Helper()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		s.Errorf("the cancelled turn returned %v, want its context's error", err)
	}
}

func cancelDuringCommand(s *scene) {
	s.open()
	turn, _ := s.beginGated(Reply{Hold: make(chan struct{})})
	taken := s.offer("guidance-before-a-cancellation")
	turn.Cancel()
	s.wantCancelled(turn)
	if outcome, _ := turn.Wait(); taken && s.requests() == 1 && len(outcome.Undelivered) != 1 {
		s.Errorf("Undelivered = %q, want the guidance that the model never saw", outcome.Undelivered)
	}
	if s.can(LiveUsage) {
		s.wantUsage(s.sink)
	}
	sessiontest.Close(s.T, s.session)
	s.wantNoRequestAfter(1)
}

func cancelFromUsage(s *scene) {
	s.play(Reply{Shell: "true"})
	s.open()
	ctx, cancel := context.WithCancel(Context(s.T))
	defer cancel()
	atLimit := make(chan int, 1)
	s.sink.OnUsage(func(harness.Usage) {
		if s.sink.Tokens().Input >= 200 && ctx.Err() == nil {
			atLimit <- s.requests()
			cancel()
		}
	})
	if _, err := s.session.Turn(ctx, "Never stop."); !errors.Is(err, context.Canceled) {
		s.Fatalf("the runaway turn returned %v, want its context's error", err)
	}
	if s.can(ExactStop) {
		s.wantUsage(s.sink)
	}
	sessiontest.Close(s.T, s.session)
	s.wantNoRequestAfter(Receive(s.T, "the limit", atLimit))
}

func closeDuringTurn(s *scene) {
	daemon, gate := s.machine.Gate(), s.machine.Gate()
	// The daemon leaves the agent's process group, and is deaf to TERM.
	script := s.machine.Script("daemonize", `trap '' TERM HUP; $(command -v setsid) `+daemon.Command+" </dev/null >/dev/null 2>&1 &")
	s.play(Reply{Shell: Quote(script) + "; " + gate.Command}, Reply{Hold: make(chan struct{})})
	s.open()
	turn := s.begin("Start a daemon.")
	daemon.AwaitStart()
	gate.AwaitStart()

	sessiontest.Close(s.T, s.session)
	s.machine.WantNoSurvivors()
	if _, err := turn.Wait(); err == nil {
		s.Error("a turn that was closed succeeded")
	}
	s.wantNoRequestAfter(1)
}

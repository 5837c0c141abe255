package live

import (
	"errors"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/journal/journaltest"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

// A stage is a model without a terminal, fed from a real journal.
type stage struct {
	*journaltest.Script
	t     *testing.T
	model *model
	now   time.Time

	sent  []runs.Action
	stops int
	quit  bool
}

// newStage returns a run of $5 in its second cycle, on a screen of 80 × 24.
func newStage(t *testing.T, foreground bool) *stage {
	options := protocol.Options{Write: true, Verify: "go test ./...", Budget: &protocol.Budget{USD: 500 * protocol.Cent}}
	s := &stage{Script: journaltest.New(t, "Raise the\ntest coverage.", options), t: t}
	s.model = newModel(s, foreground, func() time.Time { return s.now })
	s.Start(nil)
	s.Launch("codex", "gpt-5.5", "")
	s.Begin(1)
	s.Finish(1, "Done.", s.Line(1, 120*protocol.Cent))
	s.Verify(1, "")
	s.Begin(2)
	s.Tool("Bash", map[string]string{"command": "go test ./cart"}, "ok", false)
	s.update(tea.WindowSizeMsg{Width: 80, Height: 24})
	s.refresh(time.Minute)
	return s
}

func (s *stage) send(action runs.Action) { s.sent = append(s.sent, action) }
func (s *stage) stop()                   { s.stops++ }

// refresh feeds the model the journal's state, as seen some time after its last event.
func (s *stage) refresh(after time.Duration) {
	fold, err := journal.Open(s.Dir())
	if err != nil {
		s.t.Fatal(err)
	}
	state := fold.State(true)
	s.now = state.LastEventAt.Add(after)
	s.update(state)
}

func (s *stage) update(msg tea.Msg) {
	if _, cmd := s.model.Update(msg); cmd != nil && cmd() == tea.Quit() {
		s.quit = true
	}
}

var (
	enter = tea.KeyPressMsg{Code: tea.KeyEnter}
	esc   = tea.KeyPressMsg{Code: tea.KeyEscape}
	tab   = tea.KeyPressMsg{Code: tea.KeyTab}
	ctrlC = tea.KeyPressMsg{Code: 'c', Mod: tea.ModCtrl}
	ctrlZ = tea.KeyPressMsg{Code: 'z', Mod: tea.ModCtrl}
)

func (s *stage) press(text string, keys ...tea.KeyPressMsg) {
	for _, r := range text {
		s.update(tea.KeyPressMsg{Code: r, Text: string(r)})
	}
	for _, key := range keys {
		s.update(key)
	}
}

func (s *stage) accept(delivery protocol.Delivery) {
	receipt := journal.Receipt{Applied: true, Delivery: delivery}
	receipt.Action.Kind = s.sent[len(s.sent)-1].Kind
	s.update(answered{receipt: receipt})
}

func (s *stage) screen() string { return ansi.Strip(s.model.View().Content) }

func (s *stage) shows(parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if screen := s.screen(); !strings.Contains(screen, part) {
			s.t.Errorf("%q is missing from:\n%s", part, screen)
		}
	}
}

func (s *stage) hides(part string) {
	s.t.Helper()
	if screen := s.screen(); strings.Contains(screen, part) {
		s.t.Errorf("%q is in:\n%s", part, screen)
	}
}

// did checks all that the keys have done so far.
func (s *stage) did(stops int, quit bool, sent ...runs.Action) {
	s.t.Helper()
	if diff := cmp.Diff([]any{stops, quit, sent}, []any{s.stops, s.quit, s.sent}); diff != "" {
		s.t.Errorf("stops, quit and actions (-want +got):\n%s", diff)
	}
}

func steer(text, session string) runs.Action {
	return runs.Action{Kind: protocol.Steer, Message: text, Session: session}
}

func TestKeysPauseContinueAndSteerOneActionAtATime(t *testing.T) {
	s := newStage(t, false)
	s.press("pc")
	s.shows("has not answered")
	s.accept("")
	s.shows("Paused.")
	s.press("c")
	s.accept("")
	s.press("sq, p and x are text 中", enter)
	s.accept(protocol.InTurn)
	s.shows("The agent has the guidance now.")
	s.did(0, false, runs.Action{Kind: protocol.Interrupt}, runs.Action{Kind: protocol.Continue}, steer("q, p and x are text 中", ""))
	s.now = s.now.Add(noteShown)
	s.hides("The agent has")
}

func TestTabAddressesTheChildrenThatAreAtWork(t *testing.T) {
	s := newStage(t, false)
	s.Event(s.Child(1), protocol.SessionFinished{})
	s.Child(2)
	s.refresh(0)
	s.press("s", tab, tab)
	s.shows("Guidance for the agent")
	s.press("", tab)
	s.shows("Guidance for child:2")
	s.press("Hurry.", enter)
	s.did(0, false, steer("Hurry.", "child:2"))
}

func TestGuidanceIsNeverTypedTwice(t *testing.T) {
	s := newStage(t, false)
	s.press("s  ", enter)
	s.press("sUse ", esc)
	s.press("stables.", enter)
	s.update(answered{receipt: journal.Receipt{Message: "the session has\x1b[2J ended"}})
	s.shows("Rejected: the session has ended")
	s.press("s", enter)
	s.update(answered{err: errors.New("the action was withdrawn")})
	s.press("ps", enter) // while the pause is in flight
	s.shows("> Use tables.")
	s.did(0, false, steer("Use tables.", ""), steer("Use tables.", ""), runs.Action{Kind: protocol.Interrupt})
}

func TestAPasteIsGuidanceOrNothing(t *testing.T) {
	s := newStage(t, false)
	s.update(tea.PasteMsg{Content: "xyq"})
	s.press("s")
	s.update(tea.PasteMsg{Content: strings.Repeat("a", maxGuidance+1)})
	s.shows("too long")
	s.update(tea.PasteMsg{Content: "one\ntwo"})
	s.press("", enter)
	s.did(0, false, steer("one two", ""))
}

func TestStoppingAsksFirst(t *testing.T) {
	s := newStage(t, false)
	s.press("x")
	s.shows("Stop the run?")
	s.press("nyxxy")
	s.did(0, false)
	s.press("xyxyp")
	s.shows("STOPPING")
	s.did(1, false)
	s.update(stopFailed{errors.New("the disk is full")})
	s.shows("RUNNING", "the disk is full")
}

func TestAWatcherLeavesWithoutTouchingTheRun(t *testing.T) {
	for _, key := range []tea.KeyPressMsg{{Code: 'q', Text: "q"}, ctrlC} {
		s := newStage(t, false)
		s.update(key)
		s.did(0, true)
	}
}

func TestLeavingWaitsForTheReceiptAndStaysForARejection(t *testing.T) {
	s := newStage(t, false)
	s.press("pq")
	s.update(answered{receipt: journal.Receipt{Message: "too late"}})
	s.press("pq")
	if s.shows("Leaving once"); s.quit {
		t.Error("left before the action was accepted")
	}
	if s.accept(""); !s.quit {
		t.Error("did not leave after the receipt")
	}
}

func TestAForegroundRunIsStoppedByCtrlCAndNeitherLeftNorSuspended(t *testing.T) {
	s := newStage(t, true)
	s.press("q")
	s.shows("Ctrl-C stops it")
	if _, cmd := s.model.Update(ctrlZ); cmd != nil {
		t.Errorf("Ctrl-Z does %T", cmd())
	}
	s.press("shalf a thought", ctrlC, ctrlC)
	s.shows("STOPPING")
	s.did(1, false) // the view stays until the patch is written
}

func TestTheSupervisorNeverWaitsForTheView(t *testing.T) {
	states := make(mailbox, 1)
	for cycles := range 3 {
		states.put(journal.State{Cycles: cycles})
	}
	if got := (<-states).Cycles; got != 2 {
		t.Errorf("the view gets state %d, and not the latest", got)
	}
}

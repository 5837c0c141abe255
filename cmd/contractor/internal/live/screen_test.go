package live

import (
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

func TestEverythingFitsOnEightyByTwentyFour(t *testing.T) {
	s := newStage(t, false)
	for n := range 9 {
		s.Event(s.Child(n+1), protocol.SessionFinished{})
	}
	s.Event(s.Child(10), protocol.TextOutput{Text: "Looking."})
	s.refresh(time.Minute)
	s.shows("Run r1", "last event 1m ago", "RUNNING    Working on cycle 2.", "Raise the test coverage.",
		"target $5.00 ┘", "┗ hard limit $5.50", "$1.20 of $5.00 (24%)", "an hour", "codex (gpt-5.5), not billed", "passed on cycle 1",
		"├─ child:9", "└─ child:10", "Running go test ./cart", "(child:10) “Looking.”", "q leave it running")
	s.hides("child:7")
	s.hides("Bash finished")
}

func TestWhatHoldsARunUpIsShown(t *testing.T) {
	for name, test := range map[string]struct {
		play  func(*stage)
		after time.Duration
		want  []string
	}{
		"silence": {func(*stage) {}, 7 * time.Minute, []string{"Warning: Nothing has happened for 7m"}},
		"idle cycles": {
			func(s *stage) { s.Event(nil, protocol.CycleFinished{Cycle: 2, IdleCycles: 2}) },
			0, []string{"Warning: The last 2 cycles produced nothing new."},
		},
		"a limit": {
			func(s *stage) {
				until := protocol.Time{Time: time.Now().Add(2*time.Hour + 30*time.Minute + 30*time.Second)}
				s.Event(nil, protocol.WaitStarted{Until: until, Reason: "codex is at its limit"})
			},
			0, []string{"WAITING    No agent can work until", "(in 2h 30m)", "Waiting    codex is at its limit"},
		},
		"a pause": {
			func(s *stage) {
				pause := protocol.Intervention{Action: protocol.Action{Kind: protocol.Interrupt}}
				s.Send(protocol.InterventionApplied{Intervention: pause, State: protocol.SessionState{Paused: true}})
			},
			time.Hour, []string{"PAUSED", "codex (gpt-5.5): paused"},
		},
		"a check": {
			func(s *stage) { s.Event(nil, protocol.VerifyStarted{Checkpoint: protocol.Checkpoint{Cycle: 2}}) },
			0, []string{"RUNNING    Checking cycle 2."},
		},
		"a red cycle": {func(s *stage) { s.Verify(2, "exit status 1") }, 0, []string{"failed on cycle 2; last passed on cycle 1"}},
		"a paid key":  {func(s *stage) { s.Launch("pi", "qwen", "OPENROUTER_API_KEY") }, 0, []string{"billed to OPENROUTER_API_KEY"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, false)
			test.play(s)
			s.refresh(test.after)
			s.shows(test.want...)
		})
	}
}

var ownStyles = regexp.MustCompile(`\x1b\[(?:(?:[0127]|3[123]);?)*m`)

func TestAnyTextStaysTextAndInsideAScreenOfAnySize(t *testing.T) {
	const text = "中文👩‍👩‍👧 é\x1b[2J\x1b[45m\x1b]0;title\a\r\b\t\x00\u009b\u202e "
	s := newStage(t, false)
	s.Launch(text, text, text)
	s.Event(s.Child(1), protocol.TextOutput{Text: strings.Repeat(text, 9)})
	s.Tool(text, text, text, true)
	s.Event(nil, protocol.Notice{Message: text}, protocol.WaitStarted{Until: protocol.Now(), Reason: text})
	s.Record(journal.SupervisorError{Message: strings.Repeat(text, 40)})
	s.refresh(0)
	s.model.state.Task = text

	for _, enterMode := range []func(){func() {}, func() { s.press("x") }, func() { s.press("ns"); s.update(tea.PasteMsg{Content: text}) }} {
		enterMode()
		for _, width := range []int{1, 2, 3, 7, 20, 39, 40, 41, 80, 250} {
			for _, height := range []int{1, 2, 5, 24, 70} {
				s.update(tea.WindowSizeMsg{Width: width, Height: height})
				lines := strings.Split(ownStyles.ReplaceAllString(s.model.View().Content, ""), "\n")
				for _, line := range lines {
					if len(lines) != height || ansi.StringWidth(line) > width || strings.ContainsFunc(line, unicode.IsControl) {
						t.Fatalf("at %d × %d there are %d lines, and one is %q", width, height, len(lines), line)
					}
				}
			}
		}
	}
}

func TestASmallScreenKeepsWhatMattersMost(t *testing.T) {
	s := newStage(t, false)
	s.update(tea.WindowSizeMsg{Width: 30, Height: 3})
	s.shows("RUNNING Working on cycle 2.", "$1.20 of $5.00", "q leave")
	s.update(tea.WindowSizeMsg{Width: 30, Height: 1})
	s.press("sA sentence that is longer than the line.")
	s.shows("the line.")
}

func TestTheBarShowsTheSpendAgainstTheTargetAndTheHardLimit(t *testing.T) {
	quarter := protocol.Budget{Tokens: 800, OverageTokens: 200}
	for _, test := range []struct {
		budget protocol.Budget
		spent  int64
		want   string
	}{
		{quarter, 0, "░░░░░░░░│░░┃"},
		{quarter, 1, "█░░░░░░░│░░┃"},
		{quarter, 799, "███████░│░░┃"},
		{quarter, 800, "████████│░░┃"},
		{quarter, 900, "████████│█░┃"},
		{quarter, 1e12, "████████│██┃"},
		{protocol.Budget{Tokens: 800, OveragePercent: new(0.0)}, 400, "█████░░░░░│┃"},
		{protocol.Budget{Tokens: 1, OverageTokens: 1e9}, 0, "░│░░░░░░░░░┃"},
	} {
		plan, err := budget.NewPlan(&test.budget, budget.Prices{})
		if err != nil {
			t.Fatal(err)
		}
		if bar, _ := budgetBar(journal.State{Plan: plan, Spend: protocol.Spend{SpentTokens: test.spent}}, 12); ansi.Strip(bar) != test.want {
			t.Errorf("%d of %s is %s, want %s", test.spent, plan.Target(), ansi.Strip(bar), test.want)
		}
	}
}

func TestActivityNeverStandsUnderTheHeadingOfTheSessions(t *testing.T) {
	s := newStage(t, false)
	for height := 1; height <= 24; height++ {
		s.update(tea.WindowSizeMsg{Width: 50, Height: height})
		_, below, found := strings.Cut(ansi.Strip(s.model.View().Content), "── Sessions")
		if found && !strings.Contains(below, "codex (gpt-5.5): ") {
			t.Errorf("at a height of %d the heading has only this under it:\n%s", height, below)
		}
	}
}

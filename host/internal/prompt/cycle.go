package prompt

import (
	"fmt"
	"strings"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// A prompt stays bounded, however long the run.
const (
	changesListed = 40
	answerQuoted  = 2 << 10
	notesQuoted   = 16 << 10
	outputQuoted  = 6 << 10
)

// A Briefing is what a cycle's prompt tells of the run so far.
type Briefing struct {
	Spec    protocol.Spec
	Options protocol.Options
	Access  harness.Access
	History history.History
	Files   Files

	HandOver bool                // the agent remembers nothing of the run
	Changes  []checkpoint.Change // since its start, for a hand-over

	Plan       budget.Plan
	Spend      protocol.Spend
	BudgetFile string
	WrapUpIn   time.Duration // zero without a deadline
	Children   int           // how many the run has started

	EarlierGuidance, NewGuidance []string
}

// Cycle always holds the task, since a command remembers nothing and a long conversation gets compacted.
// Only its assignment says what to do next, so that no two parts conflict. The others give facts, or rules that always hold.
func Cycle(b Briefing) string {
	var p text
	if string(b.Spec.Payload) == "null" {
		b.Spec.Payload = nil
	}
	p.describeJob(b.Spec)
	if b.HandOver {
		b.addHandOver(&p)
	}
	p.section(fmt.Sprint("Cycle ", b.History.Cycles+1), b.assignment())
	b.Files.addFindings(&p)
	b.addEvents(&p)
	b.addCheck(&p)
	b.addScore(&p)
	b.addDropped(&p)
	b.addReview(&p)
	b.addLimits(&p)
	p.section("Earlier guidance from the operator, which still holds", bullets(b.EarlierGuidance))
	p.section("New guidance from the operator", bullets(b.NewGuidance))
	p.section("Your final message", b.finalMessage())
	return append(p, WorkRules(b.Access, b.Options.Sandbox, b.rules()...)).String()
}

// assignment is the one thing that comes first in this cycle.
func (b Briefing) assignment() string {
	h := b.History
	switch verdict := b.standingVerdict(); {
	case len(b.NewGuidance) > 0 && h.Cycles > 0:
		return "Follow the operator's new guidance, below. Where it differs from the task, it holds."
	case b.Files.Unsound != "":
		return "Mend what has kept the last cycle from being delivered. Until then no work counts."
	case h.Cycles == 0 && b.Options.ScoreCommand() == "" && b.Plan.Limited():
		return "Do the task. Further cycles may follow to refine the work, so get the main part right first."
	case h.Cycles == 0 && b.Options.ScoreCommand() == "":
		return "Do the task."
	case b.Access == harness.ReadOnly:
		return "Earlier cycles have looked into this task. Test their claims against the files, look where they did not, and correct what was wrong."
	case verdict != nil && !verdict.Passed:
		return "Get the check to pass, by doing what the task asks. Everything else can wait."
	case verdict != nil && verdict.Grade == protocol.GradeTestsChanged:
		return "The check passes only because existing tests were changed. Put them back and mend the code, " +
			"unless the task itself calls for the change; then keep it, and say why in your final message."
	case b.Options.ScoreCommand() != "":
		return "Improve the score, in the way that the task asks. Measure to see where the most is to be had, then try one idea, and measure again."
	case h.Course.Changed == protocol.CauseDone:
		return "The last session found nothing left to do. Look at the task and the files with fresh eyes, and try the work as its user would. Mend what you find."
	case h.Course.Changed == protocol.CausePlateau:
		return "The last cycles have brought nothing. See what the task still lacks, and take another way to it than they did."
	}
	return "Finish whatever the task still lacks. If it lacks nothing, do the most valuable follow-up within its scope: " +
		"trying the work by running it, missing tests, edge cases, documentation, or simpler code."
}

func (b Briefing) addHandOver(p *text) {
	p.section("Hand-over", fmt.Sprintf("You take over a run that has had %d cycle(s) in this directory. Its last step may be unfinished.", b.History.Cycles))
	if answers := b.History.Answers; len(answers) > 0 {
		p.say("Its latest final messages, oldest first:")
		for _, answer := range answers[:len(answers)-1] {
			p.say("%s", fenced(protocol.Shorten(answer, answerQuoted)))
		}
		p.say("%s", fenced(protocol.Shorten(answers[len(answers)-1], notesQuoted)))
	}
	if len(b.Changes) > 0 {
		p.say("The files that differ from the start of the run:\n%s", bullets(clip.Some(b.Changes, changesListed, func(c checkpoint.Change) string {
			return fmt.Sprintf("%q: %s, +%d -%d", c.Path, c.Status, c.Added, c.Deleted)
		})))
	}
}

// addEvents tells what has happened since the agent's last answer.
func (b Briefing) addEvents(p *text) {
	h := b.History
	if h.LastError != nil {
		p.say("The last cycle broke off with this error:\n%s", fenced(protocol.Shorten(h.LastError.Message, answerQuoted)))
	}
	if h.Blockers > 0 && len(b.NewGuidance) == 0 {
		p.say("The last cycle reported a blocker. It may be gone, or leave other useful work. A second such report ends the run.")
	}
	if h.IdleCycles > 0 && b.Access != harness.ReadOnly {
		p.say("The last %d cycle(s) left the files in a state that this run had seen before.", h.IdleCycles)
	}
	if top := h.Standing.Top(); h.Course.RolledBack && top != nil {
		p.say("The last cycle's work has been rolled back. The files and HEAD are those of %s.", cycleName(top.Cycle))
	}
}

func cycleName(cycle int) string {
	if cycle == 0 {
		return "the start"
	}
	return fmt.Sprint("cycle ", cycle)
}

func (b Briefing) addLimits(p *text) {
	var limits []string
	if b.Plan.Limited() {
		limits = append(limits, fmt.Sprintf("%s of %s remains. Use at most %s in this cycle; less is fine. Past %s in all, you are cut off. The live figures are in %s.",
			b.Plan.Remaining(b.Spend), b.Plan.Target(), b.Plan.Slice(b.Spend), b.Plan.HardLimit(), b.BudgetFile))
	}
	if b.WrapUpIn > 0 {
		limits = append(limits, fmt.Sprintf("Finish within %s, since the run has a deadline.", b.WrapUpIn.Round(time.Second)))
	}
	if b.Children > 0 { // a fresh session cannot know, and one call too many ends the run
		limits = append(limits, fmt.Sprintf("This run has made %d of its %d `subagent` call(s).", b.Children, b.Spec.MaxChildren))
	}
	p.section("Budget", strings.Join(limits, " "))
}

func (b Briefing) finalMessage() string {
	message := "It replaces the earlier ones, and is all that the user reads and a fresh session knows. So it sums up the whole run, and not only this cycle:\n"
	parts := []string{"First line: a title, as for a pull request.", "What has changed since the start, and why.", "Findings.", "Open questions, and what is left to do."}
	if b.Access == harness.ReadOnly {
		parts = []string{"First line: a title.", "The whole result, with the evidence for it.", "Open questions."}
	} else if b.Options.IsJudged() {
		parts = append(parts, `Last line: "This cycle:" and what you tried in it, in one sentence.`)
	}
	message += bullets(parts)
	if !b.Plan.Limited() {
		return message
	}
	return message + fmt.Sprintf("\n\nIf nothing worthwhile is left%s, put %s on a line of its own before the title. That is a good outcome, and better than a change made to show activity.",
		when(b.Options.Verify != "", " and the check passes"), protocol.DoneMarker)
}

func when(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

func (b Briefing) rules() (rules []string) {
	if b.Access != harness.Write {
		return nil
	}
	if b.Files.Branch != "" || b.Files.Head != "" {
		rules = append(rules, "Make one commit for each change, with a message in the manner of this repository's.")
	}
	if len(b.Options.Protect) > 0 {
		rules = append(rules, fmt.Sprintf("Leave alone what these gitignore patterns match: %s. It is put back after each cycle, new files included.", ListNames(b.Options.Protect)))
	}
	return rules
}

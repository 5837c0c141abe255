package host

import (
	"context"
	"fmt"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// A prompt stays bounded, however long the run.
const (
	changesListed = 40
	answerQuoted  = 2 << 10
	outputQuoted  = 6 << 10
)

// A briefing is what a cycle's prompt tells of the run so far.
type briefing struct {
	cycle      int
	access     harness.Access
	spend      protocol.Spend
	idleCycles int
	blocked    bool
	lastError  string
	verdict    *protocol.VerifyFinished
	findings   []string

	earlierGuidance, newGuidance []string

	handOver bool // the agent remembers none of it
	answers  []string
	changes  []string
}

func (c *cycles) briefing(ctx context.Context) briefing {
	h := &c.history
	b := briefing{
		cycle: c.number, access: c.a.parentRequest(c.parent.step.Candidate).Access,
		idleCycles: h.idleCycles, blocked: h.blockers > 0, verdict: h.verdict, findings: c.findings(),
		handOver: c.number > 1 && !c.parent.knowsTheRun(),
	}
	if h.lastError != nil {
		b.lastError = c.quotable(h.lastError.Error())
	}
	if !b.handOver {
		return b
	}
	for _, answer := range h.answers {
		b.answers = append(b.answers, c.quotable(answer))
	}
	if h.base != nil && h.last != nil {
		b.changes = c.listChanges(ctx)
	}
	return b
}

// quotable fits one agent's words for a prompt, which may go to another vendor's.
func (c *cycles) quotable(text string) string { return shortenText(c.a.mask.Text(text), answerQuoted) }

func (c *cycles) listChanges(ctx context.Context) (lines []string) {
	changes, err := c.store.Changes(ctx, c.history.base.Tree, c.history.last.Tree)
	if err != nil {
		c.notice("the hand-over note lacks the changed files: %v", err)
	}
	for i, change := range changes {
		if i == changesListed {
			return append(lines, fmt.Sprintf("and %d more", len(changes)-i))
		}
		lines = append(lines, fmt.Sprintf("%q: %s, +%d -%d", change.Path, change.Status, change.Added, change.Deleted))
	}
	return lines
}

// cyclePrompt always holds the task, since a command remembers nothing and a long
// conversation gets compacted. Owner.
func (a *attempt) cyclePrompt(b briefing) string {
	var p prompt
	a.describeJob(&p)
	if b.handOver {
		b.addHandOver(&p)
	}
	p.section(fmt.Sprint("Cycle ", b.cycle), b.assignment(a.spending.plan.Limited()))
	b.addWarnings(&p)
	a.addVerdict(&p, b)
	a.addBudget(&p, b)
	if used := a.delegation.calls; used > 0 { // a fresh session cannot know, and one call too many ends the run
		p.say("This run has made %d of its %d `subagent` call(s).", used, a.spec.MaxChildren)
	}
	b.addGuidance(&p)
	p.section("Rules", bullets(workRules(b.access)))
	return p.String()
}

func (b briefing) assignment(moreCyclesMayFollow bool) string {
	const account = " End with a short account of what you did and what remains."
	switch {
	case b.cycle == 1 && moreCyclesMayFollow:
		return "Do the task. Further cycles may follow to refine the work, so get the main part right first." + account
	case b.cycle == 1:
		return "Do the task." + account
	case b.access == harness.ReadOnly:
		return "Earlier cycles have looked into this task, and effort is left. Test their claims against the files, " +
			"look where they did not, and correct what was wrong. End with the whole, improved result, since it replaces the earlier ones."
	default:
		return "Earlier cycles have worked on this task, and effort is left. Look at the files as they are now, and finish whatever the task still lacks. " +
			"Then pick the most valuable follow-up within its scope: verifying the work by running it, missing tests, edge cases and error handling, " +
			"documentation, or making the code simpler. Do not redo finished work, add unrelated features, or change things just to show activity." + account
	}
}

func (b briefing) addHandOver(p *prompt) {
	p.section("Hand-over", fmt.Sprintf("You take over from an earlier session, which worked for %d cycle(s) in this directory. "+
		"Its work is in place, and its last step may be unfinished.", b.cycle-1))
	if len(b.answers) > 0 {
		p.say("What it last reported, oldest first:")
		for _, answer := range b.answers {
			p.say("%s", fenced(answer))
		}
	}
	if len(b.changes) > 0 {
		p.say("The files that differ from the start of the run:\n%s", bullets(b.changes))
	}
}

func (b briefing) addWarnings(p *prompt) {
	*p = append(*p, b.findings...)
	if b.lastError != "" {
		p.say("The last cycle broke off with this error:\n%s", fenced(b.lastError))
	}
	if b.blocked {
		p.say("The last cycle reported a blocker. See whether it still stands, and whether other useful work is possible. A second such report ends the run.")
	}
	if b.idleCycles > 0 {
		p.say("The last %d cycle(s) made no progress on the files: they ended in a state that this run had seen before. "+
			"If the task calls for changes, try another approach.", b.idleCycles)
	}
}

func (a *attempt) addVerdict(p *prompt, b briefing) {
	if a.options.Verify == "" {
		return
	}
	p.section("Verification", "After each cycle this command is run, and work counts as sound only if it passes. Never weaken it or its tests to get there.\n"+
		fenced(a.options.Verify))
	switch {
	case b.verdict == nil:
	case b.verdict.Passed:
		p.say("It passes now. Keep it that way.")
	default:
		ending, output, _ := strings.Cut(b.verdict.Output, "\n")
		if len(output) > outputQuoted {
			output = output[runeStart(output, len(output)-outputQuoted):]
		}
		p.say("It FAILS now (%s). Getting it to pass comes first. The end of its output:\n%s", ending, fenced(output))
	}
}

func (a *attempt) addBudget(p *prompt, b briefing) {
	if plan := a.spending.plan; plan.Limited() {
		p.section("Budget", fmt.Sprintf("%s of %s remains; aim to use about %s in this cycle. Past %s in all, you are cut off. The live figures are in %s.",
			plan.Remaining(b.spend), plan.Target(), plan.Slice(b.spend), plan.HardLimit(), liveBudgetFile))
	}
}

func (b briefing) addGuidance(p *prompt) {
	p.section("Earlier guidance from the operator, which still holds", bullets(b.earlierGuidance))
	p.section("New guidance from the operator, which comes first", bullets(b.newGuidance))
}

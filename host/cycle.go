package host

import (
	"context"
	"errors"

	"example.com/runhost/harness"
	"example.com/runhost/host/route"
	"example.com/runhost/protocol"
)

const answersKept = 5

// A stint is what one parent did with one cycle's prompt.
type stint struct {
	parent       *parent
	conversation *protocol.AgentSession // nil if the agent cannot resume it
	answer       string
	err          error
	worked       bool // a model answered, so something was spent
	cutOff       bool // the host ended it, through no fault of the agent
}

// tryCycle gives the next cycle to a candidate.
func (c *cycles) tryCycle(ctx context.Context, step route.Step) {
	if !c.tryLaunch(ctx, step) {
		return
	}
	switch s := c.work(ctx); {
	case !c.announced: // the Attempt ended before the cycle began
	case s.worked || errors.Is(s.err, errHardLimit):
		c.finishCycle(ctx, s, c.checkpoint(c.number))
	default:
		c.falseStart(ctx, s)
	}
}

// falseStart follows a stint that failed before any sign of work. Unless the files show that
// there was some, nothing is charged, and the cycle stays open for the route's next step.
func (c *cycles) falseStart(ctx context.Context, s stint) {
	missesProgram := harness.Classify(s.err).Class == harness.Binary // a script may find that out late
	switch goesOn := ctx.Err() == nil; {
	case goesOn && isRefusal(s.err) && !missesProgram:
		c.giveWay(s.parent.step, s.err)
	case goesOn && !isRefusal(s.err) && s.parent.resumed && !s.parent.proven:
		c.forgetConversation(s.err)
	default:
		before := c.latest.Tree
		if now := c.checkpoint(c.number); c.latest.Tree != before {
			s.worked = true // a command can work in silence
			c.a.do(func() { c.a.chargeTurn(s.parent.session, true) })
			c.finishCycle(ctx, s, now)
			return
		}
		if goesOn {
			c.giveWay(s.parent.step, s.err)
		}
	}
	c.a.do(func() { c.a.enter(c.a.parent, idle) })
}

// finishCycle settles the open cycle and verifies its tree, if one could be recorded.
func (c *cycles) finishCycle(ctx context.Context, s stint, checkpoint *protocol.Checkpoint) {
	c.settle(s, checkpoint)
	c.history.verdict = nil // it was about an earlier tree
	if checkpoint != nil && ctx.Err() == nil {
		c.verify(ctx, *checkpoint)
	}
}

// work prompts the parent and waits for it and its children. It leaves the seat inTransit.
func (c *cycles) work(ctx context.Context) stint {
	a, s := c.a, stint{parent: c.parent}
	cycle, cutOff := context.WithCancelCause(ctx)
	defer cutOff(nil)
	brief := c.briefing(ctx)
	prompt, err := c.begin(ctx, &brief, cutOff)
	if err != nil {
		s.err = err
		return s
	}
	s.answer, s.err = s.parent.lead(cycle, prompt)
	s.cutOff = s.err != nil && (cycle.Err() != nil || errors.Is(s.err, errPaidCap))

	var goesOn bool
	a.do(func() {
		a.spending.cutOff = nil
		s.worked, goesOn = s.parent.cycleWorked, a.anotherCycleFollows()
		if !s.worked {
			a.parent.guidance.putBack(brief.newGuidance)
		}
		if id := s.parent.identity.ID; id != "" {
			s.conversation = &protocol.AgentSession{
				Agent: s.parent.step.Candidate.Agent, HarnessSession: protocol.HarnessSession{ID: id, Cwd: a.cfg.Dir},
			}
		}
	})
	if s.err != nil || !goesOn {
		c.dismiss(s.err == nil) // now, so that the checkpoint follows the agent's last write
	}
	if s.err != nil && c.store != nil {
		c.store.ClearLocks()
	}
	return s
}

// begin opens the cycle and composes its prompt, with the guidance that has come up to that moment.
func (c *cycles) begin(ctx context.Context, brief *briefing, cutOff context.CancelCauseFunc) (prompt string, err error) {
	a, st, sp := c.a, c.a.parent, c.a.spending
	err = a.await(ctx, st, func() bool {
		if st.Paused { // an Interrupt came during the launch
			return false
		}
		brief.spend, brief.earlierGuidance = sp.meter.Spend(), st.guidance.earlier()
		brief.newGuidance = st.guidance.take()
		prompt = a.cyclePrompt(*brief)
		st.phase, c.parent.cycleWorked, sp.cutOff = inTransit, false, cutOff
		if !c.announced {
			sp.meter.Begin(c.number)
			a.report(protocol.CycleStarted{Cycle: c.number, Agent: c.parent.step.Candidate.Agent})
		}
		a.publishBudget()
		return true
	})
	if err != nil {
		return "", err
	}
	c.announced, c.repaired = true, false
	if err := a.rawLogs.beginCycle(c.number, a.mask.Text(prompt)); err != nil {
		c.notice("the cycle's raw logs are not kept: %v", err)
	}
	return prompt, nil
}

// settle closes a cycle's account, and decides whether another follows.
func (c *cycles) settle(s stint, checkpoint *protocol.Checkpoint) {
	a, h := c.a, &c.history
	finished := c.judge(s, checkpoint)
	c.number++
	c.announced = false

	a.do(func() {
		sp := a.spending
		finished.Ledger, finished.Spend = sp.meter.Settle(), sp.meter.Spend()
		a.report(finished)
		sp.cycle, sp.idleCycles, sp.summary.Cycles = c.number, h.idleCycles, finished.Cycle
		sp.meter.Begin(c.number) // for what an idle agent still spends
		if checkpoint != nil {
			sp.summary.Last = checkpoint
		}
	})
	switch {
	case s.err == nil:
		c.route.Succeeded(s.parent.step.Index)
	case !s.cutOff || errors.Is(s.err, errPaidCap):
		c.giveWay(s.parent.step, s.err)
	}
	if s.worked {
		s.parent.proven, c.stored = true, s.conversation // an older one knows nothing of this work
		c.route.Worked()
	}
	a.do(c.decide)
}

// judge adds a cycle to the history, and returns its event without the spend.
func (c *cycles) judge(s stint, checkpoint *protocol.Checkpoint) protocol.CycleFinished {
	h := &c.history
	finished := protocol.CycleFinished{Cycle: c.number, Agent: s.parent.step.Candidate.Agent, Answer: s.answer}
	h.lastError = nil
	switch _, isBlocker := blockerIn(s.answer); {
	case s.cutOff:
		finished.Outcome, h.blockers = protocol.CycleCutOff, 0
	case s.err != nil:
		finished.Outcome, finished.Answer, h.lastError = protocol.CycleFailed, s.err.Error(), s.err
	case isBlocker:
		finished.Outcome = protocol.CycleBlocked
		h.blockers++
	default:
		finished.Outcome, h.blockers = protocol.CycleAnswered, 0
	}
	if h.lastError == nil {
		h.answered = true
		if s.answer != "" {
			h.answers = append(latest(h.answers, answersKept-1), s.answer)
		}
	}
	if checkpoint != nil {
		finished.Tree, finished.Commit, finished.Head = checkpoint.Tree, checkpoint.Commit, checkpoint.Head
		if h.idleCycles++; h.see(checkpoint) {
			h.idleCycles = 0
		}
	} else if c.latest.Unsound != "" {
		h.idleCycles++
	}
	finished.IdleCycles = h.idleCycles
	return finished
}

// see makes a checkpoint the latest, and reports whether its tree is new.
func (h *history) see(checkpoint *protocol.Checkpoint) (isNew bool) {
	isNew = !h.treesSeen[checkpoint.Tree]
	h.last, h.treesSeen[checkpoint.Tree] = checkpoint, true
	return isNew
}

func latest[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

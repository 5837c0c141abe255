package runs

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness"
	"example.com/runhost/internal/route"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
)

// readyWait bounds the search for an agent that is ready. After it, the host is left to find out.
const readyWait = 15 * time.Second

// scoreWait bounds how long a launch waits to hear whether the start's score can be read. Some MCP clients give up after a minute.
const scoreWait = 45 * time.Second

// watchRoute searches for an agent that is ready while the host starts, so the run does not wait for the search.
// If there is none, it ends the Attempt as blocked, ahead of a setup or a first check that may take an hour.
// settled, which may be nil, is called once there is an ending, or an agent and any score of the start.
// done ends the search and waits for it.
func (l *Lease) watchRoute(ctx context.Context, stopHost, settled func()) (done func()) {
	hasScore := l.start.Options.ScoreCommand() != ""
	prepares := l.awaitsSetup() || l.start.Options.Verify != "" || hasScore
	if settled == nil && (l.Run.clone || !prepares) { // a worker has checked its agents, and a user will soon hear from the host
		return func() {}
	}
	ctx, cancel := context.WithTimeout(ctx, scoreWait)
	var searching sync.WaitGroup
	searching.Go(func() {
		search, stop := context.WithTimeout(ctx, readyWait)
		defer stop()
		if none := l.findReady(search); none != nil {
			if prepares {
				_ = l.Run.record(*none) // the host meets the same fault, and reports it
				stopHost()
			}
			<-search.Done()
		} else if hasScore {
			<-ctx.Done()
		}
		if settled != nil {
			settled()
		}
	})
	return func() {
		cancel()
		searching.Wait()
	}
}

func (l *Lease) awaitsSetup() bool {
	o := l.start.Options
	return o.Setup != "" && (o.Resume == nil || !o.Resume.SetupDone)
}

// findReady walks the route as the host would, with a check in place of each launch. It returns nil
// unless the host is sure to find no agent.
func (l *Lease) findReady(ctx context.Context) *journal.NoAgentReady {
	resolved := l.Resolved()
	options, checker := resolved.Launch.Options, resolved.Checker()
	earlier := cmp.Or(options.Resume, new(protocol.Resume))
	if _, spent := resolved.Plan.Decide(earlier.Spend, earlier.Cycles, earlier.IdleCycles); spent {
		return nil // a last check needs no agent
	}
	checker.Dir = l.Workspace.Dir
	walk := route.New(options.Route, checker.Registry.Describe, options.WaitForReset.Duration())
	var none journal.NoAgentReady
	for {
		step := walk.Next(time.Now())
		if step.Exhausted {
			none.Message = walk.Explain()
			return &none
		}
		_, isUsers := checker.Registry[step.Candidate.Agent].(harness.Configured)
		if !step.Until.IsZero() || isUsers && l.awaitsSetup() { // the setup may install that program
			return nil
		}
		report, err := checker.Check(ctx, step.Candidate)
		if err != nil || ctx.Err() != nil || report.Gap == nil || route.IsStrike(report.Gap.Class) {
			return nil
		}
		paidOut := errors.Is(report.Gap, preflight.ErrPaidOut)
		switch {
		case !paidOut:
			walk.Failed(step.Index, report.Gap, time.Now())
		case earlier.Cycles > 0:
			return nil // the cap is then an ending, and no fault
		default:
			walk.Retire(step.Index, report.Gap.Error())
		}
		none.Route = append(none.Route, protocol.RouteAttempted{
			Agent: step.Candidate.Agent, Model: step.Candidate.Model, Outcome: string(report.Gap.Class),
			Message: report.Gap.Error(), ResetsAt: protocol.Time{Time: report.Gap.ResetsAt}, PaidCap: paidOut,
		})
	}
}

package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
)

// verdictLife is how long jobs with the same route share one check of it.
const verdictLife = time.Minute

// Agents is what a worker can run jobs with.
type Agents struct {
	// NotReady says, a line for each of the other agents, why it cannot run.
	NotReady []string

	offer  Offer
	caller config.Caller
	env    []string // with the env files
	known  []string
	ready  []string
	piKey  string // what pays for Pi with the worker's own provider and model, if Pi is ready

	mu       sync.Mutex
	verdicts map[string]verdict // by route
}

// A verdict says why a route could not run at some time, or that it could.
type verdict struct {
	at  time.Time
	err error
}

// FindAgents checks every agent of this machine, and fails if none is ready.
func FindAgents(ctx context.Context, offer Offer, caller config.Caller) (*Agents, error) {
	if config.RefuseNested(caller.Env) != nil {
		return nil, errors.New("this is inside a run, and a worker would spend outside its budget; start it from a shell of your own")
	}
	caller.IgnoreProject = true
	all, err := config.Inventory(ctx, offer.Defaults, caller)
	if err != nil {
		return nil, err
	}
	a := &Agents{offer: offer, caller: caller, env: all.Tools.Env, verdicts: map[string]verdict{}}
	for _, f := range checkRoute(ctx, all) {
		a.known = append(a.known, f.agent)
		if f.gap != nil {
			a.NotReady = append(a.NotReady, f.String())
			continue
		}
		a.ready = append(a.ready, f.agent)
		if f.agent == pi {
			a.piKey = f.payer
		}
	}
	if len(a.ready) == 0 {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("no agent is ready, so this worker takes no jobs; "+
			"mend one of these, or name your own with --executors:\n  %s", strings.Join(a.NotReady, "\n  ")))
	}
	return a, nil
}

// A finding is what the check of one candidate found.
type finding struct {
	agent, payer string
	gap          error // nil if it is ready
}

func (f finding) String() string { return fmt.Sprintf("%s: %v", f.agent, f.gap) }

func checkRoute(ctx context.Context, resolved config.Resolved) []finding {
	options := resolved.Launch.Options
	checker := preflight.Checker{Registry: resolved.Tools.Registry, Env: resolved.Tools.Env, PassEnv: options.PassEnv}
	findings := make([]finding, len(options.Route))
	var checks sync.WaitGroup
	for i, candidate := range options.Route {
		checks.Go(func() {
			report, err := checker.Check(ctx, candidate)
			if report.Gap != nil {
				err = report.Gap
			}
			findings[i] = finding{candidate.Agent, report.Billing.Payer, err}
		})
	}
	checks.Wait()
	return findings
}

// resolve turns a job's options into a run in dir, which need not exist yet. The error says what this worker lacks.
func (a *Agents) resolve(ctx context.Context, request option.Request, dir string) (config.Launch, error) {
	named := strings.TrimSpace(request.Agent.Value)
	if named != "" && named != "auto" && !slices.Contains(a.known, named) {
		return config.Launch{}, fmt.Errorf("it has no agent %q, only %s", named, strings.Join(a.ready, ", "))
	}
	request, err := a.offer.admit(request)
	if err != nil {
		return config.Launch{}, err
	}
	resolved, err := config.Resolve(ctx, request, a.caller)
	if err != nil {
		return config.Launch{}, option.Spelled(err, option.AsJSON)
	}
	launch := resolved.Launch
	launch.Dir, launch.Isolation = dir, workspace.None // the clone is the job's own
	// Pi's key depends on the job's model, so the check at the start says nothing of it.
	if named != pi && slices.ContainsFunc(launch.Options.Route, func(c protocol.Candidate) bool { return slices.Contains(a.ready, c.Agent) }) {
		return launch, nil
	}
	return launch, a.recheck(ctx, resolved)
}

// recheck looks at a route that the check at the start does not vouch for: the job may pay in
// another way than the default, or someone may have logged in since.
func (a *Agents) recheck(ctx context.Context, resolved config.Resolved) error {
	route := fmt.Sprintf("%q", resolved.Launch.Options.Route)
	a.mu.Lock()
	maps.DeleteFunc(a.verdicts, func(_ string, v verdict) bool { return time.Since(v.at) > verdictLife })
	last, known := a.verdicts[route]
	a.mu.Unlock()
	if known {
		return last.err
	}
	err := a.whyNoneCanRun(ctx, resolved)
	if ctx.Err() == nil {
		a.mu.Lock()
		a.verdicts[route] = verdict{time.Now(), err}
		a.mu.Unlock()
	}
	return err
}

// whyNoneCanRun returns nil if some agent of a route is ready, and pays in a way that is offered.
func (a *Agents) whyNoneCanRun(ctx context.Context, resolved config.Resolved) error {
	var reasons []string
	for _, f := range checkRoute(ctx, resolved) {
		if f.gap == nil && f.payer != a.piKey {
			f.gap = a.offer.checkPayer(f.payer, resolved)
		}
		if f.gap == nil {
			return nil
		}
		reasons = append(reasons, f.String())
	}
	return fmt.Errorf("it has %s, and none of the job's agents is ready (%s)", a.describe(), strings.Join(reasons, "; "))
}

// describe lists the agents that were ready at the start.
func (a *Agents) describe() string {
	names := slices.Clone(a.ready)
	if i := slices.Index(names, pi); i >= 0 && !a.offer.paid() {
		names[i] += " (billing " + a.piKey + "; without --allow-paid, only for jobs that name it)"
	}
	return strings.Join(names, ", ")
}

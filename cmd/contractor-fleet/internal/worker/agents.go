package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/host/workspace"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
)

// Agents is what a worker can run jobs with.
type Agents struct {
	// NotReady says, a line for each of the other agents, why it cannot run.
	NotReady []string

	defaults config.Request
	caller   config.Caller
	env      []string // with the env files
	known    []string
	ready    []string

	rechecked atomic.Pointer[verdict] // the latest
}

const verdictLife = time.Minute

// A verdict says why a route could not run at some time, or that it could.
type verdict struct {
	route string
	at    time.Time
	err   error
}

// FindAgents checks every agent of this machine, and fails if none is ready. defaults fills in
// what a job leaves out, and names the variables that agents get.
func FindAgents(ctx context.Context, defaults config.Request, caller config.Caller) (*Agents, error) {
	if config.RefuseNested(caller.Env) != nil {
		return nil, errors.New("this is inside a run, and a worker would spend outside its budget; start it from a shell of your own")
	}
	caller.IgnoreProject = true
	all, err := config.Inventory(ctx, defaults, caller)
	if err != nil {
		return nil, err
	}
	a := &Agents{defaults: defaults, caller: caller, env: all.Tools.Env}
	for _, candidate := range all.Launch.Options.Route {
		a.known = append(a.known, candidate.Agent)
	}
	if a.ready, a.NotReady = check(ctx, all); len(a.ready) == 0 {
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("no agent is ready, so this worker takes no jobs; "+
			"mend one of these, or name your own with --executors:\n  %s", strings.Join(a.NotReady, "\n  ")))
	}
	return a, nil
}

// check sorts a route into the agents that are ready, and the reasons of the rest.
func check(ctx context.Context, resolved config.Resolved) (ready, reasons []string) {
	options := resolved.Launch.Options
	checker := preflight.Checker{Registry: resolved.Tools.Registry, Env: resolved.Tools.Env, PassEnv: options.PassEnv}
	gaps := make([]error, len(options.Route))
	var checks sync.WaitGroup
	for i, candidate := range options.Route {
		checks.Go(func() {
			report, err := checker.Check(ctx, candidate)
			if gaps[i] = err; report.Gap != nil {
				gaps[i] = report.Gap
			}
		})
	}
	checks.Wait()
	for i, candidate := range options.Route {
		if gaps[i] == nil {
			ready = append(ready, candidate.Agent)
		} else {
			reasons = append(reasons, candidate.Agent+": "+gaps[i].Error())
		}
	}
	return ready, reasons
}

// resolve turns a job's options into a run in dir, which need not exist yet. The error says what this worker lacks.
func (a *Agents) resolve(ctx context.Context, request config.Request, dir string) (config.Launch, error) {
	if name := strings.TrimSpace(request.Agent.Value); name != "" && name != "auto" && !slices.Contains(a.known, name) {
		return config.Launch{}, fmt.Errorf("it has no agent %q, only %s", name, strings.Join(a.ready, ", "))
	}
	resolved, err := config.Resolve(ctx, request.Over(a.defaults), a.caller)
	if usage, ok := errors.AsType[*config.UsageError](err); ok {
		return config.Launch{}, errors.New(usage.InJSON())
	} else if err != nil {
		return config.Launch{}, err
	}
	launch := resolved.Launch
	launch.Dir, launch.Isolation = dir, workspace.None // the clone is the job's own
	if slices.ContainsFunc(launch.Options.Route, func(c protocol.Candidate) bool { return slices.Contains(a.ready, c.Agent) }) {
		return launch, nil
	}
	return launch, a.recheck(ctx, resolved)
}

// recheck looks at a route on which no agent was ready at the start: the job may pay in another way
// than the default, or someone may have logged in since. A batch's jobs are alike, so they share a verdict.
func (a *Agents) recheck(ctx context.Context, resolved config.Resolved) error {
	route := fmt.Sprintf("%q", resolved.Launch.Options.Route)
	if last := a.rechecked.Load(); last != nil && last.route == route && time.Since(last.at) < verdictLife {
		return last.err
	}
	var err error
	if ready, reasons := check(ctx, resolved); len(ready) == 0 {
		err = fmt.Errorf("it has %s, and none of the job's agents is ready (%s)", strings.Join(a.ready, ", "), strings.Join(reasons, "; "))
	}
	if ctx.Err() == nil {
		a.rechecked.Store(&verdict{route, time.Now(), err})
	}
	return err
}

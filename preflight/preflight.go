// Package preflight finds out whether the agents of a route can run on this machine, and who would
// pay, without sending a prompt, logging in or installing anything.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/confine"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

const timeout = 60 * time.Second

// ErrPaidOut is in the gap of an agent that only [Checker.PaidOut] keeps from working.
var ErrPaidOut = errors.New("the cap on billed spend leaves nothing for it")

// Checker checks candidates against one machine's agents.
type Checker struct {
	Registry harness.Registry
	Env      []string         // all variables that the host has
	PassEnv  []string         // further names that agents would see
	Dir      string           // where a command's relative path starts; absolute, or empty for nowhere
	Sandbox  protocol.Sandbox // the level that they would run at
	PaidOut  bool             // nothing more may be billed, so an agent that would be is not ready

	// Notice, if set, is told what an agent has to say meanwhile, such as what it waits for. The text is masked.
	Notice func(message string)

	Origin func(variable string) string // if set, says where a variable came from, or nothing for another name
}

// Check examines one candidate. An error means that the check could not be completed.
func (c Checker) Check(ctx context.Context, candidate protocol.Candidate) (Report, error) {
	report := Report{Agent: candidate.Agent}
	h, err := c.Registry.Find(candidate.Agent)
	if err != nil {
		report.Gap = harness.Classify(err)
		return report, nil
	}

	env, variables := proc.Environment{Ambient: c.Env, Pass: c.PassEnv}, c.Env
	var dir string // a built-in agent is checked in an empty folder, so that no project's settings colour the answer
	if configured, ok := h.(harness.Configured); ok {
		variables, dir = slices.Concat(variables, configured.Variables()), c.Dir
	}
	mask := secret.New(variables)
	scratch, removeScratch, err := files.TempDir(env.Get("TMPDIR"))
	if err != nil {
		return report, fmt.Errorf("check %s: %w", candidate.Agent, err)
	}
	defer removeScratch()

	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	req := harness.Request{
		Dir: cmp.Or(dir, scratch), StateDir: scratch, Env: env,
		Launcher: proc.Launcher{Mask: mask}, Log: slog.New(slog.DiscardHandler),
		Model: candidate.Model, Provider: candidate.Provider, Effort: candidate.Effort,
		Auth: candidate.Auth, Args: candidate.Args,
	}
	if c.Notice != nil {
		req.CheckNotice = func(message string) { c.Notice(mask.Text(message)) }
	}
	ready, err := c.checkConfined(ctx, h, candidate, req, &report)
	if err == nil {
		report.Readiness = ready
		if c.Origin != nil {
			report.KeyFrom = c.Origin(ready.Billing.Payer)
		}
		if c.PaidOut && ready.Billing.Billed {
			report.Gap = harness.Errorf(harness.Limit, "%w (%s)", ErrPaidOut, report.Detail())
		}
		return report, nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	masked := errors.New(mask.Text(err.Error()))
	if gap := harness.Classify(err); capabilityOf(gap.Class) != "" {
		report.Gap = &harness.Error{Class: gap.Class, Err: masked, ResetsAt: gap.ResetsAt}
		return report, nil
	}
	return report, fmt.Errorf("the check of %s did not finish: %w", candidate.Agent, masked)
}

// checkConfined notes what would confine the candidate. One that demands a sandbox is checked in it.
func (c Checker) checkConfined(ctx context.Context, h harness.Harness, candidate protocol.Candidate, req harness.Request, report *Report) (harness.Readiness, error) {
	confinement, err := confine.New(ctx, confine.Config{
		Options: protocol.Options{Sandbox: c.Sandbox}, Route: []protocol.Candidate{candidate},
		Registry: c.Registry, Env: c.Env, Dir: req.Dir,
	})
	if err != nil {
		return harness.Readiness{}, &harness.Error{Class: harness.Binary, Err: err}
	}
	defer confinement.Close()
	described := c.Registry.Describe(candidate)
	report.Sandbox = confinement.Describe(described)
	if described.Needs != nil && described.Needs.Demanded {
		if err := confinement.Agent(&req, candidate.Agent, described, []string{req.StateDir}); err != nil {
			return harness.Readiness{}, err
		}
	}
	return h.Check(ctx, req)
}

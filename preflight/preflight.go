// Package preflight finds out whether an agent can run on this machine, without sending a
// prompt, logging in or installing anything.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

const timeout = 60 * time.Second

// Checker checks candidates against one machine's agents.
type Checker struct {
	Registry harness.Registry
	Env      []string // all variables that the host has
	PassEnv  []string // further names that agents would see
	Dir      string   // where a command's relative path starts; absolute, or empty for nowhere
}

// Report is the outcome of a check that ran to its end. It says only what can be known
// offline: a credential that is present may still be refused by the provider.
type Report struct {
	Agent string
	harness.Readiness
	Gap *harness.Error // nil if the agent is ready; its text is masked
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
	temp, _ := env.Lookup("TMPDIR")
	scratch, err := os.MkdirTemp(temp, "runhost-preflight-")
	if err != nil {
		return report, fmt.Errorf("check %s: %w", candidate.Agent, err)
	}
	defer os.RemoveAll(scratch)

	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %s", timeout))
	defer cancel()
	report.Readiness, err = h.Check(ctx, harness.Request{
		Dir: cmp.Or(dir, scratch), StateDir: scratch, Env: env,
		Launcher: proc.Launcher{Mask: mask}, Log: slog.New(slog.DiscardHandler),
		Model: candidate.Model, Provider: candidate.Provider, Effort: candidate.Effort,
		Auth: candidate.Auth, Args: candidate.Args,
	})
	if err == nil {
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

// Answer returns the report as --preflight prints it.
func (r Report) Answer() protocol.Readiness {
	if r.Gap == nil {
		return protocol.Readiness{Kind: protocol.HarnessReady, Harness: r.Agent}
	}
	return protocol.Readiness{
		Kind: protocol.HarnessUnavailable, Harness: r.Agent,
		Capability: capabilityOf(r.Gap.Class), Message: r.Gap.Error(),
	}
}

// capabilityOf is empty for the failures that say nothing about the machine's set-up.
func capabilityOf(class harness.Class) protocol.Capability {
	switch class {
	case harness.Binary:
		return protocol.CapabilityBinary
	case harness.Version:
		return protocol.CapabilityVersion
	case harness.Auth, harness.Model, harness.Limit, harness.Agent:
		return protocol.CapabilityLogin
	default:
		return ""
	}
}

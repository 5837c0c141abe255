package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness/proc"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
	"example.com/runhost/schemas"
)

// answerPreflight checks a v6 brain or a route's candidate.
func answerPreflight(ctx context.Context, checker preflight.Checker, argument string, stubbed bool, out io.Writer) error {
	var candidate protocol.Candidate
	var brain protocol.Brain
	var err error
	if gjson.Get(argument, "agent").Exists() {
		err = protocol.DecodeStrict([]byte(argument), schemas.PreflightCandidate, &candidate)
	} else {
		err = protocol.DecodeStrict([]byte(argument), schemas.PreflightRequest, &brain)
		candidate.Agent = brain.Harness
		if brain.Harness == "pi" { // v6 checks no other's model, and refuses to start over a gap
			candidate.Model, candidate.Effort = brain.Model, brain.Effort
		}
	}
	if err != nil {
		return fmt.Errorf("the argument of --preflight: %w", err)
	}
	report, err := checker.Check(ctx, candidate)
	if err != nil {
		return err
	}
	if brain.Harness != "" && brain.Harness != "pi" && !stubbed {
		warnWithoutPi(checker)
	}
	answer := report.Answer()
	if brain.Harness == "" && report.Gap == nil {
		answer.Sandbox = report.Sandbox
	}
	return json.NewEncoder(out).Encode(answer)
}

// warnWithoutPi speaks up because v6's answer has no room for it: whatever the brain, the parent is Pi.
func warnWithoutPi(checker preflight.Checker) {
	if _, err := proc.LookPath("pi", "", checker.Env); err != nil {
		newLog().Warn("pi is not on PATH, and every plain Attempt needs it as the parent; install @earendil-works/pi-coding-agent with npm")
	}
}

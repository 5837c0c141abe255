package cursor

import (
	"cmp"
	"fmt"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/oneshot"
	"example.com/runhost/harness/internal/symptom"
)

// turnFailure lets the result decide, ahead of the exit status.
func turnFailure(r *result, ending oneshot.Ending) error {
	var failure *harness.Error
	switch {
	case r != nil && !r.failed:
		return nil
	case r != nil:
		reason := cmp.Or(r.text, ending.Stderr, "it gave no reason")
		failure = harness.Errorf(symptom.Class(reason, harness.Agent), "Cursor failed: %s", reason)
	case ending.Exit.Success():
		failure = harness.Errorf(harness.Crash, "%w, and gave no result", ending.Failure("Cursor").Err)
	default:
		if failure = ending.Failure("Cursor"); failure.Class == harness.Agent {
			failure.Class = symptom.Class(ending.Stderr, harness.Crash)
		}
	}
	if failure.Class == harness.Auth {
		failure.Err = fmt.Errorf("%w; %s", failure.Err, loginMend)
	}
	return failure
}

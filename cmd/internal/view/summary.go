package view

import (
	"cmp"
	"fmt"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

var verbs = map[harness.CallKind]string{
	harness.CallCommand:  "Running",
	harness.CallRead:     "Reading",
	harness.CallWrite:    "Writing",
	harness.CallEdit:     "Editing",
	harness.CallDelete:   "Deleting",
	harness.CallSearch:   "Searching",
	harness.CallWeb:      "Looking up",
	harness.CallDelegate: "Delegating",
	harness.CallPlan:     "Planning",
}

var actionNames = map[protocol.ActionKind]string{
	protocol.Steer:           "Guidance",
	protocol.OperatorMessage: "Guidance and a hold",
	protocol.Interrupt:       "Pause",
	protocol.Release:         "Release",
	protocol.Continue:        "Continue",
}

// summarize words an activity in one safe line, as in "Writing data.csv, 1.2 MB".
// Times in it are those of zone.
func summarize(a journal.Activity, zone *time.Location) string {
	return SanitizeLine(cmp.Or(agentSummary(a), hostSummary(a, zone), judgingSummary(a), runSummary(a), a.Subject))
}

// FeedLine words an activity in one safe line, with the time, and with the session if that is a child.
func FeedLine(a journal.Activity, zone *time.Location) string {
	return a.At.In(zone).Format(clockLayout) + "  " + speaker(a) + summarize(a, zone)
}

func speaker(a journal.Activity) string {
	return when(a.Child != "", "("+SanitizeLine(journal.ShortID(a.Child))+") ")
}

func agentSummary(a journal.Activity) string {
	bytes := ""
	if a.Bytes > 0 {
		bytes = size(a.Bytes)
	}
	if verb, ok := verbs[harness.CallKind(a.Kind)]; ok {
		return join(", ", join(" ", verb, a.Subject), bytes)
	}
	switch {
	case a.Kind == journal.KindSay:
		return "“" + a.Subject + "”"
	case harness.CallKind(a.Kind) == harness.CallOther:
		return join(": ", "Calling "+a.Name, a.Subject)
	case a.Kind == journal.KindResult && a.Failed:
		return join(": ", a.Name+" failed", a.Subject)
	case a.Kind == journal.KindResult:
		return join(", ", a.Name+" finished", bytes)
	}
	return ""
}

func hostSummary(a journal.Activity, zone *time.Location) string {
	switch a.Kind {
	case journal.KindSetup:
		return "Setup finished"
	case journal.KindRoute:
		if !a.Failed {
			return join(", ", "Launched "+a.Agent, payer(a.Billed, a.Subject))
		}
		reason := join(" until ", a.Name, when(!a.Until.IsZero(), a.Until.In(zone).Format(dateLayout)))
		return join(": ", fmt.Sprintf("%s gave way (%s)", a.Agent, reason), a.Subject)
	case journal.KindCycleStarted:
		return fmt.Sprintf("Cycle %d started on %s", a.Cycle, a.Agent)
	case journal.KindCycleFinished:
		return fmt.Sprintf("Cycle %d %s, %s", a.Cycle, words(a.Name), a.USD)
	case journal.KindWait:
		return join(": ", "Waiting until "+a.Until.In(zone).Format(dateLayout), a.Subject)
	case journal.KindOperator:
		action := cmp.Or(actionNames[protocol.ActionKind(a.Name)], a.Name)
		return join(": ", action+" from the operator"+when(a.Failed, " was rejected"), a.Subject)
	default:
		return ""
	}
}

func runSummary(a journal.Activity) string {
	switch a.Kind {
	case journal.KindResumed:
		return "Resumed as " + a.Subject
	case journal.KindEnded:
		return join(": ", "Ended: "+words(a.Name), a.Subject)
	case journal.KindPatch:
		return "Wrote the patch"
	case journal.KindApplied:
		if a.Subject != "" {
			return fmt.Sprintf("Made branch %s of cycle %d", a.Subject, a.Cycle)
		}
		return fmt.Sprintf("Applied cycle %d to the folder", a.Cycle)
	case journal.KindReversed:
		return fmt.Sprintf("Took cycle %d out of the folder", a.Cycle)
	case journal.KindRemoved:
		return "Removed the workspace"
	case journal.KindError:
		return "Error: " + a.Subject
	default:
		return ""
	}
}

func payer(billed bool, name string) string {
	switch {
	case billed:
		return join(" to ", "billed", name)
	case name != "":
		return "not billed (" + name + ")"
	}
	return "not billed"
}

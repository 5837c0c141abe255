package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

// A model can think for minutes, and a test suite can run for longer.
const (
	longSilence     = 5 * time.Minute
	longToolSilence = 15 * time.Minute
)

var outcomes = map[protocol.Status]string{
	protocol.StatusCompleted:     "The budget is spent.",
	protocol.StatusOverage:       "Spend passed the hard limit, so the run was ended.",
	protocol.StatusCloseEnough:   "What is left of the budget is within the threshold.",
	protocol.StatusMaxIterations: "The run reached its limit of cycles.",
	protocol.StatusNoProgress:    "The last cycles produced nothing new.",
	protocol.StatusDone:          "The agent says that the work is done.",
	protocol.StatusDeadline:      "The deadline has come.",
	protocol.StatusBlocked:       "The run cannot go on without help.",
	protocol.StatusFailed:        "The run ended with an error.",
	protocol.StatusStopped:       "The run was stopped.",
	journal.StatusLost:           "The run's process died. Its finished cycles are kept.",
	journal.StatusPaused:         "The operator has paused the run.",
}

// Outcome says in a safe sentence how a run ended, or what it is doing.
func Outcome(s journal.State, now time.Time) string {
	switch {
	case s.Status == journal.StatusWaiting:
		return fmt.Sprintf("No agent can work until %s (in %s).", s.WaitingUntil.In(now.Location()).Format(dateLayout),
			Duration(s.WaitingUntil.Sub(now)))
	case s.Status != journal.StatusRunning:
		return join(" ", outcomes[s.Status], unspent(s))
	case s.PullRequestDue && !s.PatchDue:
		return "Opening the pull request."
	case !s.EndedAt.IsZero():
		return "Writing the patch."
	case s.Verifying != nil:
		return checking(s.Verifying.Cycle, s.Verdict != nil && s.Verdict.Cycle == s.Verifying.Cycle) + "."
	case s.Reviewing():
		return fmt.Sprintf("Reviewing cycle %d.", s.Cycles)
	case s.Cycle > 0:
		return fmt.Sprintf("Working on cycle %d.", s.Cycle)
	case s.Cycles > 0:
		return "Between cycles."
	}
	return "Starting."
}

// Spent gives the spend against the target, as in "$1.20 of $5.00".
func Spent(s journal.State) string {
	return s.Plan.Used(s.Spend).String() + when(s.Plan.Limited(), " of "+s.Plan.Target().String())
}

// Warnings returns the state's warnings as safe lines, with those that depend on the time.
func Warnings(s journal.State, now time.Time) []string {
	var lines []string
	for _, warning := range s.Warnings {
		lines = append(lines, SanitizeLine(warning.Message))
	}
	if s.Status != journal.StatusRunning {
		return lines
	}
	limit, busy := longSilence, s.Verifying != nil
	for _, session := range flatten(s.Sessions) {
		if session.Idle || session.Paused {
			return lines
		}
		busy = busy || session.OpenTools > 0
	}
	if busy {
		limit = longToolSilence
	}
	if silence := now.Sub(s.LastEventAt.Time); silence >= limit {
		lines = append(lines, fmt.Sprintf("Nothing has happened for %s%s. --idle-timeout restarts a session that is stuck.",
			Duration(silence), when(busy, ", with a command still running")))
	}
	return lines
}

// Cautions returns those of the [Warnings] that add to the [Verdict].
func Cautions(s journal.State, now time.Time) []string {
	s.Warnings = slices.DeleteFunc(slices.Clone(s.Warnings), journal.Warning.RepeatsVerdict)
	return Warnings(s, now)
}

func flatten(roots []journal.Session) []journal.Session {
	all := slices.Clone(roots)
	for _, root := range roots {
		all = append(all, root.Children...)
	}
	return all
}

// SessionTree draws the sessions, a safe line for each.
func SessionTree(s journal.State) []string {
	var lines []string
	for _, root := range s.Sessions {
		lines = append(lines, sessionLine(root))
		for i, child := range root.Children {
			branch := "├─ "
			if i == len(root.Children)-1 {
				branch = "└─ "
			}
			lines = append(lines, branch+sessionLine(child))
		}
	}
	return lines
}

func sessionLine(s journal.Session) string {
	doing := cmp.Or(
		when(s.Finished, "finished"),
		join(" and ", when(s.Paused, "paused"), when(s.Held, "held")),
		when(s.OpenTools > 0, "running "+Count(s.OpenTools, "tool")),
		"working",
	)
	name := join(" ", when(s.ParentID != "", journal.ShortID(s.ID)), withModel(s.Agent, s.Model))
	return SanitizeLine(join(", ", name+": "+doing, when(s.Tokens > 0, tokens(s.Tokens))))
}

func withModel(agent, model string) string {
	return agent + when(knownModel(model) != "", " ("+model+")")
}

func knownModel(model string) string { return when(model != "unknown", model) }

// Fact is one labelled line about a run. Its value is safe for a terminal.
type Fact struct{ Label, Value string }

// Facts lists what the status, the watch views and the reports all say about a run.
func Facts(s journal.State, now time.Time) []Fact {
	return append(workFacts(s), effortFacts(s, now)...)
}

// workFacts says what a run has made, and what that is worth.
func workFacts(s journal.State) []Fact {
	return safeFacts(append(judgingFacts(s), Fact{"Changes", changesFact(s)}, Fact{"Pull request", pullRequestFact(s)}, Fact{"In your git", arrivalsFact(s)}))
}

// effortFacts says what a run has taken, in money and in time.
func effortFacts(s journal.State, now time.Time) []Fact {
	return safeFacts(slices.Concat([]Fact{
		{"Spent", spendFact(s)},
		{"Billed", billingFact(s)},
		{"Burn rate", burnFact(s, now)},
		{"Cycles", fmt.Sprintf("%d finished in %s", s.Cycles, Duration(elapsed(s, now))) + when(s.Attempts > 1, ", over "+Count(s.Attempts, "attempt"))},
		{"Agent", when(s.Agent != "", withModel(s.Agent, s.Model)+", "+payer(s.Billed, s.Payer))},
	}, planFacts(s, now), []Fact{
		{"Deadline", deadlineFact(s, now)},
		{"Waiting", s.WaitReason},
		{"Last event", when(s.Live(), Duration(now.Sub(s.LastEventAt.Time))+" ago")},
	}))
}

// safeFacts makes the values safe, and drops the facts that have none.
func safeFacts(facts []Fact) []Fact {
	for i := range facts {
		facts[i].Value = SanitizeLine(facts[i].Value)
	}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Value == "" })
}

func elapsed(s journal.State, now time.Time) time.Duration {
	if !s.EndedAt.IsZero() {
		now = s.EndedAt.Time
	}
	return s.EarlierWork.Duration() + max(now.Sub(s.AttemptAt.Time), 0)
}

func percentSpent(s journal.State) float64 {
	return 100 * float64(s.Plan.Used(s.Spend).Value) / float64(max(s.Plan.Target().Value, 1))
}

// otherUnit gives the spend in the unit that the budget does not count.
func otherUnit(s journal.State) string {
	if s.Budget != nil && s.Budget.TargetTokens != nil {
		return s.SpentUSD.String()
	}
	return tokens(s.SpentTokens)
}

func spendFact(s journal.State) string {
	limits := fmt.Sprintf(" (%.0f%%), hard limit %s", percentSpent(s), s.Plan.HardLimit())
	return Spent(s) + when(s.Plan.Limited(), limits) + "; " + otherUnit(s)
}

func billingFact(s journal.State) string {
	text := s.PaidUSD.String()
	if s.Budget != nil && s.Budget.MaxPaidUSD != nil {
		text += " of at most " + s.Budget.MaxPaidUSD.String()
	}
	return text + when(s.PlanUSD > 0, "; "+s.PlanUSD.String()+" was effort on a plan, which is not a bill")
}

func burnFact(s journal.State, now time.Time) string {
	rate, known := s.BurnRate(now)
	perHour := s.Plan.Used(rate)
	if !known || perHour.Value <= 0 {
		return ""
	}
	const longestForecast = 24 * 365
	hours := float64(s.Plan.Remaining(s.Spend).Value) / float64(perHour.Value)
	forecast := ", about " + Duration(time.Duration(hours*float64(time.Hour))) + " to go"
	return perHour.String() + " an hour" + when(hours > 0 && hours < longestForecast, forecast)
}

func changesFact(s journal.State) string {
	var parts []string
	switch p := s.Patch; {
	case p == nil || s.PatchDue:
	case p.FileCount == 0:
		parts = append(parts, "none"+when(!s.Write, " (the run was read-only)"))
	default:
		parts = append(parts, Count(p.FileCount, "file")+", "+lineCounts(p.Added, p.Deleted))
	}
	if n := len(s.Applied); n > 0 {
		parts = append(parts, fmt.Sprintf("applied up to cycle %d", s.Applied[n-1].Cycle))
	}
	for _, made := range clip.Latest(s.Branches, 1) {
		if s.IsBehind(made) {
			parts = append(parts, fmt.Sprintf("branch %s is behind, at cycle %d", made.Branch, made.Cycle))
		} else {
			parts = append(parts, "on branch "+made.Branch)
		}
	}
	return join("; ", parts...)
}

// arrivalsFact names the agent's branches and tags that have come into the user's repository.
func arrivalsFact(s journal.State) string {
	const shown = 5
	if s.Patch == nil {
		return ""
	}
	names := clip.Some(s.Patch.Refs, shown, func(a deliver.Arrival) string {
		if tag, ok := strings.CutPrefix(a.As, git.Tags); ok {
			return "tag " + tag
		}
		return "branch " + strings.TrimPrefix(a.As, git.Heads)
	})
	return strings.Join(names, ", ")
}

// nextSteps returns what a person would do next, each as a purpose and a safe command.
func nextSteps(s journal.State) []Fact {
	var steps []Fact
	add := func(condition bool, purpose, command string, flags ...string) {
		if condition {
			words := slices.Concat([]string{"contractor", command, s.ID}, flags)
			if !s.Indexed {
				words = append(words, "--cwd", s.Folder)
			}
			steps = append(steps, Fact{purpose, ShellCommand(words...)})
		}
	}
	if s.Live() {
		add(s.Status != journal.StatusRunning, "Go on now", "continue")
		add(true, "Follow the run", "watch", "--follow")
		add(true, "Stop it", "stop")
		return steps
	}
	changed, inFolder := s.HasChanges(), s.InFolder()
	add(changed && !inFolder, "Apply the changes", "apply")
	add(changed, "Read the diff", "diff")
	add(!changed && s.HasOnlyLaterWork(), "Read the work that was not kept", "diff", "--all")
	add(changed && inFolder || len(s.Applied) > 0, "Undo the changes", "apply", "--reverse")
	add(s.CutShort() && !s.WorkspaceRemoved, "Resume the run", "resume")
	add(s.AtPaidCap() && !s.WorkspaceRemoved, "Raise the paid cap", "resume", option.Name("max_paid_usd").String(), "DOLLARS")
	return steps
}

// places lists where the run's files are.
func places(s journal.State) []Fact {
	return slices.DeleteFunc([]Fact{
		{"Folder", SanitizeLine(s.Folder)},
		{"Workspace", SanitizeLine(s.Workspace + " (" + join(", ", isolation(s.Isolation), when(s.WorkspaceRemoved, "removed")) + ")")},
		{"Sandbox", SanitizeLine(s.Sandbox)},
		{"Run files", SanitizeLine(s.RunDir)},
	}, func(f Fact) bool { return f.Value == "" })
}

// LeftOut names, in a safe line, the first of the paths that a workspace lacks. It is empty if there are none.
func LeftOut(ws workspace.Workspace) string {
	const shown = 8
	items := mapped(first(ws.LeftOut, shown), func(o workspace.Omission) string { return o.Path + " (" + o.Reason + ")" })
	return SanitizeLine(strings.Join(clip.AndMore(items, len(ws.LeftOut)+ws.MoreLeftOut), ", "))
}

func isolation(mode workspace.Isolation) string {
	if mode == workspace.None {
		return "not isolated"
	}
	return string(mode)
}

// problem returns why a run failed or is blocked.
func problem(s journal.State) string {
	return when(s.Status == protocol.StatusFailed || s.Status == protocol.StatusBlocked, s.Message)
}

package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

const (
	// maxSummary stays below the 1 MiB past which GitHub drops a step's whole summary.
	maxSummary = 1000 << 10
	// maxListed keeps the outputs of a backlog within the 1 MB that a job may have.
	maxListed  = 200
	reportFile = "report.md"
)

// Actions is the step of a GitHub Actions job that this process is part of. Outside one, it does nothing.
type Actions struct{ Env []string }

func (a Actions) active() bool { return proc.Getenv(a.Env, "GITHUB_ACTIONS") == "true" }

// Run gives the step a run's outputs, and its report as the summary.
func (a Actions) Run(state journal.State) error {
	return a.write(outputsOf(state), func(room int) string { return reports([]journal.State{state}, room) })
}

// Backlog gives the step the outputs of all runs as one list in JSON, and a table of them above their reports.
func (a Actions) Backlog(states []journal.State) error {
	listed, passed := []map[string]string{}, 0
	for _, state := range states {
		if len(listed) < maxListed {
			listed = append(listed, outputsOf(state))
		}
		if state.Grade == protocol.GradePassed {
			passed++
		}
	}
	runs, err := json.Marshal(listed)
	if err != nil {
		return err
	}
	outputs := map[string]string{"runs": string(runs), "count": strconv.Itoa(len(states)), "passed": strconv.Itoa(passed)}
	return a.write(outputs, func(room int) string {
		overview := wholeLines(table(states), room)
		return overview + reports(states, room-len(overview))
	})
}

func outputsOf(s journal.State) map[string]string {
	outputs := map[string]string{
		"id": s.ID, "status": string(s.Status), "grade": string(s.Grade), "title": s.Title, "verdict": view.Verdict(s),
		"changed": strconv.FormatBool(s.HasChanges()), "patch": "", "all-patch": "", "pull-request": "",
		"report": filepath.Join(s.RunDir, reportFile), "spent-usd": usd(s.SpentUSD), "paid-usd": usd(s.PaidUSD),
	}
	if s.Patch != nil && !s.PatchDue && s.HasChanges() {
		outputs["patch"] = s.Patch.Path
	}
	if s.Patch != nil && !s.PatchDue {
		outputs["all-patch"] = s.Patch.AllPath
	}
	if s.PullRequest != nil {
		outputs["pull-request"] = s.PullRequest.URL
	}
	return outputs
}

// usd writes an amount as a bare number, as JSON has it.
func usd(amount protocol.Money) string {
	number, _ := json.Marshal(amount) // any amount has one
	return string(number)
}

func (a Actions) write(outputs map[string]string, summary func(room int) string) error {
	if !a.active() {
		return nil
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		fmt.Fprintf(&lines, "%s=%s\n", name, view.SanitizeLine(outputs[name])) // a second line would be another output
	}
	return errors.Join(
		a.appendTo("GITHUB_OUTPUT", func(int) string { return lines.String() }),
		a.appendTo("GITHUB_STEP_SUMMARY", func(used int) string { return summary(maxSummary - used) }),
	)
}

// appendTo adds to the file that a variable names. text is told how much the step has written there already.
func (a Actions) appendTo(variable string, text func(used int) string) error {
	path := proc.Getenv(a.Env, variable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("write to %s: %w", variable, err)
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.WriteString(text(int(info.Size())))
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write to %s: %w", variable, err)
	}
	return nil
}

func table(states []journal.State) string {
	var b strings.Builder
	b.WriteString("\n| Task | Verdict | Spent | Pull request |\n|---|---|--:|---|\n")
	for _, s := range states {
		var pull string
		if s.PullRequest != nil {
			pull = fmt.Sprint("#", s.PullRequest.Number)
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", view.MarkdownText(s.Title), view.MarkdownText(view.Verdict(s)), view.Spent(s), pull)
	}
	return b.String()
}

// reports joins the runs' reports. One that is cut short may leave a code block open, so nothing follows it.
func reports(states []journal.State, room int) string {
	const cut = "\n_The summary has no room for all that follows. Each run's `report.md` is whole._\n"
	var b strings.Builder
	for _, s := range states {
		left := room - b.Len() - len(cut)
		report := "\n" + reportOf(s, left)
		if len(report) > left {
			return wholeLines(b.String()+cut+report, room)
		}
		b.WriteString(report)
	}
	return b.String()
}

// reportOf reads up to limit bytes of a run's report. Without one, the verdict stands in for it.
func reportOf(s journal.State, limit int) string {
	if file, err := os.Open(filepath.Join(s.RunDir, reportFile)); err == nil {
		defer file.Close()
		if report, err := io.ReadAll(io.LimitReader(file, int64(limit))); err == nil {
			return string(report)
		}
	}
	return fmt.Sprintf("# %s\n\n%s\n", view.MarkdownText(s.Title), view.MarkdownText(view.Verdict(s)))
}

func wholeLines(text string, limit int) string {
	text = text[:max(min(len(text), limit), 0)]
	return text[:strings.LastIndexByte(text, '\n')+1]
}

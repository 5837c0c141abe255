package journal

import (
	"fmt"
	"strings"

	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// Warning is something that a person should know before they trust the run's result.
type Warning struct {
	Kind    WarningKind `json:"kind"`
	Message string      `json:"message"`
}

// WarningKind tells warnings apart, for programs.
type WarningKind string

// The kinds of warning, gravest first.
const (
	warnDamaged      WarningKind = "journal_damaged"
	warnSecret       WarningKind = "secret_in_patch"
	warnUnsearched   WarningKind = "patch_unsearched"
	warnCarried      WarningKind = "drafts_on_branch"
	warnNeverGreen   WarningKind = "never_green"
	warnUnsound      WarningKind = "final_tree_unsound"
	warnOmitted      WarningKind = "left_out_of_patch"
	warnUnproven     WarningKind = "patch_unproven"
	warnSupervisor   WarningKind = "supervisor_error"
	warnPullRequest  WarningKind = "pull_request_failed"
	warnEarlierGreen WarningKind = "green_checkpoint"
	warnHeadMoved    WarningKind = "head_moved"
	warnBeside       WarningKind = "beside_patch"
	warnUnscored     WarningKind = "score_unreadable"
	warnDenied       WarningKind = "write_denied"
	warnRefused      WarningKind = "hosts_refused"
	warnIdle         WarningKind = "idle_cycles"
)

// RepeatsVerdict reports whether the warning is only for readers who do not see the run's verdict.
func (w Warning) RepeatsVerdict() bool { return w.Kind == warnNeverGreen || w.Kind == warnEarlierGreen }

// One cycle without a change is ordinary: a review that found nothing.
const idleWarningAt = 2

func (s State) warnings() []Warning {
	warnings := []Warning{}
	add := func(kind WarningKind, format string, args ...any) {
		warnings = append(warnings, Warning{kind, fmt.Sprintf(format, args...)})
	}
	if s.Patch != nil && len(s.Patch.Secrets) > 0 {
		add(warnSecret, "The patch contains the value of %s. Take it out before you commit or share the patch.",
			strings.Join(s.Patch.Secrets, ", "))
	}
	if s.Patch != nil && s.Patch.FileCount > 0 && len(s.Patch.Unsearched) > 0 {
		add(warnUnsearched, "The patch was written by a process that lacked %s, so it may hold such a value. Read it before you share it.",
			strings.Join(s.Patch.Unsearched, ", "))
	}
	if s.Patch != nil {
		const shown = 10
		for _, arrival := range s.Patch.Refs {
			if names := strings.Join(clip.Some(arrival.Carried, shown, strings.Clone), ", "); names != "" {
				add(warnCarried, "%s also has your uncommitted changes to %s. Read it before you push it.", arrival.As, names)
			}
		}
	}
	neverGreen := s.Verify != "" && s.Cycles > 0 && !s.Live() && (s.Green == nil || s.Green.Cycle == 0 && s.Grade == protocol.GradeFailed)
	if neverGreen && s.Best != nil {
		add(warnNeverGreen, "No cycle passed the check. The start did, so the patch is empty.")
	} else if neverGreen {
		add(warnNeverGreen, "No cycle passed the check, so the patch is not known to work.")
	}
	current := s.Patch != nil && !s.PatchDue
	if current && s.Patch.Unsound != "" {
		message := fmt.Sprintf("The files as the run left them are not delivered, since %s. changes.patch holds the work up to cycle %d",
			s.Patch.Unsound, s.Patch.Cycle)
		if s.Patch.AllPath != "" {
			message += "; all.patch holds the final tree"
		}
		add(warnUnsound, "%s.", message)
	}
	if current && len(s.Patch.Omitted) > 0 {
		var names []string
		for _, omitted := range s.Patch.Omitted {
			names = append(names, omitted.Path+" ("+omitted.Reason+")")
		}
		add(warnOmitted, "The patch lacks what only the workspace has: %s.", strings.Join(names, ", "))
	}
	if s.Patch != nil && s.Patch.Unproven != "" {
		add(warnUnproven, "The patch is not proved to rebuild the workspace, so keep the workspace: %s", s.Patch.Unproven)
	}
	for _, message := range s.Errors {
		if message != s.Message {
			warnings = append(warnings, SupervisorError{Message: message}.Warning())
		}
	}
	if current && s.PullRequestError != "" {
		add(warnPullRequest, "The work is not in a pull request: %s. Nothing is lost, and contractor pr tries again.", s.PullRequestError)
	}
	if current && s.Patch.AllPath != "" && s.Patch.Unsound == "" && !neverGreen {
		add(warnEarlierGreen, "changes.patch holds the work up to cycle %d, the best that was judged; all.patch holds the final tree.", s.Patch.Cycle)
	}
	if current && s.Patch.HeadMoved {
		add(warnHeadMoved, "The agent went to another commit than the one that the run began with. The patch holds only its own changes, made anew on yours.")
	}
	if current && s.Patch.BesideCount > 0 {
		names := strings.Join(clip.AndMore(s.Patch.Beside, s.Patch.BesideCount), ", ")
		add(warnBeside, "Files that git ignores, or that are large, are kept beside the patch, in changes.files: %s. "+
			"contractor apply brings them; git apply does not.", names)
	}
	if s.Status == protocol.StatusFailed && s.Score != nil && s.Score.Base == nil && strings.Contains(s.Message, "the score ") {
		add(warnUnscored, "The start has no score. Resume with --score-pattern REGEXP to say which number it is, or with another --minimize or --maximize.")
	}
	if path := s.deniedPath(); path != "" {
		add(warnDenied, "The sandbox may have denied a write to %s. Resume with --allow-write PATH to allow it.", path)
	}
	if len(s.RefusedHosts) > 0 {
		add(warnRefused, "The sandbox refused these hosts: %s. Resume with --allow-host NAME to allow one.", strings.Join(s.RefusedHosts, ", "))
	}
	if s.Write && s.IdleCycles >= idleWarningAt && s.Status != protocol.StatusNoProgress && s.Status != protocol.StatusDone {
		add(warnIdle, "The last %d cycles produced nothing new. --max-idle-cycles ends such a run early.", s.IdleCycles)
	}
	return warnings
}

// Warning returns the error as a state shows it.
func (e SupervisorError) Warning() Warning { return Warning{warnSupervisor, e.Message} }

func (d damage) warnings() []Warning {
	if d.Count == 0 {
		return []Warning{}
	}
	numbers := strings.Fields(strings.Trim(fmt.Sprint(d.Lines), "[]"))
	lines := strings.Join(clip.AndMore(numbers, d.Count), ", ")
	return []Warning{{warnDamaged, fmt.Sprintf("%s is damaged at line %s. The spend is that of the latest totals that can be read; details may be missing.", File, lines)}}
}

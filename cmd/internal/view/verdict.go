package view

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// advice is what a verdict opens with.
type advice string

const (
	adviceMerge   advice = "Ready to merge"
	adviceRead    advice = "Read before merging"
	adviceReject  advice = "Do not merge"
	adviceNothing advice = "Nothing to merge"
	adviceLive    advice = "Not finished"
)

// Verdict says in one safe line whether to merge a run's patch, and on what evidence.
func Verdict(s journal.State) string {
	advice, evidence := weigh(s)
	return string(advice) + ": " + evidence
}

// ReadyToMerge reports whether the [Verdict] says to merge.
func ReadyToMerge(s journal.State) bool {
	advice, _ := weigh(s)
	return advice == adviceMerge
}

// weigh returns the two halves of a [Verdict].
func weigh(s journal.State) (advice, string) {
	var a advice
	var finding, aside string
	switch {
	case s.Live():
		a, finding = adviceLive, standing(s)
	case isEmpty(s):
		a = adviceNothing
		finding, aside = whyEmpty(s)
	default:
		a, finding = graded(s)
		finding = join("; ", finding, scoreChange(s.Score), when(hasFindings(s), "the reviewer has open findings"))
		aside = laterWork(s)
	}
	return a, SanitizeLine(join(" ", finding+".", aside))
}

// standing says what a live run would deliver if it ended now.
func standing(s journal.State) string {
	switch {
	case s.Cycles == 0:
		return "no cycle has ended yet"
	case s.Score != nil && s.Score.BestCycle > 0 && scoreChange(s.Score) != "":
		return fmt.Sprintf("cycle %d is the best so far; %s", s.Score.BestCycle, scoreChange(s.Score))
	case s.Score != nil:
		return "no cycle has improved the score yet"
	case !s.Write:
		return "the run is read-only, and has answered " + Count(s.Cycles, "time")
	case s.Verify == "":
		return Count(s.Cycles, "cycle") + " so far, " + cmp.Or(when(s.HasHoldout, "and the hold-out runs at the end"), "with no check")
	case s.Best == nil || s.Best.Cycle == 0:
		return "no change has passed the check yet"
	case s.Grade == protocol.GradeTestsChanged:
		return fmt.Sprintf("cycle %d passed the check, but only with changes to %s", s.Best.Cycle, someFiles(s.ChangedTests))
	}
	return fmt.Sprintf("cycle %d is the latest to pass the check", s.Best.Cycle)
}

// currentPatch returns nil unless the patch holds the run as it stands.
func currentPatch(s journal.State) *journal.PatchState {
	if s.PatchDue {
		return nil
	}
	return s.Patch
}

// isEmpty reports whether the patch is empty, or will be once it is written.
func isEmpty(s journal.State) bool {
	switch p := currentPatch(s); {
	case p != nil:
		return p.FileCount == 0
	case s.Best != nil:
		return s.Best.Cycle == 0
	case s.Last == nil && s.Status == journal.StatusLost: // the workspace may have work that no cycle has recorded
		return !s.Write
	}
	return s.Last == nil || s.Base != nil && s.Last.Tree == s.Base.Tree
}

// whyEmpty says why there is nothing to merge, and where the work is instead.
func whyEmpty(s journal.State) (why, where string) {
	p := cmp.Or(currentPatch(s), new(journal.PatchState))
	where = when(p.AllPath != "", "The work is in all.patch.")
	tries := cmp.Or(where, "contractor diff --cycle N shows each try.")
	switch {
	case s.Cycles == 0:
		return "the run finished no cycle", where
	case !s.Write:
		return "the run was read-only", "Its answer is in the report."
	case s.Score != nil && s.Score.Base != nil:
		return "no cycle improved on the start's score of " + scoreText(*s.Score.Base, s.Score.Unit), tries
	case s.Grade == protocol.GradeFailed && s.Best != nil && s.Best.Grade == protocol.GradeFailed:
		return "no file was changed, and the hold-out fails", where
	case s.Grade == protocol.GradeFailed && s.Best != nil:
		return "the start passed the check, and no cycle did", tries
	case where != "":
		return "the run ended before its work was " + cmp.Or(when(p.Unsound != "", "recorded"), "checked"), where
	case len(p.Refs) > 0:
		return "the patch is empty", "The work is on " + arrivalsFact(s) + "."
	}
	return "no file was changed" + when(s.Grade == protocol.GradeFailed, ", and the check still fails"), ""
}

// graded words the grade of a patch that is not empty.
func graded(s journal.State) (advice, string) {
	held := s.Best != nil && s.Best.Holdout != nil && *s.Best.Holdout
	switch s.Grade {
	case protocol.GradePassed:
		passed := "passed " + join(" and ", when(s.Verify != "", "the check"), when(held, "the hold-out"))
		if s.Patch != nil && len(s.Patch.Secrets) > 0 {
			return adviceReject, passed + ", but the patch holds a secret"
		}
		if s.Score != nil && s.Score.Gain != nil && s.Score.Gain.Low <= 0 {
			return adviceRead, passed + cmp.Or(when(s.Score.Gain.By > 0, ", but the gain may be noise"), ", but shows no gain")
		}
		if s.Unfinished() {
			return adviceRead, passed + ", but the agent has not called this work done"
		}
		return adviceMerge, passed
	case protocol.GradeTestsChanged:
		clean := ""
		if s.CleanCycle != nil && *s.CleanCycle > 0 {
			clean = fmt.Sprintf("; cycle %d is the last that needed none", *s.CleanCycle)
		}
		return adviceRead, "passed the check only with changes to " + someFiles(s.ChangedTests) + clean
	case protocol.GradeFailed:
		if s.Best != nil && s.Best.Holdout != nil && !held {
			return adviceReject, when(s.Verify != "", "passed the check, but ") + "failed the hold-out"
		}
		return adviceReject, "failed the check" + when(s.Green == nil && s.Cycles > 1, " in every cycle")
	default:
		return adviceRead, "unchecked, since " + whyUnchecked(s)
	}
}

func whyUnchecked(s journal.State) string {
	switch {
	case !s.Checked:
		return "the run has no check"
	case s.HasHoldout && s.Best != nil:
		return "the hold-out has not run" + when(s.Verify != "", ", though the check passed")
	}
	return "the run ended before the check could judge its files"
}

// laterWork says why the patch stops short of the files as the run left them. A warning explains those that are unsound.
func laterWork(s journal.State) string {
	p := currentPatch(s)
	if p == nil || p.AllPath == "" || p.Unsound != "" {
		return ""
	}
	why := "was not checked"
	switch v := s.Verdict; {
	case v == nil || v.Cycle <= p.Cycle || s.Verifying != nil && s.Verifying.Cycle > v.Cycle:
	case !v.Passed:
		why = "failed the check"
	case s.HasHoldout && s.Last != nil && s.Last.Tree == p.AllTree && v.Cycle == s.Last.Cycle:
		why = "failed the hold-out"
	}
	return fmt.Sprintf("The patch ends at cycle %d; later work %s, and is in all.patch.", p.Cycle, why)
}

// hasFindings reports whether the latest review has left something open.
func hasFindings(s journal.State) bool { return s.Review != nil && s.Review.Findings != "" }

// someFiles names the first few of the changed tests.
func someFiles(paths []string) string {
	const shown, longest = 3, 80
	names := mapped(first(paths, shown), func(path string) string { return clip.Text(Path(path), longest) })
	return cmp.Or(strings.Join(names, ", "), "existing tests") + when(len(paths) > shown, " and more")
}

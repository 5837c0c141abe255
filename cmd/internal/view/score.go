package view

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/protocol"
)

// rounded writes a number with at least the given count of significant digits, and no exponent.
func rounded(value float64, digits int) string {
	if math.Abs(value) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(short, 'f', -1, 64)
}

// scoreText writes a score with its unit, as in "18.2 µs".
func scoreText(value float64, unit string) string { return withUnit(rounded(value, 4), unit) }

func withUnit(number, unit string) string {
	return number + when(unit != "" && unit != "%", " ") + unit
}

// difference words the distance between two scores as a share of base, or in their unit if there is no base.
func difference(by, base float64, unit string) string {
	switch {
	case unit == "%": // a share of a share would mislead
		return rounded(by, 3) + " points"
	case base == 0:
		return scoreText(by, unit)
	}
	return rounded(100*by/math.Abs(base), 2) + "%"
}

// hasMoved reports whether a cycle has been kept, and both its score and the start's are known.
func hasMoved(s *journal.Score) bool {
	return s != nil && s.Base != nil && s.Best != nil && s.BestCycle > 0
}

// scoreChange compares the best score with the start's, as in "the score went from 29 µs to 18 µs, better by 38%
// (95% interval 35% to 41%)". It is empty until a cycle has been kept.
func scoreChange(s *journal.Score) string {
	if !hasMoved(s) {
		return ""
	}
	base, best := scoreText(*s.Base, s.Unit), scoreText(*s.Best, s.Unit)
	if base == best && *s.Base != *s.Best {
		base, best = withUnit(rounded(*s.Base, 12), s.Unit), withUnit(rounded(*s.Best, 12), s.Unit)
	}
	return join(", ", fmt.Sprintf("the score went from %s to %s", base, best), gainText(s.Gain, s.Unit))
}

// gainText gives the gain of the fresh measurement, with its interval unless the score repeats exactly.
func gainText(g *protocol.Gain, unit string) string {
	if g == nil {
		return ""
	}
	base := g.Base
	if g.Best < g.Base && g.High > g.Base && g.Best >= 0 { // nothing falls by more than 100%
		base = 0
	}
	amount := func(by float64) string { return difference(by, base, unit) }
	text := "better by " + amount(g.By)
	if g.By < 0 {
		text = "worse by " + amount(-g.By)
	}
	return text + when(g.Low != g.High, fmt.Sprintf(" (95%% interval %s to %s)", amount(g.Low), amount(g.High)))
}

// shortGain is positive for a score that has improved, whichever way that is.
func shortGain(s *journal.Score) string {
	if !hasMoved(s) {
		return ""
	}
	by := *s.Best - *s.Base
	if s.Gain != nil {
		by = s.Gain.By
	} else if s.Minimize {
		by = -by
	}
	return cmp.Or(when(by < 0, "−"), "+") + difference(math.Abs(by), *s.Base, s.Unit)
}

// ScoreCell says in a cell of a table what a run has gained, as in "29 → 18 µs (38% better)". It is empty without a score.
// The share is left out until a fresh measurement has given it.
func ScoreCell(s *journal.Score) string {
	switch {
	case s == nil || s.Base == nil:
		return ""
	case !hasMoved(s):
		return "none"
	}
	cell := scoreText(*s.Base, "") + " → " + scoreText(*s.Best, s.Unit)
	g := s.Gain
	if g == nil || g.Base == 0 || s.Unit == "%" {
		return cell
	}
	way := "better"
	if g.By < 0 {
		way = "worse"
	}
	return fmt.Sprintf("%s (%s %s)", cell, difference(math.Abs(g.By), g.Base, s.Unit), way)
}

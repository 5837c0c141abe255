//go:build linux

package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A row is one measure. A peer's cell is empty if it has nothing to compare.
type row struct {
	measure, ours, acpx, sandbox string

	goal    string
	reached string // the figure that the goal is about, if it is not ours itself
	met     bool
}

type table []row

var results table

func (t *table) add(r row) { *t = append(*t, r) }

func (t *table) markdown() string {
	var text strings.Builder
	text.WriteString("| Measure | runhost | acpx | sandbox-agent | Goal | Result |\n|---|---|---|---|---|---|\n")
	for _, r := range *t {
		verdict := "**missed**"
		if r.met {
			verdict = "met"
		}
		if r.reached != "" {
			verdict += ": " + r.reached
		}
		fmt.Fprintf(&text, "| %s |\n", strings.Join([]string{r.measure, r.ours, r.acpx, r.sandbox, r.goal, verdict}, " | "))
	}
	return text.String()
}

// A size is an amount of memory in bytes.
type size int64

const mib size = 1 << 20

func (s size) String() string { return fmt.Sprintf("%.1f MiB", ratio(s, mib)) }

// brief shows three digits of a duration.
func brief(d time.Duration) string {
	if d >= time.Minute {
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	unit := time.Nanosecond
	for d.Abs()/unit >= 1000 {
		unit *= 10
	}
	text := d.Round(unit).String()
	number := strings.TrimRight(text, "nµms")
	return number + " " + text[len(number):]
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }

func times(factor float64) string { return fmt.Sprintf("%.3g ×", factor) }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// inTurns gives each trial's median. They take turns, so that a change of load falls on all alike.
func inTurns(rounds int, trials ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(trials))
	for range rounds {
		for i, trial := range trials {
			samples[i] = append(samples[i], trial())
		}
	}
	medians := make([]time.Duration, len(trials))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians
}

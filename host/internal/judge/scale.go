package judge

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/markup"
	"example.com/runhost/protocol"
)

const (
	outputQuoted = 500
	maxScoreText = 1 << 20
)

// A scale reads scores from a command's output.
type scale struct {
	script  string
	lower   bool           // is better
	pattern *regexp.Regexp // nil if the whole output is to hold one number
}

var errNeedsCopy = errors.New("a score needs a workspace of its own, since work that is no gain is rolled back; choose another isolation than none")

func newScale(o protocol.Options) (s scale, err error) {
	s = scale{script: o.ScoreCommand(), lower: o.Minimize != ""}
	switch {
	case o.Minimize != "" && o.Maximize != "":
		return s, errors.New("a run has one score, so it takes either minimize or maximize")
	case o.ScorePattern == "":
		return s, nil
	case s.script == "":
		return s, errors.New("a score pattern needs a command to read; give minimize or maximize too")
	}
	if s.pattern, err = regexp.Compile("(?m)" + o.ScorePattern); err != nil {
		return s, fmt.Errorf("the score pattern is no regular expression: %w", err)
	}
	return s, nil
}

var (
	// The first alternative passes over a word with digits in it, such as p99 or Sort-8.
	number = regexp.MustCompile(`[\pL_][\pL\pN_]*(?:[-.]?\d+)*|([-+]?(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?|[-+]?\.\d+)`)
	suffix = regexp.MustCompile(`^ ?(%|[\pL/]+)`)
	// grep -c ends with 1 when its count is 0.
	counter = regexp.MustCompile(`\b(e?grep|rg)\s+(-\w*c|[^|]*--count)[^|]*$`)
)

// units are those that one program prints by turns, as it does 950µs and then 1.2ms.
var units = map[string]struct {
	kind string
	size float64
}{
	"ns": {"time", 1}, "µs": {"time", 1e3}, "μs": {"time", 1e3}, "us": {"time", 1e3}, "ms": {"time", 1e6}, "s": {"time", 1e9},
	"nsec": {"time", 1}, "usec": {"time", 1e3}, "msec": {"time", 1e6}, "sec": {"time", 1e9}, "min": {"time", 60e9},
	"B": {"size", 1}, "kB": {"size", 1e3}, "KB": {"size", 1e3}, "MB": {"size", 1e6}, "GB": {"size", 1e9},
	"K": {"size", 1 << 10}, "M": {"size", 1 << 20}, "G": {"size", 1 << 30}, "KiB": {"size", 1 << 10}, "MiB": {"size", 1 << 20}, "GiB": {"size", 1 << 30},
}

// A reading is a number, with the word that follows it.
type reading struct {
	value float64
	unit  string
}

// in converts r, where both units are of one kind.
func (r reading) in(unit string) float64 {
	own, _, _ := strings.Cut(r.unit, "/")
	other, _, _ := strings.Cut(unit, "/")
	if from, to := units[own], units[other]; from.kind == to.kind && from.kind != "" {
		return r.value * from.size / to.size
	}
	return r.value
}

// unreadableError says why a command gave no score.
type unreadableError struct {
	reason    string
	ambiguous bool
}

func (e *unreadableError) Error() string { return e.reason }

// read returns the score in what a command printed, or an [*unreadableError].
func (s scale) read(o Outcome) (reading, error) {
	text := strings.TrimSpace(markup.StripCodes(o.Stdout))
	if countedNothing := o.Code == 1 && text == "0" && counter.MatchString(s.script); o.Failure != "" && !countedNothing {
		return reading{}, &unreadableError{reason: "the score command failed: " + protocol.Shorten(o.Complaint(), outputQuoted)}
	}
	found := s.numbersIn(clip.Tail(text, maxScoreText))
	quoted := strconv.Quote(protocol.Shorten(text, outputQuoted))
	switch {
	case len(found) == 1:
		return found[0], nil
	case s.pattern != nil:
		return reading{}, &unreadableError{fmt.Sprintf("the score pattern finds %d numbers, and not one, in %s", len(found), quoted), len(found) > 1}
	case len(found) == 0:
		return reading{}, &unreadableError{reason: "the score command printed no number on standard output, but " + quoted}
	}
	return reading{}, &unreadableError{fmt.Sprintf("the score command printed %d numbers, so it needs a score pattern, such as '([0-9.]+) ns/op', for %s", len(found), quoted), true}
}

func (s scale) numbersIn(text string) (found []reading) {
	spans := [][]int{{0, len(text)}}
	if s.pattern != nil {
		spans = s.pattern.FindAllStringSubmatchIndex(text, -1)
	}
	for _, at := range number.FindAllStringSubmatchIndex(text, -1) {
		start, end := at[2], at[3]
		for len(spans) > 0 && start >= 0 && wanted(spans[0])[1] <= start {
			spans = spans[1:]
		}
		// A number counts whole, also where the pattern takes only a part of it, as [0-9.]+ does of 4.5e-05.
		if start < 0 || len(spans) == 0 || wanted(spans[0])[0] >= end {
			continue
		}
		if value, err := strconv.ParseFloat(strings.ReplaceAll(text[start:end], ",", ""), 64); err == nil {
			found = append(found, reading{value, strings.TrimSpace(clip.Head(suffix.FindString(text[end:]), 20))})
		}
	}
	return found
}

// wanted returns the first group of a match, or else all of it.
func wanted(match []int) []int {
	if len(match) > 2 && match[2] >= 0 {
		return match[2:4]
	}
	return match[:2]
}

package judge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"example.com/runhost/protocol"
)

// BaselineError says that the score cannot be read at the start, so that no work could ever be kept.
type BaselineError struct{ reason string }

func (e *BaselineError) Error() string { return e.reason }

func (b *bench) measure(ctx context.Context, tree string) (reading, error) {
	outcome, err := b.run(ctx, tree, Command{Script: b.scale.script, Stdout: true})
	if err != nil {
		return reading{}, err
	}
	return b.scale.read(outcome)
}

// measureOnce gives a verdict its score, where there is none to beat.
func (b *bench) measureOnce(ctx context.Context, c Case, v *protocol.VerifyFinished) error {
	began := time.Now()
	r, err := b.measure(ctx, c.Tree)
	if err == nil {
		v.Score, v.ScoreUnit, v.ScoreDuration = new(r.in(c.Standing.ScoreUnit)), r.unit, protocol.MillisOf(time.Since(began))
	}
	return err
}

// assessStart measures before it checks. A command that works only after the check would measure what that has built, whichever the tree.
func (b *bench) assessStart(ctx context.Context, c Case, v *protocol.VerifyFinished) error {
	err := b.measureOnce(ctx, c, v)
	cause, isUnreadable := errors.AsType[*unreadableError](err)
	switch {
	case isUnreadable && (cause.ambiguous || b.Options.Verify == ""):
		return &BaselineError{cause.reason}
	case err != nil && !isUnreadable:
		return err
	}
	b.tidy(ctx)
	if err := b.check(ctx, c, v); err != nil || !isUnreadable || !v.Passed {
		return err // a start that fails its check need not have a score yet
	}
	if _, err := b.measure(ctx, c.Tree); err == nil {
		return &BaselineError{"the score command works only after the check has run, so it would measure a stale build; " +
			"let it make what it measures, as in 'make && ./bench'"}
	}
	return &BaselineError{cause.reason}
}

// score measures a tree that has met the check, and drops it unless it is a real gain.
func (b *bench) score(ctx context.Context, c Case, v *protocol.VerifyFinished) (err error) {
	top := c.Standing.Top()
	switch {
	case !v.Passed && top == nil:
		return nil
	case top != nil && top.Tree == c.Tree:
		v.Score = top.Score
		return nil
	case !v.Passed:
		v.Dropped = "it failed the check"
		return nil
	case top != nil && top.Grade == protocol.GradePassed && v.Grade == protocol.GradeTestsChanged:
		v.Dropped = "it passed only with changed tests"
		return nil
	}
	b.tidy(ctx)
	isSounder := top != nil && top.Grade == protocol.GradeTestsChanged && v.Grade == protocol.GradePassed
	if top == nil || top.Score == nil || isSounder {
		err = b.measureOnce(ctx, c, v)
	} else {
		err = b.challenge(ctx, c, *top, v)
	}
	cause, isUnreadable := errors.AsType[*unreadableError](err)
	if !isUnreadable {
		return err
	}
	if top != nil && top.Score != nil && !isSounder {
		v.Dropped = cause.reason
	}
	return nil
}

func (b *bench) challenge(ctx context.Context, c Case, top protocol.Graded, v *protocol.VerifyFinished) error {
	var isGain bool
	began := time.Now()
	t, err := b.inTurns(ctx, top.Tree, c.Tree, c.Standing.ScoreUnit, func(t trial) (decided bool) {
		isGain, decided = t.decide(*top.Score)
		return decided
	})
	if err != nil {
		return err
	}
	old, proposed := median(t.old), median(t.proposed)
	v.Score, v.ScoreDuration = &proposed, protocol.MillisOf(time.Since(began)/time.Duration(2*len(t.old)))
	best := strings.TrimSpace(fmt.Sprintf("%.6g %s", old, c.Standing.ScoreUnit))
	switch by := t.by(old, proposed); {
	case isGain:
	case by < 0:
		v.Dropped = "it scored worse than the best tree, which beside it scored " + best
	case by == 0:
		v.Dropped = "it scored the same as the best tree"
	default:
		v.Dropped = "its lead was within the noise; beside it, the best tree scored " + best
	}
	return nil
}

// inTurns measures two trees until enough says so, or the pairs are used up. Each pair goes in the
// opposite order to the last, which halves the switching and gives neither tree the warmer cache.
func (b *bench) inTurns(ctx context.Context, old, proposed, unit string, enough func(trial) bool) (trial, error) {
	t := trial{lower: b.scale.lower}
	first, second := side{proposed, &t.proposed}, side{old, &t.old}
	for range mostPairs {
		for _, s := range []side{first, second} {
			r, err := b.measure(ctx, s.tree)
			if _, isUnreadable := errors.AsType[*unreadableError](err); isUnreadable { // among so many runs, one may fail by chance
				r, err = b.measure(ctx, s.tree)
			}
			if err != nil {
				return t, err
			}
			*s.scores = append(*s.scores, r.in(unit))
		}
		first, second = second, first
		if enough(t) {
			break
		}
	}
	return t, nil
}

type side struct {
	tree   string
	scores *[]float64
}

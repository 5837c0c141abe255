package judge

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

const (
	// The shell's own exit codes for a command that it cannot start, and for one that it cannot find.
	cannotStart, notFound = 126, 127

	testsNamed = 20
)

// check grades a tree by the user's check, if there is one.
func (b *bench) check(ctx context.Context, c Case, v *protocol.VerifyFinished) error {
	if b.Options.Verify == "" {
		return nil
	}
	var changed, added git.Edits
	var comparing errgroup.Group // it reads only the store, so the check need not wait for it
	if c.Cycle > 0 || c.Standing.Latest != nil {
		comparing.Go(func() (err error) {
			changed, added, err = b.touchedTests(ctx, c)
			return err
		})
	}
	began := time.Now()
	outcome, err := b.run(ctx, c.Tree, Command{Script: b.Options.Verify})
	v.Duration, v.Output = protocol.MillisOf(time.Since(began)), outcome.Complaint()
	v.Passed = outcome.Failure == ""
	compareErr := comparing.Wait()
	if err != nil || !v.Passed {
		v.Grade, v.Unrunnable = protocol.GradeFailed, outcome.Code == cannotStart || outcome.Code == notFound
		return err
	}
	v.Grade = protocol.GradePassed
	if compareErr != nil || len(changed) == 0 {
		return compareErr
	}
	// A new test may need a changed helper, or repeat a renamed one, so the originals get a try without the new ones too.
	tries := []git.Edits{changed}
	if len(added) > 0 {
		tries = append(tries, slices.Concat(changed, added))
	}
	for _, edits := range tries {
		b.tidy(ctx)
		tree, err := b.Store.Edited(ctx, c.Tree, edits)
		if err == nil {
			outcome, err = b.run(ctx, tree, Command{Script: b.Options.Verify})
		}
		if err != nil || outcome.Failure == "" {
			return err
		}
	}
	v.Grade, v.Output = protocol.GradeTestsChanged, outcome.Complaint()
	for _, e := range changed[:min(len(changed), testsNamed)] {
		v.ChangedTests = append(v.ChangedTests, e.Path)
	}
	return nil
}

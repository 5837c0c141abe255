// Package judge says what a tree is worth: a tree goes in, and a grade comes out. It knows no agent and no money.
//
// It runs the user's commands in the checkout, where dependencies and absolute paths are right, and switches
// the files there when it needs another tree. Each method leaves the checkout as it found it.
package judge

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

const (
	maxRemembered = 1000 // verdicts, each with at most 16 KiB of output
)

// Command is one of the user's, for a shell.
type Command struct {
	Script  string
	Timeout time.Duration
	// Copy, if set, is a folder that is deleted afterwards. The command runs in the checkout's [Mirror] there.
	Copy string
	// Unseen lets it read what is hidden from agents. Its output then goes nowhere.
	Unseen bool
	// Stdout keeps its standard output apart.
	Stdout bool
}

// Outcome is how a command ended.
type Outcome struct {
	Failure string // empty if it succeeded
	Code    int
	Output  string // the end of it, masked
	Stdout  string // whole and masked, if the command asked for that
}

// Complaint says how a command that failed has ended, and gives the end of its output.
func (o Outcome) Complaint() string { return strings.TrimSpace(o.Failure + "\n" + o.Output) }

// Config is what a judge works with.
type Config struct {
	Options protocol.Options
	Store   *checkpoint.Store
	Dir     string   // where the commands start, in the store's folder
	Beside  []string // further folders that a copy has to reach

	Run func(context.Context, Command) Outcome
	// Undo takes back what the commands have written since a checkpoint, also while the Attempt is ending.
	Undo func(commit string)
	// TempDir makes a folder that no agent will find. remove deletes it.
	TempDir func() (dir string, remove func(), err error)
}

// A Judge serves one Attempt, on one goroutine.
type Judge struct {
	Config
	scale    scale
	verdicts map[string]remembered // by tree
}

// remembered is a verdict. A failure may be due to files that no tree holds, such as dependencies, so it stands only while those do.
type remembered struct {
	protocol.VerifyFinished
	surroundings string
}

// New checks the options.
func New(cfg Config) (*Judge, error) {
	scale, err := newScale(cfg.Options)
	if err == nil && scale.script != "" && cfg.Store.Kind == checkpoint.Shared {
		err = errNeedsCopy
	}
	return &Judge{Config: cfg, scale: scale, verdicts: map[string]remembered{}}, err
}

// Case is a checkpoint that the checkout holds, and what it is judged against.
type Case struct {
	checkpoint.Record
	Cycle    int
	Base     string // the tree whose tests are the originals
	Standing history.Standing
}

func (c Case) checkpoint() protocol.Checkpoint {
	return protocol.Checkpoint{Cycle: c.Cycle, Tree: c.Tree, Commit: c.Commit, Head: c.Head}
}

// Recall returns the verdict on a tree that has been judged before. It runs none of the user's commands.
func (j *Judge) Recall(ctx context.Context, c Case) (protocol.VerifyFinished, bool) {
	v, known := j.lookUp(ctx, c)
	if !known || isUnmeasured(v) {
		return v, false
	}
	if top := c.Standing.Top(); j.scale.script != "" && top != nil && top.Tree != c.Tree {
		v.Dropped = cmp.Or(v.Dropped, "it is an earlier tree, which a later one has beaten")
	}
	v.Checkpoint, v.Repeated, v.Duration, v.ScoreDuration = c.checkpoint(), true, 0, 0
	return v, true
}

func (j *Judge) lookUp(ctx context.Context, c Case) (protocol.VerifyFinished, bool) {
	if earlier, found := j.verdicts[c.Tree]; found {
		return earlier.VerifyFinished, earlier.Passed || earlier.Dropped != "" || earlier.surroundings == j.Store.Surroundings(ctx)
	}
	if dropped, found := c.Standing.FindDropped(c.Tree); found && j.scale.script != "" {
		v := verdictOf(dropped.Graded)
		v.Dropped = dropped.Reason
		return v, true
	}
	// For any other grade the next prompt needs the check's output, which only a run gives.
	g, found := c.Standing.Find(c.Tree)
	return verdictOf(g), found && (g.Grade == protocol.GradePassed || g.Grade == protocol.GradeUnchecked)
}

// isUnmeasured reports whether a tree was dropped only because no score could be read, which may not have been its fault.
func isUnmeasured(v protocol.VerifyFinished) bool {
	return v.Dropped != "" && v.Passed && v.Grade != protocol.GradeTestsChanged && v.Score == nil
}

func verdictOf(g protocol.Graded) protocol.VerifyFinished {
	return protocol.VerifyFinished{Passed: g.Grade != protocol.GradeFailed, Grade: g.Grade, ChangedTests: g.ChangedTests, Score: g.Score}
}

// Assess runs the check and the score. If the verdict is Dropped, the caller is to roll the checkout back. The error is
// ctx's, or a [*BaselineError] of a score that cannot be read at the start, or else says why git could not switch the files.
func (j *Judge) Assess(ctx context.Context, c Case) (protocol.VerifyFinished, error) {
	b := j.newBench(c.Record)
	defer b.tidy(ctx)
	v := protocol.VerifyFinished{Checkpoint: c.checkpoint(), Passed: true, Grade: protocol.GradeUnchecked}
	var err error
	if j.scale.script != "" && c.Standing.Latest == nil {
		err = b.assessStart(ctx, c, &v)
	} else if err = b.check(ctx, c, &v); err == nil && j.scale.script != "" {
		err = b.score(ctx, c, &v)
	}
	b.tidy(ctx)
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return v, err
	}
	j.remember(ctx, v)
	return v, nil
}

func (j *Judge) remember(ctx context.Context, v protocol.VerifyFinished) {
	if len(j.verdicts) == maxRemembered {
		clear(j.verdicts)
	}
	entry := remembered{VerifyFinished: v}
	if !v.Passed && v.Dropped == "" {
		entry.surroundings = j.Store.Surroundings(ctx)
	}
	j.verdicts[v.Checkpoint.Tree] = entry
}

// Holdout runs the hold-out on a tree, while the checkout holds at. It runs in a copy, so that nothing of it is left for an agent to find.
func (j *Judge) Holdout(ctx context.Context, at checkpoint.Record, of protocol.Checkpoint) (protocol.HoldoutFinished, error) {
	b := j.newBench(at)
	defer b.tidy(ctx)
	began := time.Now()
	outcome, err := b.run(ctx, of.Tree, Command{Script: j.Options.Holdout, Unseen: true})
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return protocol.HoldoutFinished{}, fmt.Errorf("run the hold-out: %w", err)
	}
	return protocol.HoldoutFinished{Checkpoint: of, Passed: outcome.Failure == "", Duration: protocol.MillisOf(time.Since(began))}, nil
}

// Gain measures a tree against the start afresh, while the checkout holds at. The measurements that chose it were the lucky ones.
func (j *Judge) Gain(ctx context.Context, at checkpoint.Record, s history.Standing, tree string) (*protocol.Gain, error) {
	b := j.newBench(at)
	defer b.tidy(ctx)
	t, err := b.inTurns(ctx, s.Start.Tree, tree, s.ScoreUnit, func(t trial) bool { return t.isExact() })
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	gain := t.gain()
	gain.Tree = tree
	return &gain, nil
}

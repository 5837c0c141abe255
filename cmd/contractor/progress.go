package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/runhost/cmd/contractor/internal/live"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
)

// stepsPerUpdate bounds how many of an agent's steps are printed in a tenth of a second.
const stepsPerUpdate = 100

// progress is a live run that is to be shown.
type progress struct {
	run *runs.Run
	// feed blocks until the run has ended, and must be called exactly once.
	feed func(context.Context, runs.Observer) (journal.State, error)
	// foreground says that this process supervises the run, so cancelling feed's context stops it.
	// Otherwise that only stops the watching.
	foreground bool
}

// showProgress shows a run while it is live, for a foreground run and for watch --follow.
func (a *app) showProgress(ctx context.Context, p progress) (journal.State, error) {
	if terminal, ok := live.FindTerminal(a.stdin, a.stdout, a.stderr, a.env); ok {
		return a.showLive(ctx, p, terminal)
	}
	if p.foreground {
		return p.printLines(ctx, a.stderr)
	}
	return p.printLines(ctx, a.stdout)
}

func (a *app) showLive(ctx context.Context, p progress, terminal live.Terminal) (journal.State, error) {
	state, err := live.Show(ctx, live.Config{
		Terminal: terminal, Run: p.run, Operator: operatorName(), Feed: p.feed, Foreground: p.foreground,
	})
	a.noteAll(state.Notices) // the view that showed them has left the screen
	if errors.Is(err, live.ErrLeft) {
		err = nil
	}
	return state, err
}

// printLines writes a plain line for each step. A reader that has gone is no reason to end a run.
func (p progress) printLines(ctx context.Context, w io.Writer) (journal.State, error) {
	lines := linePrinter{out: bufio.NewWriter(w), introduce: !p.foreground}
	defer lines.out.Flush()
	return p.feed(ctx, runs.Observer{Entry: lines.entry, State: lines.state})
}

type linePrinter struct {
	out       *bufio.Writer
	introduce bool // the first state is printed in full
	steps     int  // of the agent, since the last state
	cycles    int  // finished, as of the last state
}

func (l *linePrinter) entry(e *journal.Entry) {
	if e.Value == nil {
		if l.steps++; l.steps > stepsPerUpdate {
			return
		}
	}
	if activity, _, ok := e.Activity(); ok && (activity.Kind != journal.KindResult || activity.Failed) {
		fmt.Fprintln(l.out, view.FeedLine(activity, time.Local))
	}
}

func (l *linePrinter) state(s journal.State) {
	now := time.Now()
	if skipped := l.steps - stepsPerUpdate; skipped > 0 {
		fmt.Fprintf(l.out, "%s  (%s more; see %s)\n", now.Format(time.TimeOnly), view.Count(skipped, "event"), runs.ActivityFile)
	}
	switch {
	case l.introduce:
		_ = view.Watch(l.out, s, now)
		fmt.Fprintln(l.out)
	case s.Cycles > l.cycles && s.Live():
		fmt.Fprintf(l.out, "%s  Spent %s\n", now.Format(time.TimeOnly), view.Spent(s))
	}
	l.introduce, l.steps, l.cycles = false, 0, s.Cycles
	l.out.Flush()
}

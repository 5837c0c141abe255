// Package live draws a run on a terminal while it works, and turns keys into operator actions.
//
// It decides nothing about the run: it shows the [journal.State] that it is fed, in the words of
// package view, and calls the control functions that the commands call. It draws on the alternate
// screen, so what was printed before and after stays in the scrollback.
package live

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
)

// framesPerSecond is enough for typing, and spares a run of many hours half of the default's wake-ups.
const framesPerSecond = 30

// ErrLeft means that the person closed the view, and the run goes on.
var ErrLeft = errors.New("the view was closed")

// Config is a live run, and where to show it.
type Config struct {
	Terminal Terminal
	Run      *runs.Run
	Operator string // who presses the keys, for the record
	// Feed blocks until the run has ended. It is called exactly once.
	Feed func(context.Context, runs.Observer) (journal.State, error)
	// Foreground says that Feed supervises the run, so that cancelling its context stops the run.
	Foreground bool
}

// Show draws the run until Feed returns, and returns its result with the terminal restored.
// Unless the run is in the foreground, the person may leave earlier: the error is then [ErrLeft].
// A foreground run depends on the view for nothing, and goes on if the terminal stalls or fails.
func Show(ctx context.Context, cfg Config) (state journal.State, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var workers sync.WaitGroup
	control := &controller{cfg: cfg, ctx: ctx, stopHere: func() { cancel(nil) }, workers: &workers}
	program := tea.NewProgram(newModel(control, cfg.Foreground, time.Now),
		tea.WithInput(cfg.Terminal.in), tea.WithOutput(cfg.Terminal.out), tea.WithEnvironment(cfg.Terminal.env),
		tea.WithColorProfile(cfg.Terminal.profile()), tea.WithFPS(framesPerSecond), tea.WithoutSignalHandler())
	control.answer = program.Send

	states := make(mailbox, 1)
	workers.Go(func() {
		defer cancel(nil)
		defer close(states)
		state, err = cfg.Feed(ctx, runs.Observer{State: states.put})
	})
	workers.Go(func() {
		for state := range states {
			program.Send(state)
		}
		program.Quit()
	})

	switch _, drawErr := program.Run(); {
	case !cfg.Foreground && drawErr != nil:
		cancel(fmt.Errorf("draw on the terminal: %w; TERM=dumb shows plain lines instead", drawErr))
	case !cfg.Foreground:
		cancel(ErrLeft)
	case drawErr != nil && ctx.Err() == nil:
		warn(cfg.Terminal.out, drawErr)
	}
	workers.Wait()
	return state, err
}

func warn(out *os.File, cause error) {
	fmt.Fprintf(out, "The live view has failed (%v). The run goes on, and Ctrl-C stops it.\n", cause)
}

// mailbox holds the latest state, so that its one sender never waits for the terminal.
type mailbox chan journal.State

func (m mailbox) put(state journal.State) {
	select {
	case <-m:
	default:
	}
	m <- state
}

// controller acts on the real run. Bubble Tea waits for none of its commands, so each action has
// a worker that Show waits for.
type controller struct {
	cfg      Config
	ctx      context.Context
	stopHere func()
	workers  *sync.WaitGroup
	answer   func(tea.Msg)
}

func (c *controller) send(action runs.Action) {
	action.Operator = c.cfg.Operator
	c.workers.Go(func() {
		receipt, err := c.cfg.Run.Send(c.ctx, action)
		c.answer(answered{receipt, err})
	})
}

func (c *controller) stop() {
	if c.cfg.Foreground {
		c.stopHere()
		return
	}
	c.workers.Go(func() {
		if _, err := c.cfg.Run.Stop(c.ctx, c.cfg.Operator); err != nil && c.ctx.Err() == nil {
			c.answer(stopFailed{err})
		}
	})
}

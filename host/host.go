// Package host runs one Attempt: it reads a Start and an operator's actions, drives the
// agents, and writes the frames.
//
// One goroutine, the owner, holds all state that more than one party needs, and alone
// decides how the Attempt ends. It never blocks on an agent, on git or on the reader of
// the stream. Everything that does block is written as plain sequential code in a worker,
// which reaches the state through [attempt.do]. Methods whose comment says "Owner" run
// only there.
package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/host/budget"
	"example.com/runhost/protocol"
)

// Config is all that an Attempt knows of its surroundings.
type Config struct {
	Dir      string   // the checkout
	StateDir string   // sessions, artifacts and indexes; empty is a temporary folder, removed at the end
	Env      []string // all variables that the host has; agents see only some
	PassEnv  []string // further names that agents see
	Secrets  []string // further names whose values are masked
	Registry harness.Registry
	Prices   budget.Prices

	Log           io.Writer // gets the masked log; nil discards it
	KeepLogs      bool      // keep each cycle's prompt and raw output in StateDir
	Lock          *os.File  // a locked file that stays locked while any agent's process lives
	ContinueOnEOF bool      // the end of the input does not end the Attempt
	SpareKeeper   bool      // start the first agent's keeper while the Start is read, for a quicker launch
}

// Run reads a Start from in and runs that Attempt. Unless out fails, an accepted Start gets
// exactly one terminal frame, and by then no process of the Attempt is alive.
//
// Run returns nil if the Attempt took its course, even to a Failed frame. It returns an
// error if the input was bad or ended early, if out failed, or if ctx ended the Attempt, in
// which case the error wraps ctx's cause.
//
// A Read of in may still be pending afterwards. Closing in ends that goroutine.
func Run(ctx context.Context, cfg Config, in io.Reader, out io.Writer) error {
	launcher := proc.Launcher{Lock: cfg.Lock}
	var warming sync.WaitGroup
	if cfg.SpareKeeper {
		warming.Go(func() { launcher = launcher.WithSpare() })
	}
	frames := protocol.NewReader(in)
	start, err := readStart(ctx, frames)
	warming.Wait()
	defer launcher.ReleaseSpare()
	if err != nil {
		return err
	}
	cleanUp, err := cfg.prepare()
	if err != nil {
		return err
	}
	defer cleanUp()
	a, err := newAttempt(cfg, start, launcher, out)
	if err != nil {
		return err
	}
	go a.readInput(frames)
	return a.run(ctx)
}

func readStart(ctx context.Context, frames *protocol.Reader) (protocol.Start, error) {
	var start protocol.Start
	read := make(chan error, 1)
	go func() {
		var err error
		start, err = frames.ReadStart()
		read <- err
	}()
	select {
	case <-ctx.Done():
		return protocol.Start{}, context.Cause(ctx)
	case err := <-read:
		if errors.Is(err, io.EOF) {
			err = errors.New("the input ended before a Start frame; send one as the first line")
		}
		return start, err
	}
}

// prepare makes both folders absolute, and creates the state directory.
func (c *Config) prepare() (cleanUp func(), err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return nil, err
	}
	cleanUp = func() {}
	if c.StateDir != "" {
		err = os.MkdirAll(c.StateDir, 0o700)
	} else {
		parent, _ := proc.Environment{Ambient: c.Env}.Lookup("TMPDIR")
		c.StateDir, err = os.MkdirTemp(parent, "runhost-")
		cleanUp = func() { _ = os.RemoveAll(c.StateDir) }
	}
	if err == nil {
		c.StateDir, err = filepath.Abs(c.StateDir)
	}
	if err != nil {
		return nil, fmt.Errorf("create the state directory: %w; name a writable one", err)
	}
	return cleanUp, nil
}

// Package host runs one Attempt: it reads a Start and an operator's actions, drives the
// agents, and writes the frames.
//
// One goroutine, the owner, holds all state that more than one party needs, and alone
// decides how the Attempt ends. It never blocks on an agent, on git or on the reader of
// the stream. Everything that does block is written as plain sequential code in a worker,
// which reaches the state through [attempt.do]. A method that runs only there says so.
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
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

// Config is all that an Attempt knows of its surroundings.
type Config struct {
	Dir      string   // the checkout
	Beside   []string // folders beyond its repository that belong to the workspace too
	StateDir string   // sessions, artifacts and indexes; empty is a temporary folder, removed at the end
	Env      []string // all variables that the host has; agents see only some
	PassEnv  []string // further names that agents see
	Secrets  []string // further names whose values are masked
	Registry harness.Registry
	Prices   []harness.Price // added to the built-in table

	// Checkpoints is the store of a caller that has made Dir itself. Empty is one of the host's own in
	// StateDir, whose checkpoints are copied to the checkout's repository.
	Checkpoints string
	// Repair makes the repository of such a Dir anew, once an agent has destroyed it. If it is nil, the Attempt ends instead.
	Repair func(context.Context) error

	// Gather returns the secrets to mask. It is called at the start, and again after the setup command.
	// If it is nil, they are those of Env, and of the .env files and the remotes of Dir.
	Gather func(context.Context) *secret.Masker

	// Protect lists what the sandbox keeps every command from writing, beside StateDir. KeyFiles lists what a strict one hides too.
	Protect, KeyFiles []string

	Log           io.Writer // gets the masked log; nil discards it
	KeepLogs      bool      // keep each cycle's prompt and raw output in StateDir
	Lock          *os.File  // a locked file that stays locked while any agent's process lives
	ContinueOnEOF bool      // the end of the input does not end the Attempt
	EOFMend       string    // what the failure advises otherwise, in the caller's own terms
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
	var a *attempt
	cleanUp, err := cfg.prepare()
	if err == nil {
		defer cleanUp()
		a, err = newAttempt(cfg, start, launcher, out)
	}
	if err != nil {
		launcher.ReleaseSpare() // no process may outlive a terminal frame
		return refuse(out, start, err)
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
		c.StateDir, cleanUp, err = files.TempDir(proc.Getenv(c.Env, "TMPDIR"))
	}
	if err == nil {
		c.StateDir, err = filepath.Abs(c.StateDir)
	}
	if err != nil {
		return nil, fmt.Errorf("create the state directory: %w; name a writable one", err)
	}
	if err := c.hideStateDir(); err != nil {
		cleanUp()
		return nil, err
	}
	return cleanUp, nil
}

// hideStateDir keeps an agent's git add from taking the prompts and the sessions along.
func (c *Config) hideStateDir() error {
	state, stateErr := files.RealDir(c.StateDir)
	dir, dirErr := files.RealDir(c.Dir)
	top := git.NearestTop(dir)
	name, inside := files.Within(top, state)
	if stateErr != nil || dirErr != nil || top == "" || !inside || files.HasSegment(name, files.StateDir) {
		return nil // a checkout that is missing gets its own error
	}
	if _, holdsCheckout := files.Within(state, dir); holdsCheckout {
		return fmt.Errorf("the state directory %s is where the agent works; name a folder of its own", c.StateDir)
	}
	return files.Hide(state)
}

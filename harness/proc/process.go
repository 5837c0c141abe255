// Package proc runs commands so that nothing they start outlives them or the host.
//
// On Unix each command runs under a keeper: this executable, run again in a session of its own.
// When the command exits, the host asks, or the host dies, the keeper ends every descendant: TERM,
// a grace, KILL. It relays no output. On Linux it is a subreaper, so no descendant can leave its
// tree, and if the keeper is killed the host sweeps in its place. On macOS it follows its session
// and the descendants that it has seen. On Windows a Job Object does its work.
//
// Importing the package is all that a program needs to do. Its init turns the process into a keeper
// if it was started as one, and makes it reap orphans if it is PID 1.
//
// The package also builds the environments of such commands and reads their lines.
package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/sandbox"
)

const (
	// leftoverGrace is the default for [Command.Grace].
	leftoverGrace = 500 * time.Millisecond
	// stopGrace is the time from TERM to KILL when the host stops a command or dies.
	stopGrace = time.Second
	// killPatience bounds the wait for processes that KILL does not end, such as another user's.
	killPatience = 2 * time.Second

	stderrTailSize = 4 << 10
)

// ErrNoKeeper says that the machine could not start a process at all, whatever the command.
var ErrNoKeeper = errors.New("cannot run a keeper process")

// A Launcher starts commands. The zero value is ready to use.
type Launcher struct {
	// Lock is a file locked with flock. Each keeper holds it until its tree is gone, so the lock
	// outlasts a killed host for as long as its commands do. Commands do not inherit it.
	Lock *os.File
	// Mask hides secrets in the logs and in tails.
	Mask *secret.Masker
	// Stdout and Stderr, if set, get masked copies of all output. They must be safe for concurrent
	// use. Their errors are ignored.
	Stdout, Stderr io.Writer
	// Sandbox, if set, confines each command, but not its keeper.
	Sandbox *sandbox.Policy
	// Leftovers, if set, follows each command that has [Command.Stdin].
	Leftovers *Leftovers
	// Mark, unless it is 0, is what [OwnMark] returns to each command and all its descendants. Only Linux passes it on.
	Mark uint32

	spare chan *idleKeeper // holds at most the one of WithSpare
}

// A Command says what to run.
type Command struct {
	// Argv is the program and its arguments. The program is found by [LookPath] with Dir and Env.
	Argv []string
	// Dir is the working directory.
	Dir string
	// Env is the whole environment, as NAME=value pairs. Nothing is inherited.
	Env []string
	// Stdin gives the command a pipe, in place of the null device.
	Stdin bool
	// Grace is the time from TERM to KILL for what the command leaves behind when it exits, half a
	// second by default. Above a second, it also lengthens the grace of [Process.Stop].
	Grace time.Duration
	// Stderr, if set, gets an unmasked copy of standard error, complete by [Process.Done].
	// Its errors are ignored.
	Stderr io.Writer
}

// A Process is a running command with all its descendants.
type Process struct {
	// Stdin is nil unless [Command.Stdin] was set. It is closed when the tree is gone.
	Stdin io.WriteCloser
	// Stdout must be read, or the command will block. It stays readable after the tree is gone, and
	// then ends even if some outside process still holds the pipe.
	Stdout io.Reader

	tree  *tree
	tail  *clip.TailBuffer
	grace time.Duration // of Stop
	exit  Exit          // set before done is closed
	done  chan struct{}
}

// A spec is a Command that was checked and resolved.
type spec struct {
	path, dir string
	argv, env []string
	grace     time.Duration
	sandbox   *sandbox.Policy
	mark      uint32
}

// Start starts a command, and returns once it runs. If its program does not exist, the error
// wraps [ErrNotFound].
func (l Launcher) Start(c Command) (*Process, error) {
	return l.start(c, false)
}

// start sends standard output the way of standard error if combine is set.
func (l Launcher) start(c Command, combine bool) (*Process, error) {
	s, err := c.resolve()
	if err != nil {
		return nil, err
	}
	s.sandbox, s.mark = l.Sandbox, l.Mark
	keeper, err := l.idleKeeperFor(wiring{pipeStdin: c.Stdin, combined: combine})
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	if err := keeper.run(s); err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Argv[0], explain(err))
	}

	tailSize := stderrTailSize
	if combine {
		tailSize = combinedTailSize
	}
	p := &Process{tree: keeper.tree, tail: &clip.TailBuffer{Limit: tailSize}, grace: max(c.Grace, stopGrace), done: make(chan struct{})}
	stdout := &output{pipe: keeper.host.out, log: l.maskedLog(l.Stdout)}
	stderr := &output{pipe: keeper.host.err, log: l.maskedLog(p.tail, l.Stderr)}
	p.Stdout = stdout
	if c.Stdin {
		p.Stdin = keeper.host.in
		l.Leftovers.follow(p)
	}
	go p.supervise(stdout, stderr, c.Stderr)
	return p, nil
}

func (c Command) resolve() (spec, error) {
	if len(c.Argv) == 0 {
		return spec{}, errors.New("the command is empty")
	}
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if slices.ContainsFunc(c.Argv, hasNUL) || slices.ContainsFunc(c.Env, hasNUL) {
		return spec{}, fmt.Errorf("start %q: an argument or variable holds a NUL byte; pass such text on stdin or in a file", c.Argv[0])
	}
	if c.Dir != "" {
		if info, err := os.Stat(c.Dir); err != nil {
			return spec{}, fmt.Errorf("start %s: working directory: %w", c.Argv[0], err)
		} else if !info.IsDir() {
			return spec{}, fmt.Errorf("start %s: working directory %s is not a directory", c.Argv[0], c.Dir)
		}
	}
	path, err := LookPath(c.Argv[0], c.Dir, c.Env)
	if err != nil {
		return spec{}, err
	}
	return spec{path: path, dir: c.Dir, argv: c.Argv, env: lastOfEach(c.Env), grace: cmp.Or(c.Grace, leftoverGrace)}, nil
}

// explain puts the more cryptic failures of exec into words.
func explain(err error) error {
	switch {
	case errors.Is(err, syscall.E2BIG):
		return fmt.Errorf("%w: the system limits arguments and variables (on Linux to 128 KiB each); pass long text on stdin or in a file", err)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w: it is built for another system, or is a script without a #! line", err)
	case errors.Is(err, syscall.ENOENT): // the program and the directory were just seen
		return fmt.Errorf("the interpreter that it names: %w", ErrNotFound)
	}
	return err
}

// supervise waits for the tree, then releases everything that the process holds.
func (p *Process) supervise(stdout, stderr *output, unmasked io.Writer) {
	var drain sync.WaitGroup
	drain.Go(func() { _, _ = io.Copy(bestEffort{unmasked}, stderr) })
	p.exit = p.tree.wait()
	if p.Stdin != nil {
		p.Stdin.Close()
	}
	stdout.finish()
	stderr.finish()
	drain.Wait()
	close(p.done)
}

// Done is closed when the whole tree is gone and its descriptors are released.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exit waits for [Process.Done] and says how the command itself ended.
func (p *Process) Exit() Exit {
	<-p.done
	return p.exit
}

// StderrTail returns the last 4 KiB of standard error so far: masked, trimmed and valid UTF-8.
func (p *Process) StderrTail() string { return p.tail.String() }

// Stop sends TERM to the tree, and KILL when ctx is done or a second has passed (or
// [Command.Grace], if that is longer). It returns after [Process.Done]. It may be called at any
// time, repeatedly and concurrently.
func (p *Process) Stop(ctx context.Context) {
	if ctx.Err() == nil {
		p.tree.terminate()
		if p.endsWithin(p.grace, ctx.Done()) {
			return
		}
	}
	p.tree.kill()
	if !p.endsWithin(killPatience, nil) {
		p.tree.abandon()
		<-p.done
	}
}

func (p *Process) endsWithin(d time.Duration, cancel <-chan struct{}) bool {
	select {
	case <-p.done:
		return true
	case <-cancel:
	case <-time.After(d):
	}
	return false
}

// Exit says how a command ended.
type Exit struct {
	// Code is the exit status, or -1 if there is none.
	Code int
	// Signal names the signal that ended the command, such as "SIGKILL".
	Signal string

	keeperLost bool
}

// Success reports whether the command exited with status 0.
func (e Exit) Success() bool { return e == Exit{} }

// String returns a phrase such as "exit status 3" or "signal SIGKILL".
func (e Exit) String() string {
	switch {
	case e.keeperLost:
		return "signal " + e.Signal + ", after its keeper process died"
	case e.Signal != "":
		return "signal " + e.Signal
	}
	return fmt.Sprint("exit status ", e.Code)
}

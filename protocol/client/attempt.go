package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"sync"
	"time"

	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// Attempt is a running host. One goroutine ranges over [Attempt.Frames]; any may send actions.
type Attempt struct {
	id     string
	cmd    *exec.Cmd
	stop   context.CancelFunc // sends Cancel, and kills the host after cancelGrace
	stdout *os.File
	stream *Stream
	stderr *clip.TailBuffer
	exited chan struct{}

	sending  sync.Mutex // guards the three below
	stdin    io.WriteCloser
	writer   *protocol.Writer
	sequence int64
}

// Start spawns the host and sends it start. Cancelling ctx cancels the Attempt. The caller
// must call [Attempt.Close].
func (h Host) Start(ctx context.Context, start protocol.Start) (*Attempt, error) {
	ctx, stop := context.WithCancel(ctx)
	a := &Attempt{id: start.Spec.AttemptID, stop: stop, stderr: newTail(), exited: make(chan struct{})}
	a.sending.Lock() // no Cancel may overtake the Start
	err := a.spawn(ctx, h)
	if err != nil {
		stop()
		return nil, fmt.Errorf("spawn the host: %w", err)
	}
	a.stream = NewStream(hostOutput{a.stdout, a.exited}, start)
	err = a.writer.Write(start)
	a.sending.Unlock()
	if err != nil {
		a.Close()
		return nil, withLog(fmt.Errorf("send Start: %w", err), a.stderr)
	}
	return a, nil
}

func (a *Attempt) spawn(ctx context.Context, h Host) (err error) {
	if a.cmd, err = h.command(context.WithoutCancel(ctx), a.stderr); err != nil {
		return err
	}
	// Not StdoutPipe: Wait would close it while frames are still unread.
	stdout, hostEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer hostEnd.Close()
	a.cmd.Stdout = hostEnd
	if a.stdin, err = a.cmd.StdinPipe(); err == nil {
		err = a.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return err
	}
	a.stdout, a.writer = stdout, protocol.NewWriter(a.stdin)
	go a.supervise(ctx)
	return nil
}

// supervise reaps the host, and ends it once ctx is done.
func (a *Attempt) supervise(ctx context.Context) {
	defer close(a.exited)
	gone := make(chan struct{})
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		select {
		case <-gone:
		case <-ctx.Done():
			// Armed first, since a host that does not read blocks the Cancel.
			kill := time.AfterFunc(cancelGrace, func() { _ = a.cmd.Process.Kill() })
			defer kill.Stop()
			_, _ = a.Send(protocol.Target{}, "engine", protocol.Action{Kind: protocol.Cancel})
			<-gone
		}
	})
	_ = a.cmd.Wait() // the outcome is in ProcessState
	close(gone)
	cancelling.Wait()
}

// Send sends an operator's action, and returns the sequence that its receipt will name.
func (a *Attempt) Send(target protocol.Target, operator string, action protocol.Action) (int64, error) {
	a.sending.Lock()
	defer a.sending.Unlock()
	err := a.writer.Write(protocol.Inbound{
		AttemptID: a.id, Sequence: a.sequence + 1, SentAt: protocol.Now(),
		Target: target, Operator: operator, Action: action,
	})
	if err != nil {
		return 0, fmt.Errorf("send %s: %w", action.Kind, err)
	}
	a.sequence++
	return a.sequence, nil
}

// Cancel asks the host to end the Attempt, and kills it if it is still there after 2 s.
// It does not wait: Frames goes on to the terminal frame.
func (a *Attempt) Cancel() { a.stop() }

// Frames yields the remaining frames, and ends once the host has exited. An error is the
// last thing yielded, and wraps [ErrBrokenStream]. After a break, ranging again goes on.
func (a *Attempt) Frames() iter.Seq2[protocol.Outbound, error] {
	return func(yield func(protocol.Outbound, error) bool) {
		for {
			frame, err := a.stream.Next()
			if err != nil {
				if err := a.finish(err); err != nil {
					yield(protocol.Outbound{}, withLog(err, a.stderr))
				}
				return
			}
			if protocol.IsTerminal(frame.Payload) {
				a.stdin.Close() // lets a transport such as ssh end
			}
			if !yield(frame, nil) {
				return
			}
		}
	}
}

func (a *Attempt) finish(streamErr error) error {
	a.Close()
	if !errors.Is(streamErr, io.EOF) {
		return fmt.Errorf("%w (%s)", streamErr, a.cmd.ProcessState)
	}
	if _, final := a.stream.last.Payload.(protocol.Final); final && !a.cmd.ProcessState.Success() {
		return fmt.Errorf("%w: %s after Final", ErrBrokenStream, a.cmd.ProcessState)
	}
	return nil
}

// Close cancels the Attempt if it still runs, waits until the host is gone, and drops
// unread frames. It may be called more than once.
func (a *Attempt) Close() {
	a.stop()
	<-a.exited
	a.stdout.Close()
}

// Process is the spawned process, for signals.
func (a *Attempt) Process() *os.Process { return a.cmd.Process }

// ExitCode waits for the host to exit. It is -1 if a signal ended it.
func (a *Attempt) ExitCode() int {
	<-a.exited
	return a.cmd.ProcessState.ExitCode()
}

// Stderr returns the end of the host's log.
func (a *Attempt) Stderr() string { return a.stderr.String() }

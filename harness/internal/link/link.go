// Package link connects an adapter to a long-lived CLI that speaks JSON lines on its standard streams.
//
// An adapter calls [Start], keeps the [Link], and calls [Link.Listen]. One goroutine then reads and
// one writes, so neither side can block the other. [Calls] pairs requests with their answers, and
// [Probe] and [Version] run the short commands of a readiness check.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

// exitWait is how long a CLI may take to exit by itself once one of its pipes is closed.
const exitWait = 400 * time.Millisecond

// ErrClosed is in the chain of the errors of a link that was closed on purpose.
var ErrClosed = errors.New("the session was closed")

// A Link is a running CLI. It is safe for concurrent use.
type Link struct {
	cli        CLI
	process    *proc.Process
	sink       harness.Sink
	outbox     *outbox
	transcript *transcript

	listen  sync.Once
	workers sync.WaitGroup
	closing atomic.Bool
	err     error // set before done is closed
	done    chan struct{}
}

// Start runs cli in req.Dir. Skipped lines are reported to sink. Nothing is read until
// [Link.Listen], or logged until [Link.StartLog], and the link must be closed.
func Start(req harness.Request, sink harness.Sink, cli CLI) (*Link, error) {
	command := cli.command(req)
	command.Stdin = true
	log := &transcript{log: req.Launcher.Stdout}
	if log.log != nil {
		req.Launcher.Stdout = log
	}
	process, err := req.Launcher.Start(command)
	if err != nil {
		return nil, cli.startError(err)
	}
	l := &Link{cli: cli, process: process, sink: sink, outbox: newOutbox(), transcript: log, done: make(chan struct{})}
	l.workers.Go(l.write)
	return l, nil
}

// Listen starts the goroutine that passes each of the CLI's [Messages] to handle, in order. Its bytes
// are valid only during the call. handle may call [Link.Send], but must not wait for an answer or
// call [Link.Close]. Only the first call of Listen counts.
func (l *Link) Listen(handle func(message []byte)) {
	l.listen.Do(func() {
		l.workers.Go(func() {
			spoke := l.read(handle)
			l.awaitExit(context.Background())
			l.err = l.ending(spoke)
			close(l.done)
		})
	})
}

// read reports whether the CLI sent any message.
func (l *Link) read(handle func([]byte)) (spoke bool) {
	for message := range Messages(l.process.Stdout, l.cli.name(), l.sink) {
		spoke = true
		handle(message)
	}
	return spoke
}

// write feeds the CLI until the link is closed, or the CLI is gone or deaf.
func (l *Link) write() {
	err := l.outbox.writeTo(l.process.Stdin, l.process.Done())
	l.process.Stdin.Close()
	if err != nil {
		l.awaitExit(context.Background())
	}
}

// awaitExit lets the CLI exit by itself for a moment, then stops it.
func (l *Link) awaitExit(ctx context.Context) {
	select {
	case <-l.process.Done():
	case <-ctx.Done():
	case <-time.After(exitWait):
	}
	l.process.Stop(ctx)
}

func (l *Link) ending(spoke bool) error {
	exit, stderr := l.process.Exit(), l.process.StderrTail()
	switch {
	case l.closing.Load():
		return harness.Errorf(harness.Crash, "%s: %w", l.cli.name(), ErrClosed)
	case exit.Code == exitNotFound && !spoke:
		return l.cli.brokenError(exit, stderr)
	}
	return harness.Errorf(harness.Crash, "%s ended unexpectedly (%s)", l.cli.name(), describe(exit, stderr))
}

// Send queues v as one line of JSON and never blocks. Lines are written whole and in order, even if
// ctx ends later. If the CLI dies first they are lost, and [Link.Done] tells. Send fails if ctx is
// done, if the link has ended, or if the CLI has left 64 MiB unread.
func (l *Link) Send(ctx context.Context, v any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := l.Err(); err != nil {
		return err
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Errorf("encode a message for %s: %w", l.cli.name(), err)
	}
	if err := l.outbox.put(line.Bytes()); err != nil {
		return harness.Errorf(harness.Crash, "%s: %w", l.cli.name(), err)
	}
	return nil
}

// Done is closed when the CLI's whole tree is gone and its last message has been handled.
func (l *Link) Done() <-chan struct{} { return l.done }

// Err is nil until [Link.Done], and then always an [*harness.Error]: of class Crash, with the exit
// status and the end of standard error or with [ErrClosed]; or of class Binary if the CLI exited
// with status 127 before its first message.
func (l *Link) Err() error {
	select {
	case <-l.done:
		return l.err
	default:
		return nil
	}
}

// StderrTail returns the masked end of the CLI's standard error so far.
func (l *Link) StderrTail() string { return l.process.StderrTail() }

// Close writes what is queued, ends the CLI's input, and after a short wait stops it; by force once
// ctx is done. Messages are handled to the last. It returns when the tree and the link's goroutines
// are gone, and may be called more than once.
func (l *Link) Close(ctx context.Context) {
	l.closing.Store(true)
	l.Listen(func([]byte) {})
	l.outbox.close()
	l.awaitExit(ctx)
	l.workers.Wait()
}

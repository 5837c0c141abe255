package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"example.com/runhost/cmd/internal/awake"
)

// signalError is the cause of a context that a signal ended.
type signalError struct{ syscall.Signal }

func (e signalError) Error() string { return "signal: " + e.String() }

// untilStopped returns a context that ends with a signal, or when stdout loses its reader.
// Its goroutines end with the process.
func untilStopped(stdout *os.File) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // Notify would undo nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	awake.Stay(func() {})
	go func() { cancel(signalError{(<-signals).(syscall.Signal)}) }()
	go func() {
		if awaitHangUp(stdout) {
			cancel(errors.New("standard output was closed"))
		}
	}()
	return ctx, func() { cancel(nil) }
}

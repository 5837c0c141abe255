package main

import (
	"os"
	"os/signal"
	"syscall"

	"example.com/runhost/cmd/internal/awake"
)

// stayAwake refuses Ctrl-Z from now on, and tells the user why.
func (a *app) stayAwake() {
	awake.Stay(func() {
		a.notef("A suspended run could not hold its agent to the budget. Use contractor pause, or Ctrl-C to stop.")
	})
}

// stopSignals returns those that end a command.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

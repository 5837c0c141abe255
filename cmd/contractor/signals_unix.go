//go:build unix

package main

import (
	"os"
	"os/signal"
	"syscall"
)

// stayAwake keeps a supervisor from being killed by a closed pipe, or suspended by Ctrl-Z while
// its agent spends on. It catches the signals, since agents would inherit signal.Ignore.
// Its goroutine ends with the process.
func (a *app) stayAwake() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGPIPE, syscall.SIGTSTP)
	go func() {
		for caught := range signals {
			if caught == syscall.SIGTSTP {
				a.notef("A suspended run could not hold its agent to the budget. Use contractor pause, or Ctrl-C to stop.")
			}
		}
	}()
}

//go:build unix

package awake

import (
	"os"
	"os/signal"
	"syscall"
)

// Stay keeps this process from being killed by a closed pipe, or suspended by Ctrl-Z, and calls
// refused at each attempt to suspend it. It catches the signals, since agents would inherit
// signal.Ignore. Its goroutine ends with the process.
func Stay(refused func()) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	suspensions := make(chan os.Signal, 1)
	signal.Notify(suspensions, syscall.SIGTSTP)
	go func() {
		for range suspensions {
			refused()
		}
	}()
}

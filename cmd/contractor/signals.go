package main

import "example.com/runhost/cmd/internal/awake"

func (a *app) stayAwake() {
	awake.Stay(func() {
		a.notef("A suspended run could not hold its agent to the budget. Use contractor pause, or Ctrl-C to stop.")
	})
}

package pi

import (
	"strings"

	"example.com/runhost/harness"
)

func namesModel(arg string) bool {
	flag, _, _ := strings.Cut(arg, "=")
	return flag == "--model" || flag == "--models" || flag == "--provider"
}

// checkArgs refuses the flags that would undo the command line.
func checkArgs(req harness.Request) error {
	for _, arg := range req.Args {
		var reason string
		switch flag, _, _ := strings.Cut(arg, "="); flag {
		case "--mode", "--print", "-p":
			reason = "the host drives Pi over RPC"
		case "--session", "--session-id", "--session-dir", "--no-session", "--continue", "-c", "--resume", "-r", "--fork":
			reason = "the host keeps the session"
		case "--approve", "-a":
			reason = "it would run the checkout's own extensions"
		case "--tools", "-t":
			if req.Access != harness.Write {
				reason = "it could let the agent write, which was not allowed"
			}
		}
		if reason != "" {
			return harness.Errorf(harness.Agent, "remove %s from Pi's arguments: %s", arg, reason)
		}
	}
	return nil
}

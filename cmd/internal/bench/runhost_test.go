//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/runhost/protocol"
)

const (
	attemptID = "bench"
	agentRow  = "fake"

	deltaMark = `"_tag":"TextDelta"`
	finalMark = `"_tag":"Final"`
)

func hostProgram() string       { return filepath.Join(*binDir, "usine-run-host") }
func contractorProgram() string { return filepath.Join(*binDir, "contractor") }

// executors writes a file that registers the fake agent as id.
func (s *site) executors(path, id string) string {
	return s.WriteFile(path, fmt.Sprintf("- {id: %s, config: {command: %q, protocol: acp}}\n", id, s.agent))
}

// runhost relays each chunk as an event.
func (s *site) runhost(prompt string) *trial {
	return s.attempt(prompt, protocol.Options{Route: []protocol.Candidate{{Agent: agentRow}}, Deltas: true})
}

func (s *site) attempt(task string, options protocol.Options) *trial {
	start := protocol.Start{Spec: protocol.Spec{AttemptID: attemptID, Task: task}, Options: &options}
	return s.host(start, "--executors", s.executors("executors.yml", agentRow))
}

func (s *site) host(start protocol.Start, args ...string) *trial {
	stdin, t := s.spawn(s.command(hostProgram(), args...))
	frames := protocol.NewWriter(stdin)
	must(s.b, frames.Write(start))
	t.textMark, t.lastMark = deltaMark, finalMark
	t.cancel = func() {
		must(s.b, frames.Write(protocol.Inbound{
			AttemptID: attemptID, Sequence: 1, SentAt: protocol.Now(), Operator: "bench",
			Action: protocol.Action{Kind: protocol.Cancel},
		}))
	}
	return t
}

// repository makes the working folder a repository of what is in it, and returns its commit.
func (s *site) repository() string {
	s.git("init", "--quiet")
	s.git("add", "--all")
	s.git("commit", "--quiet", "--allow-empty", "--message", "Start")
	return s.git("rev-parse", "HEAD")
}

func (s *site) git(args ...string) string {
	return strings.TrimSpace(string(s.output(s.command("git", args...))))
}

// contractorRun returns the command for a run of the fake agent, which prints its state.
func (s *site) contractorRun(task string, cycles int) *exec.Cmd {
	rows, err := filepath.Rel(s.Home, filepath.Join(s.work, ".contractor", "executors.yml"))
	must(s.b, err)
	s.executors(rows, agentRow)
	return s.command(contractorProgram(), "run", task, "--json", "--agent", agentRow, "--write",
		"--budget", "10000", "--max-iterations", strconv.Itoa(cycles))
}

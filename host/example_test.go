//go:build unix

package host_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/host"
	"example.com/runhost/protocol"
)

// The built-in registry has Codex, Claude Code, Cursor and Pi. This adds a shell command to it, which needs no login.
func ExampleRun() {
	registry := builtin.Registry(builtin.Row{ID: "greeter", Agent: builtin.Shell("echo Hello.", "")})
	if err := runAttempt(registry, "greeter", "Say hello."); err != nil {
		log.Fatal(err)
	}
	// Output: Hello.
}

func ExampleRun_ownHarness() {
	if err := runAttempt(harness.Registry{"shouter": shouter{}}, "shouter", "Say hello."); err != nil {
		log.Fatal(err)
	}
	// Output: SAY HELLO.
}

// runAttempt gives an agent a task in a new repository, and prints its answer.
func runAttempt(registry harness.Registry, agent, task string) error {
	checkout, err := os.MkdirTemp("", "example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(checkout)
	env := []string{"PATH=" + os.Getenv("PATH")} // a real agent also needs HOME, for its login
	git := exec.Command("git", "init", "--quiet", checkout)
	git.Env = env
	if err := git.Run(); err != nil {
		return err
	}

	// To act while the agent works, use pipes in place of these buffers.
	var in, out bytes.Buffer
	err = protocol.NewWriter(&in).Write(protocol.Start{
		Spec:    protocol.Spec{AttemptID: "example/1", Task: task},
		Options: &protocol.Options{Route: []protocol.Candidate{{Agent: agent}}},
	})
	if err != nil {
		return err
	}
	cfg := host.Config{Dir: checkout, Env: env, Registry: registry, ContinueOnEOF: true}
	if err := host.Run(context.Background(), cfg, &in, &out); err != nil {
		return err
	}
	for line := range bytes.Lines(out.Bytes()) {
		frame, err := protocol.ParseOutbound(line)
		if err != nil {
			return err
		}
		switch payload := frame.Payload.(type) {
		case protocol.Final:
			fmt.Println(payload.Result.Message)
		case protocol.Failed:
			fmt.Println("failed:", payload.Failure)
		}
	}
	return nil
}

// A shouter is the least that an agent can be. It answers with its task, in capitals.
type shouter struct{}

// Describe is optional. Without it the agent counts as billed, and is not trusted to stay read-only.
func (shouter) Describe(protocol.Candidate) harness.Description {
	return harness.Description{Payment: harness.ByPlan, HoldsReadOnly: true}
}

func (shouter) Check(context.Context, harness.Request) (harness.Readiness, error) {
	return harness.Readiness{}, nil
}

func (shouter) Open(_ context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	sink.Identify(harness.Identity{Model: "capitals"})
	return shouterSession{req.Task, sink}, nil
}

type shouterSession struct {
	task string
	sink harness.Sink
}

func (s shouterSession) Turn(context.Context, string) (harness.Outcome, error) {
	s.sink.Working()
	return harness.Outcome{Answer: strings.ToUpper(s.task)}, nil
}

func (shouterSession) Steer(context.Context, string) error { return harness.ErrNotDelivered }
func (shouterSession) Pause(context.Context) error         { return nil }
func (shouterSession) Close(context.Context) error         { return nil }

package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

func ExampleHost_Start() {
	if err := orchestrate(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: Completed: Correct the rounding.
}

func orchestrate(ctx context.Context) error {
	checkout, err := os.MkdirTemp("", "example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(checkout)
	if err := exec.Command("git", "init", "--quiet", checkout).Run(); err != nil {
		return err
	}

	// client.Find gives the path of an installed host. With --stub, no real agent runs.
	host := client.Host{Argv: []string{"go", "run", "example.com/runhost/cmd/usine-run-host", "--stub", "--cwd", checkout}}
	attempt, err := host.Start(ctx, protocol.Start{
		Spec:    protocol.Spec{AttemptID: "example/1", Task: "Correct the rounding."},
		Options: &protocol.Options{Route: []protocol.Candidate{{Agent: "codex"}}},
	})
	if err != nil {
		return err
	}
	defer attempt.Close()
	for frame, err := range attempt.Frames() {
		if err != nil {
			return err
		}
		if final, ok := frame.Payload.(protocol.Final); ok {
			fmt.Println(final.Result.Message)
		}
	}
	return nil
}

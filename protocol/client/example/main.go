// Command example is a small orchestrator. It runs one Attempt of the host's stub agent in a
// temporary repository, steers it, and prints the frames.
//
// Its arguments are the command that starts the host. With none, it looks for an installed
// usine-run-host. From the root of this module:
//
//	go run ./protocol/client/example go run ./cmd/usine-run-host
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := orchestrate(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func orchestrate(ctx context.Context, hostCommand []string, out io.Writer) error {
	if len(hostCommand) == 0 {
		path, err := client.Find()
		if err != nil {
			return err
		}
		hostCommand = []string{path}
	}
	checkout, err := os.MkdirTemp("", "runhost-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(checkout)
	base, err := firstCommit(ctx, checkout)
	if err != nil {
		return err
	}

	host := client.Host{Argv: append(hostCommand, "--cwd", checkout, "--stub-delay-ms", "300")}
	attempt, err := host.Start(ctx, protocol.Start{Spec: protocol.Spec{
		AttemptID: "example/1", Repository: "example/tides", Revision: "main", BaseCommit: base,
		Task: "Correct the rounding.", MaxChildren: 1, ParentEffort: protocol.EffortMedium,
		Agent: &protocol.Agent{
			Name: "fixer", Persona: "You make small, tested changes.",
			Brain: protocol.Brain{Harness: "claude", Model: "sonnet", Effort: protocol.EffortHigh},
		},
	}})
	if err != nil {
		return err
	}
	defer attempt.Close()
	if _, err := attempt.Send(protocol.Target{}, "example", protocol.Action{Kind: protocol.Steer, Message: "Add a test."}); err != nil {
		return err
	}

	printer := protocol.NewWriter(out)
	for frame, err := range attempt.Frames() {
		if err == nil {
			err = printer.Write(frame)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstCommit makes dir a repository. Its HEAD is detached, as in an orchestrator's worktree,
// so the host has no reason to ask GitHub for pull requests.
func firstCommit(ctx context.Context, dir string) (sha string, err error) {
	for _, args := range []string{
		"init --quiet",
		"-c user.name=example -c user.email=example@example.com -c commit.gpgSign=false commit --quiet --no-verify --allow-empty --message=Start",
		"checkout --quiet --detach",
		"rev-parse HEAD",
	} {
		git := exec.CommandContext(ctx, "git", strings.Fields(args)...)
		git.Dir, git.Stderr = dir, os.Stderr
		output, err := git.Output()
		if err != nil {
			return "", fmt.Errorf("git %s: %w", args, err)
		}
		sha = strings.TrimSpace(string(output))
	}
	return sha, nil
}

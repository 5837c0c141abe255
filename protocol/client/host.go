// Package client is the orchestrator's side of the protocol: it spawns a host, sends it a
// Start and operator actions, and yields its frames while it checks the stream's rules.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

const (
	executable = "usine-run-host"

	// A host exits within 1.5 s of Cancel. It is killed after this long.
	cancelGrace = 2 * time.Second
	// A host gives up on a preflight check after 60 s.
	probeTimeout = 75 * time.Second
)

// Find returns the absolute path of usine-run-host: the one beside the running program,
// or else the one on PATH.
func Find() (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), executable)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(executable)
	if err != nil {
		return "", fmt.Errorf("%w; install it with `go install ./cmd/%s`", err, executable)
	}
	return filepath.Abs(path)
}

// Host says how to spawn a host.
type Host struct {
	// Argv is any command that ends up running the host with its stdio, such as
	// {"ssh", "worker", "usine-run-host", "--cwd", "/srv/checkout"}.
	Argv []string
	// Quote, if set, quotes each argument that this package adds to Argv. Set it when a
	// remote shell reads the command, as with ssh.
	Quote func(string) string

	Dir string   // the checkout; empty is the current directory
	Env []string // nil inherits this process's environment
}

func (h Host) command(ctx context.Context, stderr io.Writer, args ...string) (*exec.Cmd, error) {
	if len(h.Argv) == 0 {
		return nil, errors.New("Host.Argv is empty; Find gives the host's path")
	}
	argv := slices.Clone(h.Argv)
	for _, arg := range args {
		if h.Quote != nil {
			arg = h.Quote(arg)
		}
		argv = append(argv, arg)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = h.Dir, h.Env, stderr, cancelGrace
	return cmd, nil
}

// CheckVersion fails unless the host speaks this package's protocol version.
func (h Host) CheckVersion(ctx context.Context) error {
	output, err := h.probe(ctx, "--protocol-version")
	if err != nil {
		return err
	}
	if version, err := strconv.Atoi(string(output)); err != nil || version != protocol.Version {
		return fmt.Errorf("the host does not speak protocol version %d; install a matching one", protocol.Version)
	}
	return nil
}

// Preflight asks whether the worker can run a brain. A gap is an answer; an error means
// that the check did not finish, and may be retried.
func (h Host) Preflight(ctx context.Context, brain protocol.Brain) (protocol.Readiness, error) {
	return h.preflight(ctx, brain.Harness, brain)
}

// PreflightCandidate is [Host.Preflight] for a candidate of a route.
func (h Host) PreflightCandidate(ctx context.Context, candidate protocol.Candidate) (protocol.Readiness, error) {
	return h.preflight(ctx, candidate.Agent, candidate)
}

func (h Host) preflight(ctx context.Context, harness string, subject any) (protocol.Readiness, error) {
	argument, err := json.Marshal(subject)
	if err != nil {
		return protocol.Readiness{}, err
	}
	output, err := h.probe(ctx, "--preflight", string(argument))
	if err != nil {
		return protocol.Readiness{}, err
	}
	var answer protocol.Readiness
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&answer) != nil || answer.Harness != harness ||
		answer.Kind != protocol.HarnessReady && answer.Kind != protocol.HarnessUnavailable {
		return protocol.Readiness{}, fmt.Errorf("the host's answer to --preflight is not a readiness report for %s", harness)
	}
	return answer, nil
}

func (h Host) probe(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	stdout, stderr := newTail(), newTail()
	cmd, err := h.command(ctx, stderr, args...)
	if err != nil {
		return nil, err
	}
	cmd.Stdout = stdout
	if err := cmd.Run(); err != nil {
		return nil, withLog(fmt.Errorf("run the host with %s: %w", args[0], errors.Join(ctx.Err(), err)), stderr)
	}
	return []byte(stdout.String()), nil
}

func newTail() *clip.TailBuffer { return &clip.TailBuffer{Limit: 16 << 10} }

// withLog adds the host's last words to err.
func withLog(err error, stderr *clip.TailBuffer) error {
	if text := stderr.String(); text != "" {
		return fmt.Errorf("%w; the host's stderr ends:\n%s", err, text)
	}
	return err
}

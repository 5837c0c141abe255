//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

// The test binary is the host, so that the race detector watches it too.
func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{
		"usine-run-host":    func() int { return run(os.Args[1:]) },
		"unprivileged-host": runUnprivileged,
		"noisy-host": func() int {
			stdout, _ := reserveStdout()
			fmt.Println("a library's print")
			fmt.Fprintln(stdout, "a frame")
			return 0
		},
	})
	os.Exit(m.Run())
}

// unprivileged is the id of a user and a group that own nothing.
const unprivileged = 54321

// runUnprivileged gives up root, and becomes the host. The test binary's own path may be closed to that user.
func runUnprivileged() int {
	err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(unprivileged), syscall.Setuid(unprivileged))
	if err == nil {
		err = syscall.Exec("/proc/self/exe", append([]string{"usine-run-host"}, os.Args[1:]...), os.Environ())
	}
	fmt.Fprintln(os.Stderr, err)
	return 1
}

// A worker is a machine with the host on it and a checkout.
type worker struct {
	*harnesstest.Machine
	t        testing.TB
	host     string
	checkout string
}

func newWorker(t *testing.T) *worker {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	m.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	return &worker{Machine: m, t: t, host: m.Fake("usine-run-host"), checkout: m.Worktree()}
}

func (w *worker) git(args string) string { return w.Sh(w.checkout, "git "+args) }

func (w *worker) client(flags ...string) client.Host {
	return client.Host{Argv: append([]string{w.host}, flags...), Dir: w.checkout, Env: w.Env()}
}

// run runs the host to its end.
func (w *worker) run(stdin string, args ...string) (stdout, stderr string, status int) {
	var out, log bytes.Buffer
	cmd := exec.CommandContext(harnesstest.Context(w.t), w.host, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = w.checkout, w.Env(), strings.NewReader(stdin), &out, &log
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return out.String(), log.String(), cmd.ProcessState.ExitCode()
}

func (w *worker) plainStart(child protocol.Brain) protocol.Start {
	return protocol.Start{Spec: protocol.Spec{
		AttemptID: "a", Repository: "harbour/tides", Revision: "main", BaseCommit: w.git("rev-parse HEAD"),
		Payload: json.RawMessage(`{"number":12}`), Task: "Fix the rounding.",
		Agent:       &protocol.Agent{Name: "fixer", Persona: "You make small changes.", Brain: child},
		ParentModel: new(harnesstest.PiModel), MaxChildren: 2, ParentEffort: protocol.EffortLow,
	}}
}

var piBrain = protocol.Brain{Harness: "pi", Model: harnesstest.PiModel, Effort: protocol.EffortLow}

func extendedStart(budget *protocol.Budget, agents ...string) protocol.Start {
	options := &protocol.Options{Write: true, Budget: budget}
	for _, agent := range agents {
		options.Route = append(options.Route, protocol.Candidate{Agent: agent})
	}
	return protocol.Start{Spec: protocol.Spec{AttemptID: "a", Task: "Fix the rounding."}, Options: options}
}

// script returns the flags that make a shell script the agent "script".
func (w *worker) script(body string) []string {
	row, _ := json.Marshal([]any{map[string]any{"id": "script", "config": map[string]any{"command": "sh", "args": []string{"-c", body}}}})
	return []string{"--executors", w.WriteFile("executors.yml", string(row))}
}

// A runningHost is a host and the frames that were read from it. The client checks
// each against the strict schema and the rules of the stream.
type runningHost struct {
	*client.Attempt
	w      *worker
	frames []protocol.Payload
}

func (w *worker) start(start protocol.Start, flags ...string) *runningHost {
	w.t.Helper()
	running, err := w.client(flags...).Start(harnesstest.Context(w.t), start)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(running.Close)
	return &runningHost{Attempt: running, w: w}
}

// until reads up to the next payload or event of type T, and returns it.
func until[T any](a *runningHost) (found T) {
	a.w.t.Helper()
	for frame, err := range a.Frames() {
		if err != nil {
			a.w.t.Fatal(err)
		}
		a.frames = append(a.frames, frame.Payload)
		if found, ok := unwrap(frame.Payload).(T); ok {
			return found
		}
	}
	a.w.t.Fatalf("no %T came; the last frame is %+v, and stderr has:\n%s", found, a.frames[len(a.frames)-1], a.Stderr())
	return found
}

// end reads up to a terminal frame of type T, by which no process may be left, and then to the host's exit.
func end[T protocol.Payload](a *runningHost, status int) T {
	a.w.t.Helper()
	terminal := until[T](a)
	for _, survivor := range a.w.Survivors() {
		if !strings.Contains(survivor, fmt.Sprint(a.Process().Pid)) {
			a.w.t.Errorf("alive at the terminal frame: %s", survivor)
		}
	}
	for _, err := range a.Frames() {
		a.w.t.Error(err)
	}
	if got := a.ExitCode(); got != status {
		a.w.t.Errorf("exit status %d, want %d; stderr:\n%s", got, status, a.Stderr())
	}
	return terminal
}

func unwrap(payload protocol.Payload) any {
	if wrapped, ok := payload.(protocol.SessionEvent); ok {
		return wrapped.Event
	}
	return payload
}

func all[T any](a *runningHost) (found []T) {
	for _, payload := range a.frames {
		if item, ok := unwrap(payload).(T); ok {
			found = append(found, item)
		}
	}
	return found
}

// act sends an action to a child, or with "" to the parent, and waits until it is applied.
func (a *runningHost) act(child string, kind protocol.ActionKind, message string) protocol.InterventionApplied {
	a.w.t.Helper()
	a.send(child, kind, message)
	return until[protocol.InterventionApplied](a)
}

func (a *runningHost) send(child string, kind protocol.ActionKind, message string) {
	a.w.t.Helper()
	if _, err := a.Send(protocol.Target{Child: child}, "on-call", protocol.Action{Kind: kind, Message: message}); err != nil {
		a.w.t.Fatal(err)
	}
}

func wantEqual(t testing.TB, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

package host_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/host"
	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

// A rig runs a host on a fake clock, against puppets that the test moves. Each of its steps
// returns once the host has nothing left to do. Every frame is checked against the schema
// and the rules of the stream, and the bubble fails a test that leaves a goroutine behind.
type rig struct {
	t       *testing.T
	machine *harnesstest.Machine
	cfg     host.Config
	start   protocol.Start
	agents  map[string]*troupe
	mu      sync.Mutex // held by the host's goroutines when they change what the test reads
	puppets []*puppet  // in the order of their launch
	log     bytes.Buffer

	in       *io.PipeWriter
	stop     context.CancelCauseFunc
	sequence int64
	reading  chan struct{} // the reader starts once it is closed
	cutShort bool          // the stream is expected to lack its end
	frames   []protocol.Payload
	seen     int
	ended    chan struct{}
	err      error // what Run returned
}

func inRig(t *testing.T, test func(*rig)) {
	t.Helper()
	t.Parallel()
	machine := harnesstest.NewMachine(t)
	dir := machine.Repo()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, machine: machine, agents: map[string]*troupe{}, reading: make(chan struct{})}
		close(r.reading)
		r.cfg = host.Config{Dir: dir, Env: machine.Env(), Registry: harness.Registry{}, Log: &r.log}
		for _, name := range []string{"pi", "claude", "codex"} {
			r.agents[name] = &troupe{rig: r, name: name, billed: name == "pi"}
			r.cfg.Registry[name] = r.agents[name]
		}
		r.start.Spec = protocol.Spec{
			AttemptID: "a", Repository: "o/r", Revision: "main", BaseCommit: machine.Sh(dir, "git rev-parse HEAD"),
			Payload: json.RawMessage(`{"number":12}`), Task: "Fix the rounding.", MaxChildren: 3, ParentEffort: protocol.EffortMedium,
			Agent: &protocol.Agent{
				Name: "fixer", Persona: "You make small changes.",
				Brain: protocol.Brain{Harness: "claude", Model: "sonnet", Effort: protocol.EffortHigh},
			},
		}
		test(r)
	})
}

// launch starts the Attempt and returns the first agent that it launched, if any.
func (r *rig) launch() *puppet {
	in, toHost := io.Pipe()
	fromHost, out := io.Pipe()
	ctx, stop := context.WithCancelCause(context.Background())
	r.in, r.stop, r.ended = toHost, stop, make(chan struct{})
	r.sequence, r.frames, r.seen = 0, nil, 0
	read := make(chan struct{})
	go func() {
		defer close(read)
		<-r.reading
		for stream := client.NewStream(fromHost, r.start); ; {
			frame, err := stream.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) && !r.cutShort {
					r.t.Error(err)
				}
				fromHost.Close()
				return
			}
			r.mu.Lock()
			r.frames = append(r.frames, frame.Payload)
			r.mu.Unlock()
		}
	}()
	ended, first := r.ended, len(r.puppets)
	go func() {
		defer close(ended)
		r.err = host.Run(ctx, r.cfg, in, out)
		in.Close()
		out.Close()
	}()
	r.t.Cleanup(func() {
		stop(context.Canceled)
		<-ended
		<-read
	})
	r.write(r.start)
	if len(r.puppets) == first {
		return nil
	}
	return r.puppets[first]
}

func (r *rig) write(frame protocol.Frame) {
	_ = protocol.NewWriter(r.in).Write(frame) // the host may have ended
	synctest.Wait()
}

func (r *rig) envelope(child string, kind protocol.ActionKind, message string) protocol.Inbound {
	r.sequence++
	return protocol.Inbound{
		AttemptID: r.start.Spec.AttemptID, Sequence: r.sequence, Operator: "on-call",
		Target: protocol.Target{Child: child}, Action: protocol.Action{Kind: kind, Message: message},
	}
}

// send acts on child number n, or with 0 on the parent.
func (r *rig) send(n int, kind protocol.ActionKind, message ...string) {
	var child string
	if n > 0 {
		child = fmt.Sprint("parent:a:child:", n)
	}
	r.write(r.envelope(child, kind, strings.Join(message, "")))
}

// pass lets time pass.
func (r *rig) pass(d time.Duration) {
	r.mu.Lock() // orders the test's earlier reads before what timers set off
	elapsed := time.After(d)
	r.mu.Unlock()
	<-elapsed
	synctest.Wait()
}

// finish lets time pass until the host has returned, and gives its terminal payload.
func (r *rig) finish() protocol.Payload {
	r.t.Helper()
	r.pass(0)
	<-r.ended
	synctest.Wait()
	for _, p := range r.puppets {
		if !p.closed {
			r.t.Errorf("a session of %s was never closed", p.troupe.name)
		}
	}
	if len(r.frames) == 0 {
		r.t.Fatalf("no frames; Run returned %v", r.err)
	}
	return r.frames[len(r.frames)-1]
}

// want compares the frames since the last call with their outlines.
func (r *rig) want(outlines ...string) {
	r.t.Helper()
	r.wantEqual("frames", r.outlines(), outlines)
}

// outlines takes the frames since the last call.
func (r *rig) outlines() (outlines []string) {
	for _, payload := range r.frames[r.seen:] {
		outlines = append(outlines, outline(payload))
	}
	r.skipFrames()
	return outlines
}

func (r *rig) skipFrames() { r.seen = len(r.frames) }

func outline(payload protocol.Payload) string {
	switch p := payload.(type) {
	case protocol.Started:
		return "Started " + p.ParentModel
	case protocol.SessionEvent:
		text := protocol.Tag(p.Event)
		if output, ok := p.Event.(protocol.TextOutput); ok {
			text = "says " + output.Text
		}
		if p.Session == nil {
			return text
		}
		return strings.TrimPrefix(p.Session.ID, "parent:a:") + " " + text
	case protocol.InterventionApplied:
		return strings.TrimSpace(fmt.Sprintf("applied %d held=%t paused=%t %s", p.InputSequence, p.State.Held, p.State.Paused, p.Delivery))
	case protocol.InterventionRejected:
		return fmt.Sprint("rejected ", p.InputSequence)
	case protocol.Final:
		return "Final " + p.Result.Message
	case protocol.Failed:
		return protocol.Tag(p.Failure) + " " + p.Failure.String()
	default:
		return protocol.Tag(payload)
	}
}

// eventsOf returns all events of one type so far.
func eventsOf[E protocol.Event](r *rig) (events []E) {
	for _, payload := range r.frames {
		if wrapped, ok := payload.(protocol.SessionEvent); ok {
			if event, ok := wrapped.Event.(E); ok {
				events = append(events, event)
			}
		}
	}
	return events
}

func (r *rig) wantEqual(what string, got, want any) {
	r.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// wantInOrder checks that text holds the parts, one after another.
func (r *rig) wantInOrder(text string, parts ...string) {
	r.t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.t.Errorf("%q is missing, or out of order, in:\n%s", part, text)
			return
		}
	}
}

func (r *rig) wantNone(text string, parts ...string) {
	r.t.Helper()
	if i := slices.IndexFunc(parts, func(part string) bool { return strings.Contains(text, part) }); i >= 0 {
		r.t.Errorf("%q should not be in:\n%s", parts[i], text)
	}
}

package host_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// dice is a seeded source that any goroutine may roll.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(sides)
}

// dawdle lets a few milliseconds pass.
func (d *dice) dawdle() { time.Sleep(time.Duration(d.roll(20)) * time.Millisecond) }

// mishap fails one time in five, in a way that a route recovers from.
func (d *dice) mishap() error {
	if classes := []harness.Class{harness.Crash, harness.Agent, harness.Server, harness.Limit}; d.roll(5) == 0 {
		return harness.Errorf(classes[d.roll(len(classes))], "mishap")
	}
	return nil
}

// play is a turn that may spend, delegate, abandon its call, pause and fail.
func (d *dice) play(ctx context.Context, p *puppet) (harness.Outcome, error) {
	d.dawdle()
	if d.roll(4) > 0 {
		p.sink.Usage(harness.Usage{Cost: protocol.Money(1+d.roll(9)) * protocol.Cent})
	}
	if len(p.req.Tools) > 0 && d.roll(2) == 0 {
		p.sink.Event(protocol.ToolStarted{Tool: "subagent"})
		call, abandon := context.WithTimeout(ctx, time.Duration(d.roll(40))*time.Millisecond)
		defer abandon()
		p.req.Tools[0].Call(call, []byte(`{"task":"t"}`))
	}
	if ctx.Err() != nil {
		return harness.Outcome{}, ctx.Err()
	}
	return harness.Outcome{Answer: "ok", Paused: d.roll(8) == 0}, d.mishap()
}

func TestWhateverAgentsAndOperatorDoARunEndsWithItsReceiptsAndItsLedgerWhole(t *testing.T) {
	kinds := []protocol.ActionKind{protocol.Steer, protocol.OperatorMessage, protocol.Interrupt, protocol.Release, protocol.Continue}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inRig(t, func(r *rig) {
				d := &dice{random: rand.New(rand.NewPCG(seed, 0))}
				r.extend(protocol.Options{Budget: cents(80), WaitForReset: protocol.MillisOf(time.Hour)}, "codex", "pi")
				r.start.Spec.MaxChildren = 100
				for _, agent := range r.agents {
					agent.play = d.play
					agent.open = func(context.Context, harness.Request) error { d.dawdle(); return d.mishap() }
					agent.steer = func(context.Context) error { d.dawdle(); return []error{nil, harness.ErrNotDelivered}[d.roll(2)] }
				}
				r.launch()
				var sent []int64
				for ; r.sequence < 40 && !r.hasEnded(); r.pass(time.Duration(d.roll(15)) * time.Millisecond) {
					kind, message := kinds[d.roll(len(kinds))], ""
					if kind == protocol.Steer || kind == protocol.OperatorMessage {
						message = "guidance"
					}
					r.send(d.roll(2)*d.roll(4), kind, message)
					sent = append(sent, r.sequence)
				}
				if seed%2 == 0 {
					r.send(0, protocol.Cancel)
				}
				// Whoever is paused or held must be let go.
				for ; !r.hasEnded(); r.pass(time.Minute) {
					for n := range 4 {
						r.send(n, protocol.Continue)
						r.send(n, protocol.Release)
					}
				}
				r.wantEqual("receipts", receiptsOf(r)[:len(sent)], sent)
				r.wantSummary()
			})
		})
	}
}

func (r *rig) hasEnded() bool {
	select {
	case <-r.ended:
		return true
	default:
		return false
	}
}

package host_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// receiptsOf returns the input sequences that were answered, in order.
func receiptsOf(r *rig) (sequences []int64) {
	for _, payload := range r.frames {
		switch p := payload.(type) {
		case protocol.InterventionApplied:
			sequences = append(sequences, p.InputSequence)
		case protocol.InterventionRejected:
			sequences = append(sequences, p.InputSequence)
		}
	}
	return sequences
}

func TestActionsReachOnlyTheirTarget(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		child := parent.delegate("work").child
		r.skipFrames()
		r.send(0, protocol.Steer, "to the parent")
		r.send(0, protocol.OperatorMessage, "also the parent")
		r.send(1, protocol.Steer, "to the child")
		r.send(1, protocol.Interrupt)
		r.send(1, protocol.Release)
		r.want("applied 1 held=false paused=false", "parent:a SessionResumed", "applied 2 held=false paused=false", "parent:a SessionResumed",
			"applied 3 held=false paused=false", "child:1 SessionResumed", "applied 4 held=false paused=true", "applied 5 held=false paused=true")
		r.wantEqual("delivered", []any{parent.steered, parent.pauses, child.steered, child.pauses},
			[]any{[]string{"to the parent", "also the parent"}, 0, []string{"to the child"}, 1})
	})
}

func TestRejectedActionsChangeNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		parent.delegate("work").child.answer("done")
		r.skipFrames()
		r.send(7, protocol.Steer, "unknown child")
		r.send(1, protocol.Steer, "returned child")
		r.write(r.envelope("parent:a", protocol.Steer, "the parent as a child"))
		r.send(0, protocol.Release)
		r.agents["pi"].steer = func(context.Context) error { return errors.New("no") }
		r.send(0, protocol.Interrupt)
		parent.answer("Done.")
		r.finish()
		r.want("rejected 1", "rejected 2", "rejected 3", "rejected 4", "rejected 5", "parent:a SessionFinished", "Final Done.")
	})
}

func TestActionsWaitForTheLaunch(t *testing.T) {
	inRig(t, func(r *rig) {
		r.agents["pi"].open = func(context.Context, harness.Request) error { time.Sleep(time.Second); return nil }
		r.launch()
		r.send(0, protocol.Steer, "early")
		r.want()
		r.pass(time.Second)
		r.want("Started chosen/model", "parent:a SessionStarted", "applied 1 held=false paused=false", "parent:a SessionResumed")
		r.wantEqual("delivered", r.puppets[0].steered, []string{"early"})
	})
}

func TestAHeldChildIdlesAndReturnsItsLatestAnswerOnRelease(t *testing.T) {
	inRig(t, func(r *rig) {
		call := r.launch().delegate("work")
		r.skipFrames()
		r.send(1, protocol.OperatorMessage, "show me")
		call.child.answer(protocol.BlockerMarker + " not yet")
		r.want("applied 1 held=true paused=false", "child:1 SessionResumed", "child:1 SessionIdle")
		r.send(1, protocol.Steer, "try again")
		r.wantEqual("second prompt", call.child.lastPrompt(), "try again")
		call.child.answer("second answer")
		r.want("applied 2 held=true paused=false", "child:1 SessionResumed", "child:1 SessionIdle")
		r.wantEqual("returned early", call.returned, false)
		r.send(1, protocol.Release)
		r.want("applied 3 held=false paused=false", "child:1 SessionFinished")
		r.wantEqual("report", call.result.Text, "second answer")
		r.puppets[0].answer("Done.")
		r.wantEqual("ending", outline(r.finish()), "Final Done.")
	})
}

func TestHoldsAndPausesAreIndependent(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		first, second := parent.delegate("one"), parent.delegate("two")
		r.send(0, protocol.Interrupt)
		r.send(1, protocol.OperatorMessage, "wait")
		r.send(2, protocol.OperatorMessage, "wait")
		first.child.answer("1")
		second.child.answer("2")
		r.send(2, protocol.Release)
		r.wantEqual("returned", []bool{first.returned, second.returned}, []bool{false, true})

		r.send(1, protocol.Interrupt)
		r.send(1, protocol.Release)
		r.wantEqual("Release unpaused", first.returned, false)
		r.send(1, protocol.Steer, "go on")
		first.child.answer("1 again")
		r.wantEqual("report", first.result.Text, "1 again")

		r.skipFrames()
		parent.answer("withheld")
		r.want("parent:a SessionIdle")
		r.send(0, protocol.Steer, "finish")
		parent.answer("Done.")
		r.finish()
		r.want("applied 8 held=false paused=false", "parent:a SessionResumed", "parent:a SessionFinished", "Final Done.")
	})
}

func TestGuidanceThatRacesTheEndOfATurnArrivesExactlyOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		r.send(0, protocol.Steer, "accepted but unread")
		turnOver := make(chan struct{})
		r.agents["pi"].steer = func(context.Context) error { <-turnOver; return nil }
		r.send(0, protocol.Steer, "too late")
		parent.end(harness.Outcome{Answer: "first", Undelivered: parent.steered}, nil)
		close(turnOver)
		synctest.Wait()
		r.wantEqual("later prompts", parent.prompts[1:], []string{"accepted but unread\n\ntoo late"})
		parent.answer("second")
		r.wantEqual("ending", outline(r.finish()), "Final second")
		r.wantEqual("receipts", receiptsOf(r), []int64{1, 2})
	})
}

func TestAStormOfActionsGetsOneReceiptEachAndNoGuidanceIsLost(t *testing.T) {
	const children, actions = 5, 200
	kinds := []protocol.ActionKind{protocol.Steer, protocol.OperatorMessage, protocol.Interrupt, protocol.Release}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inRig(t, func(r *rig) {
				random := rand.New(rand.NewPCG(seed, 0))
				r.start.Spec.MaxChildren = children
				r.agents["claude"].play = func(_ context.Context, p *puppet) (harness.Outcome, error) {
					time.Sleep(time.Duration(20+len(p.prompts)%7) * time.Millisecond)
					return harness.Outcome{Answer: "ok", Paused: len(p.prompts)%5 == 0}, nil
				}
				r.agents["claude"].steer = func(context.Context) error { time.Sleep(time.Millisecond); return nil }
				r.agents["pi"].play = func(ctx context.Context, p *puppet) (harness.Outcome, error) {
					var calls sync.WaitGroup
					for i := 0; i < children && len(p.prompts) == 1; i++ {
						calls.Go(func() { p.req.Tools[0].Call(ctx, []byte(`{"task":"t"}`)) })
					}
					calls.Wait()
					time.Sleep(time.Minute)
					return harness.Outcome{Answer: "Done."}, nil
				}
				r.launch()
				for i := range actions {
					kind, message := kinds[random.IntN(len(kinds))], ""
					if kind == protocol.Steer || kind == protocol.OperatorMessage {
						message = fmt.Sprintf("<%d>", i)
					}
					r.send(random.IntN(children+2), kind, message)
					time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
				}
				for n := range children + 1 {
					r.send(n, protocol.Steer, fmt.Sprintf("<last %d>", n))
					r.send(n, protocol.Release)
				}
				r.wantEqual("ending", outline(r.finish()), "Final Done.")

				receipts := receiptsOf(r)
				r.wantEqual("receipts", []any{len(slices.Compact(receipts)), len(receipts), slices.IsSorted(receipts)},
					[]any{int(r.sequence), int(r.sequence), true})
				var heard strings.Builder
				for _, p := range r.puppets {
					fmt.Fprint(&heard, p.prompts, p.steered)
				}
				for _, payload := range r.frames {
					if applied, ok := payload.(protocol.InterventionApplied); ok && applied.Intervention.Action.Message != "" {
						message := applied.Intervention.Action.Message
						r.wantEqual("deliveries of "+message, strings.Count(heard.String(), message), 1)
					}
				}
			})
		})
	}
}

// Some agents learn their session's id only in that turn, and a resume needs it from SessionStarted.
func TestAPauseAnnouncesNoSessionBeforeItsFirstTurn(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{}, "codex")
		r.agents["codex"].open = func(context.Context, harness.Request) error { time.Sleep(time.Second); return nil }
		r.launch()
		r.send(0, protocol.Interrupt)
		r.pass(time.Second)
		r.wantEqual("sessions announced", len(eventsOf[protocol.SessionStarted](r)), 0)
		r.skipFrames()
		r.send(0, protocol.Continue)
		r.want("applied 2 held=false paused=false", "CycleStarted", "parent:a SessionStarted")
	})
}

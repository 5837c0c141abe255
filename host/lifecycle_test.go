package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/host"
	"example.com/runhost/protocol"
)

func TestAPlainAttemptRelaysEventsInOrderAndHarvestsCommits(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		parent.sink.Usage(harness.Usage{Tokens: protocol.Tokens{Input: 5, CacheRead: 2}})
		parent.sink.Usage(harness.Usage{Tokens: protocol.Tokens{Output: 3}})
		parent.sink.Event(protocol.TextDelta{Text: "Do"})
		parent.sink.Event(protocol.TextOutput{})
		parent.sink.Notice("odd")
		parent.emit(protocol.TextOutput{Text: "Done."})
		r.machine.Sh(r.cfg.Dir, `git commit -q --allow-empty -m 'Café: "one"' -m body && git commit -q --allow-empty --allow-empty-message -m ''`)
		parent.answer(" Done.\n")

		final := r.finish().(protocol.Final)
		r.want("Started chosen/model", "parent:a SessionStarted", "parent:a SessionTokensUpdated", "parent:a SessionTokensUpdated",
			"parent:a says Done.", "parent:a SessionFinished", "Final Done.")
		r.wantEqual("facts", final.Result.Facts, protocol.Facts{
			protocol.Commit{SHA: r.machine.Sh(r.cfg.Dir, "git rev-parse HEAD~"), Summary: `Café: "one"`},
			protocol.Commit{SHA: r.machine.Sh(r.cfg.Dir, "git rev-parse HEAD"), Summary: "(no subject)"},
		})
		r.wantEqual("tokens", eventsOf[protocol.SessionTokensUpdated](r)[1].TotalTokens, int64(10))
		r.wantEqual("Pi's private session id", eventsOf[protocol.SessionStarted](r)[0], protocol.SessionStarted{})
		r.wantEqual("Run's error", r.err, nil)
		r.wantEqual("the checkout", r.machine.Sh(r.cfg.Dir, "git status --porcelain --ignored; git for-each-ref refs/contractor"), "")
		r.wantInOrder(r.log.String(), "odd", "pull requests were not looked up")
	})
}

func TestThePlainParentOnlyDelegates(t *testing.T) {
	inRig(t, func(r *rig) {
		r.start.Spec.ParentModel = new("acme/big")
		parent := r.launch()
		r.wantEqual("request", []any{parent.req.Model, parent.req.Effort, parent.req.Access, len(parent.req.Tools), parent.req.Tools[0].Name},
			[]any{"acme/big", protocol.EffortMedium, harness.DelegateOnly, 1, "subagent"})
		r.wantInOrder(parent.lastPrompt(), "o/r", "{\n  \"number\": 12\n}", "You make small changes.", "Fix the rounding.", "— usine agent: fixer")
		parent.answer("")
		r.wantInOrder(outline(r.finish()), "Final The agent finished without a message.")
	})
}

func TestOnlyFailuresThatARetryCouldMendAreInfrastructure(t *testing.T) {
	for class, want := range map[harness.Class]string{
		harness.Auth: "AgentFailure", harness.Model: "AgentFailure", harness.Agent: "AgentFailure",
		harness.Binary: "InfraFailure", harness.Server: "InfraFailure", harness.Crash: "InfraFailure",
	} {
		t.Run(string(class), func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.launch().fail(class, "in the turn")
				r.finish()
				r.want("Started chosen/model", "parent:a SessionStarted", want+" in the turn")

				r.agents["pi"].open = func(context.Context, harness.Request) error { return harness.Errorf(class, "at launch") }
				r.launch()
				r.finish()
				r.want(want + " at launch")
				r.wantEqual("Run's error", r.err, nil)
			})
		})
	}
}

func TestAMissingBaseCommitFailsBeforeAnyLaunch(t *testing.T) {
	inRig(t, func(r *rig) {
		r.start.Spec.BaseCommit = strings.Repeat("3c", 20)
		r.wantEqual("launched", r.launch() != nil, false)
		r.wantInOrder(outline(r.finish()), "InfraFailure", "lacks the base commit")
	})
}

func TestAHarvestThatFailsIsReported(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		r.machine.Sh(r.cfg.Dir, "rm -rf .git/objects/*")
		parent.answer("Done.")
		r.wantInOrder(outline(r.finish()), "InfraFailure list the new commits")
	})
}

func TestBadInputBeforeAStartWritesNoFrameAndLaunchesNothing(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"":                  "ended before a Start",
		"{":                 "line 1",
		`{"_tag":"Cancel"}`: `_tag must be "Start"`,
		`{"_tag":"Start","version":6,"spec":{"attemptId":"a","task":"t"},"options":{"budget":{"usd":1,"tokens":1}}}`: "options.budget",
	} {
		var out bytes.Buffer
		err := host.Run(t.Context(), host.Config{StateDir: t.TempDir()}, strings.NewReader(input), &out)
		if err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: error %v, output %q", input, err, &out)
		}
	}
}

func TestBadInputAfterAStartFailsTheAttemptOnceEarlierActionsAreThrough(t *testing.T) {
	for want, spoil := range map[string]func(r *rig){
		"a second Start": func(r *rig) { r.write(r.start) },
		"attemptId must": func(r *rig) { r.start.Spec.AttemptID = "b"; r.send(0, protocol.Cancel) },
		"sequence must":  func(r *rig) { r.sequence++; r.send(0, protocol.Cancel) },
		"not valid JSON": func(r *rig) { _, _ = io.WriteString(r.in, "oops\n") },
		"input ended":    func(r *rig) { r.in.Close() },
	} {
		t.Run(want, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.agents["pi"].steer = func(context.Context) error { time.Sleep(50 * time.Millisecond); return nil }
				parent := r.launch()
				r.send(0, protocol.Steer, "first")
				spoil(r)
				r.wantInOrder(outline(r.finish()), "InfraFailure", want)
				r.wantInOrder(fmt.Sprint(r.err), want)
				r.wantEqual("receipt", outline(r.frames[2]), "applied 1 held=false paused=false")
				r.wantEqual("delivered", parent.steered, []string{"first"})
			})
		})
	}
}

func TestContinueOnEOFLetsTheAttemptFinish(t *testing.T) {
	inRig(t, func(r *rig) {
		r.cfg.ContinueOnEOF = true
		parent := r.launch()
		r.in.Close()
		r.pass(time.Hour)
		parent.answer("Done.")
		r.wantEqual("ending", outline(r.finish()), "Final Done.")
	})
}

func TestCancelEndsInTimeWhateverTheAgentDoes(t *testing.T) {
	for name, misbehave := range map[string]func(*troupe, chan struct{}){
		"fails at once": func(tr *troupe, _ chan struct{}) {
			tr.play = func(ctx context.Context, _ *puppet) (harness.Outcome, error) {
				<-ctx.Done()
				return harness.Outcome{}, harness.Errorf(harness.Agent, "aborted")
			}
		},
		"ignores the interrupt": func(tr *troupe, _ chan struct{}) {
			tr.play = func(_ context.Context, p *puppet) (harness.Outcome, error) {
				<-p.gone
				return harness.Outcome{Answer: "late"}, nil
			}
		},
		"never closes": func(tr *troupe, testOver chan struct{}) {
			tr.close = func(context.Context) error { <-testOver; return nil }
		},
		"never takes guidance": func(tr *troupe, testOver chan struct{}) {
			tr.steer = func(context.Context) error { <-testOver; return nil }
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				testOver := make(chan struct{})
				defer close(testOver)
				misbehave(r.agents["pi"], testOver)
				r.launch()
				r.send(0, protocol.Steer, "hurry")
				began := time.Now()
				r.send(0, protocol.Cancel)
				r.wantEqual("ending", outline(r.finish()), "Interrupted")
				r.wantEqual("in time", time.Since(began) < 1500*time.Millisecond, true)
				r.wantEqual("Run's error", r.err, nil)
				r.wantEqual("receipts", len(receiptsOf(r)), 1)
			})
		})
	}
}

func TestAFailedCloseIsOnlyLogged(t *testing.T) {
	inRig(t, func(r *rig) {
		r.agents["pi"].close = func(context.Context) error { return errors.New("it lingered") }
		r.launch().answer("Done.")
		r.wantEqual("ending", outline(r.finish()), "Final Done.")
		r.wantInOrder(r.log.String(), "attempt=a", "repository=o/r", "it lingered")
	})
}

func TestCancelDuringTheLaunchStillStartsFirstAndClosesALateSession(t *testing.T) {
	inRig(t, func(r *rig) {
		r.agents["pi"].open = func(ctx context.Context, _ harness.Request) error { <-ctx.Done(); return nil }
		r.launch()
		r.send(0, protocol.Cancel)
		r.finish()
		r.want("Started pi/unknown", "Interrupted")
		r.wantEqual("prompts", r.puppets[0].prompts, []string(nil))
	})
}

func TestAStoppedHostFailsTheAttemptAndNamesTheCause(t *testing.T) {
	inRig(t, func(r *rig) {
		r.launch().delegate("work")
		cause := errors.New("signal: terminated")
		r.stop(cause)
		r.wantInOrder(outline(r.finish()), "InfraFailure", "signal: terminated")
		r.wantEqual("cause", errors.Is(r.err, cause), true)
	})
}

func TestAStalledReaderLosesNothingAndDelaysNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.reading = make(chan struct{})
		parent := r.launch()
		const events = 60
		for i := range events {
			parent.sink.Event(protocol.TextOutput{Text: fmt.Sprint(i, strings.Repeat(" ", 50<<10))})
		}
		r.send(0, protocol.Steer, "still there?")
		r.wantEqual("delivered", parent.steered, []string{"still there?"})
		parent.answer("Done.")
		r.pass(time.Hour)
		close(r.reading)
		r.wantEqual("ending", outline(r.finish()), "Final Done.")
		texts := eventsOf[protocol.TextOutput](r)
		r.wantEqual("events", len(texts), events)
		for i, text := range texts {
			r.wantEqual("order", strings.TrimSpace(text.Text), fmt.Sprint(i))
		}
	})
}

func TestCancelGivesUpOnAStalledReader(t *testing.T) {
	inRig(t, func(r *rig) {
		r.reading = make(chan struct{})
		r.cutShort = true
		defer close(r.reading)
		parent := r.launch()
		began := time.Now()
		r.send(0, protocol.Cancel)
		r.wantEqual("closed at once", parent.closed, true)
		<-r.ended
		synctest.Wait()
		r.wantEqual("in time", time.Since(began) < 1500*time.Millisecond, true)
		r.wantInOrder(fmt.Sprint(r.err), "did not take the rest")
	})
}

func TestALargeNestedPayloadDoesNotSwellInThePrompt(t *testing.T) {
	inRig(t, func(r *rig) {
		payload := strings.Repeat("[", 190) + strings.Repeat("0,", 70_000) + "0" + strings.Repeat("]", 190)
		r.start.Spec.Payload = []byte(payload)
		r.wantEqual("as it was sent", strings.Contains(r.launch().lastPrompt(), payload), true)
	})
}

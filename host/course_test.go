package host_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

const done = protocol.DoneMarker + "\nAll is well."

func (r *rig) wantChanges(want ...string) {
	r.t.Helper()
	var got []string
	for _, change := range eventsOf[protocol.CourseChanged](r) {
		got = append(got, strings.TrimSpace(fmt.Sprint(change.Cause, " ", change.Candidate)))
	}
	r.wantEqual("changes of course", got, want)
}

func (r *rig) workers() (agents string) {
	for _, cycle := range eventsOf[protocol.CycleFinished](r) {
		agents += cycle.Agent[:2] + " "
	}
	return strings.TrimSpace(agents)
}

// answers plays turns that cost ten cents and change nothing.
func answers(text string) func(context.Context, *puppet) (harness.Outcome, error) {
	return func(_ context.Context, p *puppet) (harness.Outcome, error) {
		p.sink.Usage(harness.Usage{Cost: 10 * protocol.Cent})
		return harness.Outcome{Answer: text}, nil
	}
}

func TestThreeSessionsThatFindNothingToDoEndTheRun(t *testing.T) {
	for name, write := range map[string]bool{"writing": true, "read-only": false} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.extend(protocol.Options{Budget: cents(1000)}, "codex")
				r.start.Options.Write = write
				r.agents["codex"].play = answers(done)
				r.launch()
				r.wantEffort(protocol.StatusNoProgress, 3, 30)
				r.wantChanges("done", "done")
				r.wantEqual("the ending", outline(r.finish()), "Final All is well.")
				for _, p := range r.puppets[1:] {
					r.wantEqual("resumes", p.req.Resume, "")
					r.wantInOrder(p.lastPrompt(), "Hand-over", "All is well.")
				}
			})
		})
	}
}

func TestAClaimThatComesWithAChangeOrBeforeGuidanceStartsTheCountAnew(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(1000)}, "codex")
		r.launch().answer(done)
		r.latest().answer(done)
		r.writeFile("found.txt", "x")
		r.latest().answer(done)
		r.latest().answer(done)
		r.latest().answer(done)
		r.agents["codex"].steer = func(context.Context) error { return harness.ErrNotDelivered }
		r.send(0, protocol.Steer, "use tabs")
		r.latest().answer(done)
		r.wantInOrder(r.latest().lastPrompt(), "Cycle 7", "Follow the operator's new guidance", "use tabs")
		r.latest().answer(done)
		r.wantEffort(protocol.StatusNoProgress, 7, 70)
	})
}

func TestWithNoIdleLimitTheBudgetIsSpentAllTheSame(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: &protocol.Budget{USD: 60 * protocol.Cent, MaxIdleCycles: protocol.NoIdleLimit}}, "codex")
		r.agents["codex"].play = answers(done)
		r.launch()
		r.wantEffort(protocol.StatusCompleted, 6, 60)
	})
}

func TestAPlateauBringsAFreshSessionAndThenTheNextSubscriptionButNoBilledAgent(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(170)}, "codex", "pi", "claude")
		works := r.works(10)
		r.agents["claude"].play = answers("Nothing.")
		r.agents["codex"].play = func(ctx context.Context, p *puppet) (harness.Outcome, error) {
			if len(r.puppets) == 1 && len(p.prompts) == 1 {
				return works(ctx, p)
			}
			return answers("Nothing.")(ctx, p)
		}
		r.launch()
		r.wantEffort(protocol.StatusCompleted, 17, 170)
		// Claude has brought less than Codex, so it gets no second session.
		r.wantEqual("workers", r.workers(), "co co co co co co co cl cl cl co co co co co co cl")
		r.wantChanges("plateau", "plateau claude", "plateau codex", "plateau", "plateau claude")
		r.wantInOrder(r.puppets[1].prompts[0], "Hand-over", "take another way")
	})
}

func TestCyclesThatAreQuickIdleAndNearlyFreeGetAGrowingPause(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: &protocol.Budget{USD: protocol.Dollar, MaxCycles: 24}}, "codex")
		r.agents["codex"].play = func(_ context.Context, p *puppet) (harness.Outcome, error) {
			p.sink.Usage(harness.Usage{Cost: protocol.Cent / 10})
			return harness.Outcome{Answer: "The task is complete."}, nil
		}
		began := time.Now()
		r.launch()
		r.finish()
		var ends []time.Duration
		for _, wait := range eventsOf[protocol.WaitStarted](r) {
			ends = append(ends, wait.Until.Sub(began))
		}
		r.wantEqual("the ends of the pauses", ends, []time.Duration{time.Second, 3 * time.Second, 7 * time.Second, 15 * time.Second})
	})
}

func (p *puppet) uses(percent float64, resetsIn time.Duration) {
	p.sink.(harness.PlanSink).Plan([]protocol.PlanWindow{
		{Name: "5 hours", UsedPercent: 1},
		{Name: "week", UsedPercent: percent, ResetsAt: protocol.Time{Time: time.Now().Add(resetsIn)}},
	})
}

func TestAnAgentInsideTheReserveWrapsUpAndWaitsForItsReset(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(40), Reserve: 0.3}, "codex", "claude", "pi")
		codex := r.launch()
		codex.uses(69, time.Hour)
		codex.answer("one")
		r.wantEqual("advice", len(codex.advice), 0)
		codex.uses(70, time.Hour)
		r.wantInOrder(strings.Join(codex.advice, ""), "kept for the user", "Start nothing new")
		codex.answer("two")
		r.pass(2 * time.Hour)
		r.latest().answer("three")
		r.latest().answer("four")
		r.wantEffort(protocol.StatusCompleted, 4, 40)
		r.wantEqual("workers", r.workers(), "co co cl co")
	})
}

func TestAReserveIsNoReasonToPay(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(40), Reserve: 0.3}, "codex", "pi")
		r.launch().uses(96, time.Hour)
		r.latest().answer("one")
		r.wantEffort(protocol.StatusBlocked, 1, 10)
		r.wantRoute("codex launched", "codex limit")
		r.wantInOrder(outline(r.finish()), "96% of its plan's window (week) is used, and 30% is reserved", "resets at", "lower the reserve")
	})
}

func TestAPlanThatBeginsToBillGivesWayToOneThatDoesNot(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(90)}, "codex", "claude")
		r.agents["codex"].play = answers("Nothing.")
		r.agents["claude"].play = func(ctx context.Context, p *puppet) (harness.Outcome, error) {
			p.sink.Identify(harness.Identity{Billing: harness.Billing{Billed: true}})
			return answers("Nothing.")(ctx, p)
		}
		r.launch()
		r.finish()
		r.wantEqual("workers", r.workers(), "co co co co co co cl co co")
	})
}

func TestASessionThatIsSpoiltIsNeverResumedAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(30)}, "claude")
		first := r.launch()
		first.answer("Read the file.")
		first.spend(10)
		first.fail(harness.Agent, "the model refuses")
		r.wantEqual("resumes", r.latest().req.Resume, "")
		r.wantInOrder(r.latest().lastPrompt(), "Hand-over", "Read the file.", "the model refuses")
		r.latest().answer("Went on.")
		r.wantEffort(protocol.StatusCompleted, 3, 30)
		r.wantChanges("failure")
	})
}

func TestAnAgentThatHasWorkedOutlastsALapseOfItsLogin(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(20)}, "claude", "pi")
		r.launch().answer("one")
		for range 2 {
			r.latest().fail(harness.Auth, "401")
			r.pass(time.Minute)
		}
		r.latest().answer("two")
		r.wantEffort(protocol.StatusCompleted, 2, 20)
		r.wantRoute("claude launched", "claude auth", "claude launched", "claude auth", "claude launched")
	})
}

func (r *rig) withReviewer(budget protocol.Money, play func(context.Context, *puppet) (harness.Outcome, error)) {
	r.extend(protocol.Options{Budget: cents(budget), Review: &protocol.Candidate{Agent: "claude"}}, "codex")
	r.agents["codex"].play, r.agents["claude"].play = r.works(10), play
}

func TestAReviewersFindingsAreAdviceAndTakeAtMostAQuarterOfTheBudget(t *testing.T) {
	inRig(t, func(r *rig) {
		r.withReviewer(200, answers("work.txt: it lacks a newline"))
		r.launch()
		summary := r.wantSummary()
		reviews := eventsOf[protocol.ReviewFinished](r)
		r.wantEqual("reviews, and the cycle of the last", []int{len(reviews), reviews[len(reviews)-1].Checkpoint.Cycle}, []int{4, summary.Cycles})
		reviewer := r.puppets[1]
		r.wantEqual("its access and session", []any{reviewer.req.Access, reviewer.req.Resume, len(reviewer.req.Tools)}, []any{harness.ReadOnly, "", 0})
		r.wantInOrder(reviewer.lastPrompt(), "Fix the rounding.", "+codex1")
		r.wantInOrder(r.puppets[0].prompts[1], "# Review", "advice", "it lacks a newline")
		r.wantInOrder(r.latest().lastPrompt(), "last review found", "it lacks a newline")
	})
}

func TestAReviewerThatListsFindingsAndThenSaysDoneKeepsThem(t *testing.T) {
	for answer, want := range map[string]string{
		"1. a.go leaks.\n" + protocol.DoneMarker: "1. a.go leaks.",
		"a.go:12 leaks.\n" + protocol.DoneMarker: "a.go:12 leaks.",
		"All is well.\n" + protocol.DoneMarker:   "",
		protocol.DoneMarker:                      "",
	} {
		t.Run(answer, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.withReviewer(40, answers(answer))
				r.launch()
				r.wantSummary()
				r.wantEqual("the findings", eventsOf[protocol.ReviewFinished](r)[0].Findings, want)
			})
		})
	}
}

func TestAReviewThatFailsOrRunsAwayFailsNoRun(t *testing.T) {
	for name, play := range map[string]func(context.Context, *puppet) (harness.Outcome, error){
		"log in": func(context.Context, *puppet) (harness.Outcome, error) {
			return harness.Outcome{}, harness.Errorf(harness.Auth, "log in")
		},
		"their share": func(ctx context.Context, p *puppet) (harness.Outcome, error) {
			for ctx.Err() == nil {
				p.sink.Usage(harness.Usage{Cost: protocol.Cent})
			}
			return harness.Outcome{Answer: "So far"}, ctx.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.withReviewer(40, play)
				r.launch()
				r.wantEqual("status", r.wantSummary().Status, protocol.StatusCompleted)
				var spent protocol.Spend
				for _, review := range eventsOf[protocol.ReviewFinished](r) {
					r.wantInOrder(review.Error, name)
					spent = spent.Plus(review.Ledger...)
				}
				r.wantEqual("spent on reviews", spent.SpentUSD, map[string]protocol.Money{"their share": 10 * protocol.Cent}[name])
			})
		})
	}
}

func TestAnAgentIsToldOfTheDeadlineAndThenCutOff(t *testing.T) {
	inRig(t, func(r *rig) {
		deadline := time.Now().Add(time.Hour)
		r.extend(protocol.Options{Budget: cents(1000), Deadline: protocol.Time{Time: deadline}}, "codex")
		agent := r.launch()
		r.wantInOrder(agent.lastPrompt(), "Finish within 53m10s")
		agent.spend(10)
		r.pass(54 * time.Minute)
		r.wantInOrder(strings.Join(agent.advice, ""), "deadline is near")
		r.wantEffort(protocol.StatusDeadline, 1, 10)
		r.wantEqual("time left", time.Until(deadline), 50*time.Second)
	})
}

func TestADeadlineThatCutsTheSetupShortIsNoFailure(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(1000), Setup: "true", Deadline: protocol.Time{Time: time.Now()}}, "codex")
		r.launch()
		r.wantEffort(protocol.StatusDeadline, 0, 0)
		r.wantEqual("setups that finished", len(eventsOf[protocol.SetupFinished](r)), 0)
	})
}

func TestAPassedDeadlineHidesNoRefusal(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(1000), Minimize: "echo 1", ScorePattern: "(", Deadline: protocol.Time{Time: time.Now()}}, "codex")
		r.launch()
		r.wantInOrder(outline(r.finish()), "the score pattern is no regular expression")
	})
}

func TestNeitherAWaitNorAPauseOutlastsTheDeadline(t *testing.T) {
	for name, stall := range map[string]func(*rig){
		"a limit": func(r *rig) { r.latest().end(harness.Outcome{}, limitFor(2*time.Hour)) },
		"a pause": func(r *rig) {
			r.send(0, protocol.Interrupt)
			r.latest().answer("two")
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				deadline := time.Now().Add(time.Hour)
				r.extend(protocol.Options{Budget: cents(1000), WaitForReset: protocol.MillisOf(5 * time.Hour), Deadline: protocol.Time{Time: deadline}}, "codex")
				r.launch().answer("one")
				stall(r)
				r.wantEqual("the ending, and whether it is in time", []any{r.wantSummary().Status, time.Now().Before(deadline)}, []any{protocol.StatusDeadline, true})
			})
		})
	}
}

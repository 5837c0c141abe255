package route_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/internal/route"
	"example.com/runhost/protocol"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// run drives a route on a clock of its own.
type run struct {
	*route.Route
	t   *testing.T
	now time.Time
}

// describe puts the agents that the tests take for subscriptions on a plan.
func describe(c protocol.Candidate) (d harness.Description) {
	if slices.Contains([]string{"codex", "claude", "cursor"}, c.Agent) {
		d.Payment = harness.ByPlan
	}
	return d
}

func newRun(t *testing.T, waitForReset time.Duration, agents ...string) *run {
	t.Parallel()
	var candidates []protocol.Candidate
	for _, agent := range agents {
		candidates = append(candidates, protocol.Candidate{Agent: agent})
	}
	return &run{route.New(candidates, describe, waitForReset), t, start}
}

func (r *run) pass(d time.Duration) { r.now = r.now.Add(d) }

func (r *run) tries(agent string) int {
	r.t.Helper()
	step := r.Next(r.now)
	if step.Candidate.Agent != agent || step.Exhausted || !step.Until.IsZero() {
		r.t.Fatalf("got %+v, want %s", step, agent)
	}
	return step.Index
}

func (r *run) answers(agent string) {
	r.t.Helper()
	r.Succeeded(r.tries(agent))
}

func (r *run) fails(agent string, class harness.Class) {
	r.t.Helper()
	r.Failed(r.tries(agent), harness.Errorf(class, "its %s\nfailure.", class), r.now)
}

func (r *run) limited(agent string, resetsIn time.Duration) {
	r.t.Helper()
	r.Failed(r.tries(agent), &harness.Error{Class: harness.Limit, Err: errors.New("used up"), ResetsAt: r.now.Add(resetsIn)}, r.now)
}

func (r *run) sitsOut(d time.Duration) {
	r.t.Helper()
	r.waits(d)
	r.pass(d)
}

func (r *run) waits(d time.Duration) {
	r.t.Helper()
	if step := r.Next(r.now); !step.Until.Equal(r.now.Add(d)) || step.Reason == "" || r.Next(r.now.Add(d/2)).Until != step.Until {
		r.t.Fatalf("got %+v at %v, want a wait of %v", step, r.now, d)
	}
}

func (r *run) ends() {
	r.t.Helper()
	if step := r.Next(r.now); !step.Exhausted {
		r.t.Fatalf("got %+v, want the end", step)
	}
}

// failsUntilTheEnd returns how long the route waited for its only candidate.
func (r *run) failsUntilTheEnd(agent string, class harness.Class) time.Duration {
	r.t.Helper()
	began := r.now
	for range 100 {
		r.fails(agent, class)
		step := r.Next(r.now)
		if step.Exhausted {
			return r.now.Sub(began)
		}
		r.now = step.Until
	}
	r.t.Fatal("the route did not end")
	return 0
}

func TestWhatOnlyAPersonCanMendRetiresACandidate(t *testing.T) {
	r := newRun(t, time.Hour, "codex", "claude", "cursor", "pi")
	r.Worked()
	r.fails("codex", harness.Binary)
	r.fails("claude", harness.Version)
	r.fails("cursor", harness.Auth)
	r.answers("pi")
	r.pass(24 * time.Hour)
	r.RetryNow()
	r.fails("pi", harness.Model)
	r.sitsOut(2 * time.Second)
	r.fails("pi", harness.Model)
	r.sitsOut(20 * time.Second)
	r.fails("pi", harness.Model)
	r.ends()
}

func TestAnAgentThatHasWorkedGetsAPauseAndAFreshSessionWhateverItsFailure(t *testing.T) {
	for _, class := range []harness.Class{harness.Binary, harness.Version, harness.Auth, harness.Limit, harness.Model, harness.Server, harness.Agent, harness.Crash} {
		t.Run(string(class), func(t *testing.T) {
			r := newRun(t, 0, "codex")
			r.answers("codex")
			var paused, spoilt, tried bool
			for step := r.Next(r.now); !step.Exhausted; step = r.Next(r.now) {
				if !step.Until.IsZero() {
					r.now, paused = step.Until, true
					continue
				}
				tried = tried || paused && spoilt
				spoilt = r.Failed(step.Index, harness.Errorf(class, "no"), r.now) || spoilt
			}
			if !tried {
				t.Errorf("it was given up with paused=%t, spoilt=%t, and no try after both", paused, spoilt)
			}
		})
	}
}

func TestNeitherALapseNorAReserveIsAReasonToPay(t *testing.T) {
	r := newRun(t, 0, "codex", "pi")
	r.answers("codex")
	r.fails("codex", harness.Auth)
	r.sitsOut(2 * time.Second)
	r.Reserve(r.tries("codex"), &harness.Error{Class: harness.Limit, Err: errors.New("reserved"), ResetsAt: r.now.Add(time.Hour)}, r.now)
	r.ends()
	r.pass(time.Hour)
	r.answers("codex")
}

func TestOnlyASubscriptionIsPreferred(t *testing.T) {
	r := newRun(t, 0, "codex", "claude", "pi")
	r.Prefer("pi")
	r.answers("codex")
	r.Prefer("claude")
	r.Billed(r.tries("claude"), true)
	r.answers("codex")
}

func TestThreeFailedCyclesInARowRetireACandidate(t *testing.T) {
	r := newRun(t, 0, "codex", "claude")
	r.fails("codex", harness.Crash)
	r.fails("codex", harness.Agent)
	r.answers("codex")
	r.fails("codex", harness.Crash)
	r.fails("codex", harness.Agent)
	r.sitsOut(2 * time.Second)
	r.fails("codex", harness.Crash)
	r.answers("claude")
}

func TestTheRunGoesBackOnceALimitHasReset(t *testing.T) {
	r := newRun(t, 0, "codex", "pi")
	r.limited("codex", time.Hour)
	r.pass(time.Hour - 1)
	r.answers("pi")
	r.pass(1)
	r.answers("codex")
}

func TestALimitWithNoResetIsTriedEverLessOften(t *testing.T) {
	r := newRun(t, 0, "codex", "pi")
	for _, minutes := range []int{1, 2, 4, 8, 16, 30, 30} {
		r.limited("codex", -time.Hour)
		r.pass(time.Duration(minutes)*time.Minute - 1)
		r.answers("pi")
		r.pass(1)
	}
	r.answers("codex")
}

func TestAServerErrorGivesWayAtOnceAndIsRetriedLater(t *testing.T) {
	r := newRun(t, 0, "codex", "claude")
	r.fails("codex", harness.Server)
	r.answers("claude")
	r.answers("claude")
	r.pass(30 * time.Second)
	r.answers("codex")
}

func TestSlowFailuresDoNotKeepALaterCandidateOut(t *testing.T) {
	r := newRun(t, 0, "codex", "claude", "pi")
	for _, agent := range []string{"codex", "claude", "pi"} {
		r.fails(agent, harness.Server)
		r.pass(time.Hour)
	}
	r.ends() // at once, since the run has done no work
}

func TestARunThatHasWorkedBacksOffFromEachOutageForHalfAnHour(t *testing.T) {
	r := newRun(t, 0, "codex")
	r.answers("codex")
	r.fails("codex", harness.Server)
	r.waits(5 * time.Second)
	r.pass(5 * time.Second)
	r.answers("codex")
	if waited := r.failsUntilTheEnd("codex", harness.Server); waited != 30*time.Minute {
		t.Errorf("waited %v", waited)
	}
}

func TestWaitingForAResetComesBeforePaying(t *testing.T) {
	r := newRun(t, 2*time.Hour, "codex", "pi", "claude")
	r.limited("codex", 2*time.Hour)
	r.limited("claude", time.Hour)
	r.waits(time.Hour)
	r.pass(time.Hour)
	r.answers("claude")
}

func TestAResetTooFarOffIsNotWaitedForUntilItIsNear(t *testing.T) {
	r := newRun(t, time.Hour, "codex", "pi")
	r.limited("codex", 3*time.Hour)
	r.answers("pi")
	r.pass(2 * time.Hour)
	r.waits(time.Hour)
}

func TestAPreferredPaidCandidateIsNotHeldBack(t *testing.T) {
	r := newRun(t, time.Hour, "pi", "codex")
	r.fails("pi", harness.Server)
	r.answers("codex")
	r.limited("codex", 50*time.Minute)
	r.pass(time.Minute)
	r.answers("pi")
}

func TestACandidateThatTurnsOutToBeBilledIsNotWaitedFor(t *testing.T) {
	r := newRun(t, time.Hour, "codex", "pi")
	r.Billed(0, true)
	r.limited("codex", time.Minute)
	r.fails("pi", harness.Limit)
	r.waits(time.Minute) // rather than end
}

func TestALimitWithNoResetIsWaitedForAsLongAsAllowed(t *testing.T) {
	r := newRun(t, time.Hour, "codex")
	if waited := r.failsUntilTheEnd("codex", harness.Limit); waited != time.Hour {
		t.Errorf("waited %v", waited)
	}
}

func TestPaidCyclesDoNotRenewTheWait(t *testing.T) {
	r := newRun(t, time.Minute, "codex", "pi")
	r.fails("codex", harness.Limit)
	r.waits(time.Minute)
	r.pass(time.Minute)
	r.fails("codex", harness.Limit)
	r.answers("pi")
	r.answers("pi")
}

func TestContinueTriesAgainNow(t *testing.T) {
	r := newRun(t, time.Hour, "codex")
	for range 3 {
		r.limited("codex", time.Hour)
		r.waits(time.Hour)
		r.RetryNow()
	}
}

func TestTheEndExplainsEachCandidate(t *testing.T) {
	r := newRun(t, 0, "codex", "claude", "cursor", "pi")
	r.limited("codex", time.Hour)
	r.fails("claude", harness.Auth)
	for range 3 {
		r.fails("cursor", harness.Crash)
	}
	r.Retire(3, "maxPaidUsd is reached")
	r.ends()
	want := `No agent on the route can work.
- codex: used up; the limit resets at 2030-01-01 01:00:00 UTC. To mend: resume once the limit has lifted, or let the run wait for the reset.
- claude: its auth failure
- cursor: failed 3 times in a row, last with: its crash failure. To mend: run it by hand to see why it fails.
- pi: maxPaidUsd is reached`
	if got := r.Explain(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEverySequenceOfFailuresEndsWithinTheTimeAllowed(t *testing.T) {
	t.Parallel()
	classes := []harness.Class{harness.Limit, harness.Server, harness.Crash, harness.Agent, harness.Auth}
	durations := []time.Duration{0, 1, time.Second, time.Minute, time.Hour, 5 * time.Hour}
	for seed := range uint64(1000) {
		dice := rand.New(rand.NewPCG(seed, 0))
		duration := func() time.Duration { return durations[dice.IntN(len(durations))] }
		candidates := make([]protocol.Candidate, dice.IntN(5))
		for i := range candidates {
			candidates[i].Agent = strings.Fields("codex claude pi")[dice.IntN(3)]
		}
		allowed, possible := duration(), classes[:1+dice.IntN(len(classes))]
		r, now := route.New(candidates, describe, allowed), start
		if dice.IntN(2) == 0 {
			r.Worked()
		}

		var waited time.Duration
		for steps := 0; ; steps++ {
			step := r.Next(now)
			if step.Exhausted {
				break
			}
			switch {
			case steps > 20_000 || waited > allowed+30*time.Minute:
				t.Fatalf("seed %d: still going after %d steps and %v of waiting", seed, steps, waited)
			case step.Until.IsZero():
				now = now.Add(duration())
				class := possible[dice.IntN(len(possible))]
				r.Failed(step.Index, &harness.Error{Class: class, Err: errors.New("no"), ResetsAt: now.Add(duration())}, now)
			case !step.Until.After(now):
				t.Fatalf("seed %d: a wait until %v, at %v", seed, step.Until, now)
			default:
				waited, now = waited+step.Until.Sub(now), step.Until
			}
		}
	}
}

// Package cycle is the loop that sends an agent back to work until the budget is spent.
//
// It is sequential code on one goroutine. It knows the Attempt only through [Attempt] and [Parent],
// which give it values, and it keeps nothing that the run's history has.
package cycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/judge"
	"example.com/runhost/host/internal/prompt"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/history"
	"example.com/runhost/internal/route"
	"example.com/runhost/protocol"
)

// Attempt is what the loop runs in.
type Attempt interface {
	// History returns the fold of all frames so far.
	History() history.History
	// Report writes an event, and Notice tells a person something.
	Report(protocol.Event)
	Notice(format string, args ...any)

	// Launch seats a candidate as the parent. Unless conversation is empty, it goes on with that one.
	Launch(ctx context.Context, candidate protocol.Candidate, conversation string) (Parent, error)
	// Settle closes the open cycle's account, and reports its end.
	Settle(protocol.CycleFinished)
	// Decide returns the history's next step. If that is an ending, the operator's actions are refused from then on.
	Decide() protocol.Status
	// End refuses them too, for an ending that is not the history's.
	End()
	// Idle lets the operator's actions take effect, although the open cycle has no parent at work.
	Idle()

	// MayReview reports whether the budget has room for a review. last says that no cycle follows.
	MayReview(last bool) bool
	// Review has the reviewer read a checkpoint, and reports and settles that, however it ends.
	Review(ctx context.Context, of protocol.Checkpoint, request prompt.ReviewRequest)

	// AwaitOperator returns once the run is not paused.
	AwaitOperator(ctx context.Context) error
	// Wait reports a wait and sits it out. It returns true if the operator has cut it short.
	Wait(ctx context.Context, wait protocol.WaitStarted) (continued bool)
}

// Parent is an agent that has the parent's seat.
type Parent interface {
	Identity() harness.Identity
	// Sandbox says in one line what confines it.
	Sandbox() string
	// Work completes the briefing with the budget and the guidance, opens a cycle unless one is
	// open, and returns when the parent and all its children have answered.
	Work(ctx context.Context, briefing prompt.Briefing) Result
	// WrapUp tells it to finish its turn, if it can be told. It may be called from any goroutine.
	WrapUp(reason string)
	// ChargeSilentWork charges the latest turn, which showed no sign of work but has changed files.
	ChargeSilentWork()
	// ReturnGuidance lets the guidance of the latest prompt wait again, since nothing shows that a model read it.
	ReturnGuidance()
	// Dismiss ends the session, which has finished or has been given up.
	Dismiss(finished bool)
}

// Result is what one parent did with one cycle's prompt.
type Result struct {
	Answer string
	Err    error
	Worked bool // a model answered, so something was spent
	CutOff bool // the host ended it, through no fault of the agent
	GoesOn bool // the budget is sure to allow another cycle

	quick bool
}

// The reasons for which the budget ends a turn.
var (
	ErrHardLimit = errors.New("the budget's hard limit was reached")
	ErrPaidCap   = harness.Errorf(harness.Limit, "the cap on billed spend is reached")
)

var errDeadline = errors.New("the run's deadline is near")

// ErrPromptTooLarge says that a parent was not prompted, since even the name of a file is more than it takes.
var ErrPromptTooLarge = errors.New("the cycle's prompt is too large")

// Config is the rest of what a loop needs.
type Config struct {
	Options protocol.Options
	Route   *route.Route
	Dir     string // the checkout

	// Store is nil if git cannot take checkpoints here. Repair is nil if a damaged repository ends the run.
	Store    *checkpoint.Store
	Repair   func(context.Context) error
	StateDir string
	// Grace returns the context for a step of git's that has to go on while the Attempt is ending.
	Grace func() (context.Context, context.CancelFunc)
	// Shell runs one of the user's commands, and Git runs git, both confined. Unless git succeeds, it returns why.
	Shell func(context.Context, judge.Command) judge.Outcome
	Git   func(ctx context.Context, args ...string) (complaint string)
	// GatherSecrets adds what the checkout now holds to the mask.
	GatherSecrets func(context.Context)
	// Beside and TempDir are passed on in the [judge.Config].
	Beside  []string
	TempDir func() (dir string, remove func(), err error)
}

// Ending is how the loop has decided that the run ends.
type Ending struct {
	Status  protocol.Status
	Message string // the last answer, or for a run that is blocked the reason
	Err     error  // why it has failed
}

func failed(err error) Ending { return Ending{Status: protocol.StatusFailed, Err: err} }

type loop struct {
	Config
	Attempt
	judge *judge.Judge // nil without a store
	began time.Time

	parent   *parent // nil while no agent is launched
	paidOut  bool    // a candidate was retired at the cap on billed spend
	answer   string  // the latest of this Attempt, whose event may have shortened it
	pausedAt int     // the cycle after which it has last slowed down

	files prompt.Files // as the latest checkpoint found them, whether or not that can be delivered
	fault error        // why no further work can be kept or judged
}

// Run returns when the run has ended, or ctx has. By then no parent is seated.
func Run(ctx context.Context, attempt Attempt, cfg Config) Ending {
	l := &loop{Config: cfg, Attempt: attempt, began: wallClock()}
	defer l.dismiss(false)
	ctx, stop := withDeadline(ctx, l.hours().Judged)
	defer stop()
	earlier := l.History()
	l.Route.Recall(earlier.Strikes, earlier.Course.Yields)
	if earlier.Cycles > 0 {
		l.Route.Worked()
	}
	if err := l.prepare(ctx, earlier); err != nil {
		return failed(err)
	}
	ending := Ending{Status: l.Decide()} // earlier Attempts may have spent it all
	for ending.Status == "" && l.fault == nil {
		ending = l.advance(ctx)
	}
	if l.fault != nil {
		return failed(l.fault)
	} else if ending.Status == protocol.StatusStopped {
		return ending
	}
	l.End()
	l.dismiss(true)
	l.review(ctx, true)
	l.judgeResult(ctx)
	return l.conclude(ending)
}

// advance takes one step: a cycle, a launch that fails, or a wait. The ending has no status while the run goes on.
func (l *loop) advance(ctx context.Context) Ending {
	tooLate := Ending{Status: protocol.StatusDeadline}
	waiting, stop := withDeadline(ctx, l.hours().WrapUp)
	err := l.AwaitOperator(waiting)
	stop()
	switch {
	case err != nil && !errors.Is(context.Cause(waiting), errDeadline):
		return Ending{Status: protocol.StatusStopped}
	case err != nil || l.hours().TooLate(wallClock()) || !l.slowDown(ctx):
		return tooLate
	case ctx.Err() != nil:
		return Ending{}
	}
	l.changeCourse(ctx)
	if l.fault != nil {
		return Ending{}
	}
	switch step := l.Route.Next(wallClock()); {
	case step.Exhausted:
		status := l.History().OutOfAgents(l.paidOut)
		if status == protocol.StatusBlocked {
			return Ending{Status: status, Message: l.Route.Explain()}
		}
		return Ending{Status: status}
	case !step.Until.IsZero():
		l.dismiss(true)
		if continued, inTime := l.waitUntil(ctx, step.Until, step.Reason); !inTime {
			return tooLate
		} else if continued {
			l.Route.RetryNow()
		}
		return Ending{}
	default:
		return Ending{Status: l.tryCycle(ctx, step)}
	}
}

// conclude gives an ending its message, unless it has one.
func (l *loop) conclude(ending Ending) Ending {
	h := l.History()
	answer := l.answer
	if answer == "" && len(h.Answers) > 0 {
		answer = h.Answers[len(h.Answers)-1]
	}
	switch {
	case ending.Message != "":
	case ending.Status == protocol.StatusFailed:
		cause := harness.Errorf(harness.Class(h.LastError.Class), "%s", h.LastError.Message)
		return failed(fmt.Errorf("every cycle failed; the last: %w", cause))
	case ending.Status != protocol.StatusBlocked:
		ending.Message = answer
	case h.CheckCannotRun():
		ending.Message = "The check cannot be run, and a cycle has not changed that. Mend its command, or install what it needs.\n" + h.Verdict.Output
	default:
		ending.Message, _ = prompt.Blocker(answer)
	}
	return ending
}

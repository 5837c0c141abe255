package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/confine"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// An attempt is the owner's state, and what its workers share.
type attempt struct {
	// Set once, and read by any goroutine.
	cfg          Config
	spec         protocol.Spec
	options      protocol.Options // zero in a plain Attempt
	policy       policy
	launcher     proc.Launcher
	confinement  confinement
	mask         *secret.Masker
	log          *logger
	rawLogs      *rawLogs
	urgency      *urgency
	inbox        chan func()
	gathered     chan struct{} // closed once the mask has the secrets of the start
	over         chan struct{} // closed when the owner takes no more calls
	workers      sync.WaitGroup
	checkpointed chan struct{} // has a value once a frame has named a checkpoint

	// Only the owner goroutine uses these.
	stream     *stream
	parent     *seat
	operator   operator
	delegation delegation
	history    history.History // of the frames before masking, since prompts repeat the guidance
	stopWork   context.CancelFunc
	ending     *ending // set once

	machineFault error // what has kept the agents from working since the last good turn, if it was the machine
}

func newAttempt(cfg Config, start protocol.Start, launcher proc.Launcher, out io.Writer) (*attempt, error) {
	a := &attempt{
		cfg: cfg, spec: start.Spec,
		launcher: launcher, mask: secret.New(cfg.Env, cfg.Secrets...), urgency: newUrgency(),
		inbox: make(chan func(), 256), gathered: make(chan struct{}), over: make(chan struct{}),
		confinement:  confinement{Confinement: new(confine.Confinement)},
		checkpointed: make(chan struct{}, 1), parent: newSeat(inTransit),
	}
	if start.Options == nil {
		a.policy = plainPolicy(a)
	} else {
		a.options, a.history = *start.Options, history.From(*start.Options)
		var err error
		if a.policy, err = cyclePolicy(a); err != nil {
			return nil, err
		}
	}
	a.log = newLogger(cfg, a.spec, a.mask)
	a.launcher.Mask = a.mask
	if cfg.KeepLogs {
		a.rawLogs = newRawLogs(cfg.StateDir)
		a.launcher.Stdout, a.launcher.Stderr = &a.rawLogs.stdout, &a.rawLogs.stderr
	}
	a.stream = newStream(out, cfg.StateDir, a.spec.AttemptID)
	return a, nil
}

// run is the owner.
func (a *attempt) run(ctx context.Context) error {
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	a.stopWork = stopWork

	a.workers.Go(func() {
		a.cfg.Registry.Prepare(a.cfg.Dir, a.cfg.StateDir)
		outcome := a.blameMachine(a.policy.direct(work))
		a.do(func() { a.end(outcome) })
	})
	// The worker opens the checkout meanwhile. No frame is written before this, and no agent or command is launched.
	a.gatherSecrets(ctx)
	close(a.gathered)
	if !a.policy.awaitsParent {
		a.start(a.requestedModel())
	}

	defer context.AfterFunc(ctx, func() {
		a.urgency.raise()
		a.post(func() { a.end(hostFailure(fmt.Errorf("the host was stopped: %w", context.Cause(ctx)))) })
	})()

	a.serve(work.Done())
	a.cleanUp()
	return a.finish()
}

// serve does the owner's work until done is closed.
func (a *attempt) serve(done <-chan struct{}) {
	var heartbeat <-chan time.Time
	if every := a.options.Heartbeat.Duration(); every > 0 {
		heartbeat = time.Tick(every)
	}
	outputFailed := a.stream.spool.Stopped()
	for {
		select {
		case <-done:
			return
		case call := <-a.inbox:
			call()
			for range len(a.inbox) { // in a flood, a select for each call would cost more than the call
				(<-a.inbox)()
			}
		case <-heartbeat:
			a.report(protocol.Heartbeat{})
		case <-a.policy.meter.due():
			a.policy.meter.flush()
		case <-a.operator.impatient:
			a.endAsAsked()
		case <-outputFailed:
			outputFailed = nil
			a.urgency.raise()
			a.end(infraFailure(errors.New("the output was closed")))
		}
	}
}

// end decides how the Attempt ends, unless that is decided already. Call it on the owner goroutine.
func (a *attempt) end(e ending) {
	if a.ending == nil {
		a.ending = &e
		a.stopWork()
	}
}

// cleanUp serves the workers until the last has returned.
func (a *attempt) cleanUp() {
	deadline, stop := a.urgency.limit(cleanUpLimit)
	defer stop()
	go func() {
		a.workers.Wait()
		stop()
	}()
	a.serve(deadline.Done())
	close(a.over)
	a.launcher.ReleaseSpare()
	a.rejectWaiting("the Attempt is ending")
	a.policy.meter.flush()
	a.rawLogs.close()
}

// finish writes the terminal frame and waits for the reader to take it.
func (a *attempt) finish() error {
	defer a.log.close(a.urgency)
	deadline, stop := a.urgency.limit(drainLimit)
	defer stop()

	terminal := withSummary(a.ending.payload, a.policy.meter.summary(a.ending.status))
	if err := a.stream.close(deadline, redact(a.mask, terminal)); err != nil {
		return errors.Join(a.ending.err, fmt.Errorf("write frames: %w", err))
	}
	return a.ending.err
}

// do runs f as the owner and waits for it. Once the Attempt is over, f does not run.
func (a *attempt) do(f func()) {
	done := make(chan struct{})
	a.post(func() {
		defer close(done)
		f()
	})
	select {
	case <-done:
	case <-a.over:
	}
}

// post is do without the wait. Calls from one goroutine keep their order.
func (a *attempt) post(f func()) {
	select {
	case a.inbox <- f: // far cheaper than the choice between two channels
	default:
		select {
		case a.inbox <- f:
		case <-a.over:
		}
	}
}

// start writes Started, once. Call it on the owner goroutine.
func (a *attempt) start(model string) {
	if a.stream.sequence == 0 {
		a.emit(protocol.Started{ParentModel: model})
	}
}

// emit writes a frame, and folds it into the history. Call it on the owner goroutine.
func (a *attempt) emit(payload protocol.Payload) {
	if payload = a.policy.narrow(payload); payload == nil {
		return
	}
	before := a.history.Trees
	if a.history.Record(payload); a.history.Trees != before {
		signal(a.checkpointed)
	}
	if err := a.stream.write(redact(a.mask, payload)); err != nil {
		a.end(infraFailure(err))
	}
}

// report emits an event of the Attempt as a whole. Call it on the owner goroutine.
func (a *attempt) report(event protocol.Event) { a.emit(protocol.SessionEvent{Event: event}) }

// notice tells a person, through the log and the extended stream. Call it on the owner goroutine.
func (a *attempt) notice(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	a.log.Warn(message)
	a.report(protocol.Notice{Message: message})
}

package host_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing/synctest"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// A troupe is a harness whose sessions are puppets.
type troupe struct {
	rig         *rig
	name        string
	billed      bool
	sessionless bool // it keeps no conversation that could be resumed
	maxPrompt   int

	open  func(context.Context, harness.Request) error            // if set, it can refuse or delay a launch
	play  func(context.Context, *puppet) (harness.Outcome, error) // if set, it plays each turn; else the test does
	steer func(context.Context) error                             // if set, it can refuse or delay guidance and pauses
	close func(context.Context) error
}

func (tr *troupe) Describe(c protocol.Candidate) harness.Description {
	if tr.billed {
		return harness.Description{Payment: harness.ByKey}
	}
	return harness.Description{Payment: harness.PaymentFor(c.Auth, harness.ByPlan), MaxPrompt: tr.maxPrompt}
}

func (tr *troupe) Check(context.Context, harness.Request) (harness.Readiness, error) {
	return harness.Readiness{}, nil
}

func (tr *troupe) Open(ctx context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	if tr.open != nil {
		if err := tr.open(ctx, req); err != nil {
			return nil, err
		}
	}
	p := &puppet{troupe: tr, mu: &tr.rig.mu, req: req, sink: sink, endings: make(chan turnEnding), gone: make(chan struct{})}
	tr.rig.mu.Lock()
	tr.rig.puppets = append(tr.rig.puppets, p)
	id := cmp.Or(req.Resume, fmt.Sprint(tr.name, "-", len(tr.rig.puppets)))
	tr.rig.mu.Unlock()
	if tr.sessionless {
		id = ""
	}
	sink.Identify(harness.Identity{
		Model: cmp.Or(req.Model, "chosen/model"), ID: id, Private: tr.name == "pi", Billing: harness.Billing{Billed: tr.billed},
	})
	return p, nil
}

type turnEnding struct {
	outcome harness.Outcome
	err     error
}

type puppet struct {
	troupe  *troupe
	req     harness.Request
	sink    harness.Sink
	endings chan turnEnding
	gone    chan struct{}

	mu      *sync.Mutex     // the rig's
	turn    context.Context // nil outside a turn
	prompts []string
	steered []string
	advice  []string
	pauses  int
	closed  bool
}

func (p *puppet) Turn(ctx context.Context, prompt string) (harness.Outcome, error) {
	p.mu.Lock()
	p.turn, p.prompts = ctx, append(p.prompts, prompt)
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.turn = nil
	}()
	p.sink.Working()
	if p.troupe.play != nil {
		return p.troupe.play(ctx, p)
	}
	select {
	case e := <-p.endings:
		return e.outcome, e.err
	case <-ctx.Done():
		return harness.Outcome{}, ctx.Err()
	}
}

func (p *puppet) Steer(ctx context.Context, text string) error {
	if err := p.hesitate(ctx); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turn == nil {
		return harness.ErrNotDelivered
	}
	p.steered = append(p.steered, text)
	return nil
}

func (p *puppet) Pause(ctx context.Context) error {
	if err := p.hesitate(ctx); err != nil {
		return err
	}
	p.pauses++
	return nil
}

func (p *puppet) hesitate(ctx context.Context) error {
	if p.troupe.steer == nil {
		return nil
	}
	return p.troupe.steer(ctx)
}

func (p *puppet) Advise(text string) { p.advice = append(p.advice, text) }

func (p *puppet) Close(ctx context.Context) error {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		close(p.gone)
	}
	p.mu.Unlock()
	if p.troupe.close != nil {
		return p.troupe.close(ctx)
	}
	return nil
}

func (p *puppet) lastPrompt() string { return p.prompts[len(p.prompts)-1] }

func (p *puppet) end(outcome harness.Outcome, err error) {
	p.endings <- turnEnding{outcome, err}
	synctest.Wait()
}

func (p *puppet) answer(text string) { p.end(harness.Outcome{Answer: text}, nil) }

func (p *puppet) fail(class harness.Class, message string) {
	p.end(harness.Outcome{}, harness.Errorf(class, "%s", message))
}

func (p *puppet) emit(event protocol.Event) {
	p.sink.Event(event)
	synctest.Wait()
}

func (p *puppet) spend(cents protocol.Money) {
	p.sink.Usage(harness.Usage{Cost: cents * protocol.Cent})
	synctest.Wait()
}

// A call is the parent's use of the subagent tool.
type call struct {
	child    *puppet // nil if none was launched
	abandon  context.CancelFunc
	result   harness.ToolResult
	returned bool
}

func (p *puppet) delegate(task string) *call {
	r := p.troupe.rig
	before := len(r.puppets)
	ctx, abandon := context.WithCancel(p.turn)
	c := &call{abandon: abandon}
	arguments, _ := json.Marshal(map[string]string{"task": task})
	go func() {
		c.result = p.req.Tools[0].Call(ctx, arguments)
		c.returned = true
	}()
	synctest.Wait()
	if len(r.puppets) > before {
		c.child = r.puppets[before]
	}
	return c
}

package link

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// callTimeout bounds a call whose context has no deadline.
const callTimeout = time.Minute

// Calls pairs requests with their answers by id. The zero value is ready, and safe for concurrent use.
type Calls[ID comparable, Answer any] struct {
	mu      sync.Mutex
	pending map[ID]*Pending[Answer]
}

// A Pending is a request that was sent.
type Pending[Answer any] struct {
	link     *Link
	answer   Answer // set before answered is closed
	answered chan struct{}
}

// Call sends request, which must carry id, and waits for its answer: until ctx's deadline, or else for
// a minute. If the link ends first, the error is [Link.Err]. what names the request in a timeout's message.
func (c *Calls[ID, Answer]) Call(ctx context.Context, l *Link, what string, id ID, request any) (Answer, error) {
	var none Answer
	pending, err := c.Begin(ctx, l, id, request)
	if err != nil {
		return none, err
	}
	defer c.remove(id)

	bounded := ctx
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		bounded, cancel = context.WithTimeout(ctx, callTimeout)
		defer cancel()
	}
	answer, err := pending.Wait(bounded)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return none, fmt.Errorf("%s did not answer %s within %v", l.cli.name(), what, callTimeout)
	}
	return answer, err
}

// Begin sends a request whose answer may take any time, such as a whole turn.
func (c *Calls[ID, Answer]) Begin(ctx context.Context, l *Link, id ID, request any) (*Pending[Answer], error) {
	pending := &Pending[Answer]{link: l, answered: make(chan struct{})}
	c.mu.Lock()
	if c.pending == nil {
		c.pending = make(map[ID]*Pending[Answer])
	}
	c.pending[id] = pending
	c.mu.Unlock()
	if err := l.Send(ctx, request); err != nil {
		c.remove(id)
		return nil, err
	}
	return pending, nil
}

// Resolve hands over the answer to a request. It must share no bytes with its message. An answer
// that is late, repeated or unasked for is dropped.
func (c *Calls[ID, Answer]) Resolve(id ID, answer Answer) {
	if pending := c.remove(id); pending != nil {
		pending.answer = answer
		close(pending.answered)
	}
}

func (c *Calls[ID, Answer]) remove(id ID) *Pending[Answer] {
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := c.pending[id]
	delete(c.pending, id)
	return pending
}

// Wait returns the answer, or else ctx's error or [Link.Err]. After ctx's error it may be called again.
func (p *Pending[Answer]) Wait(ctx context.Context) (answer Answer, err error) {
	select {
	case <-p.answered:
	case <-p.link.Done():
		err = p.link.Err()
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-p.answered: // it counts even if it was the CLI's last word
		return p.answer, nil
	default:
		return answer, err
	}
}

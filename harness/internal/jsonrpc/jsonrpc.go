// Package jsonrpc speaks JSON-RPC with a CLI, one message a line, in both directions.
package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness/internal/link"
)

// A Dialect is the value of each message's "jsonrpc" field.
type Dialect string

// The dialects.
const (
	Standard Dialect = "2.0"
	Bare     Dialect = "" // without the field, as Codex speaks it
)

// The standard's error codes.
const (
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	codeInternal       = -32603
)

// An Error is the answer to a request that failed.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// Handlers take what the CLI sends unasked. They run on the link's reader, one at a time and in the
// order of the stream, so they must not wait for an answer. Either may be nil.
type Handlers struct {
	// Notification's params are valid only during the call.
	Notification func(method string, params json.RawMessage)
	// Request reports whether it knows the method. If so, it must see that the request is answered,
	// now or later. Otherwise the answer is [CodeMethodNotFound].
	Request func(*Request) (known bool)
}

// A Conn is the conversation on a link. It is safe for concurrent use. The link's owner still closes it.
type Conn struct {
	link    *link.Link
	dialect Dialect
	lastID  atomic.Int64
	calls   link.Calls[int64, answer]
}

type message struct {
	Dialect Dialect `json:"jsonrpc,omitempty"`
	ID      any     `json:"id,omitempty"`
	Method  string  `json:"method,omitempty"`
	Params  any     `json:"params,omitempty"`
	Result  any     `json:"result,omitempty"`
	Error   *Error  `json:"error,omitempty"`
}

type answer struct {
	result json.RawMessage
	err    *Error
}

// New returns a Conn on l. Nothing is read until [Conn.Listen].
func New(l *link.Link, dialect Dialect) *Conn { return &Conn{link: l, dialect: dialect} }

// Listen starts reading, in place of [link.Link.Listen].
func (c *Conn) Listen(handlers Handlers) {
	c.link.Listen(func(line []byte) { c.dispatch(line, handlers) })
}

// dispatch tells requests from answers by their method, because both sides count ids from the same start.
func (c *Conn) dispatch(line []byte, handlers Handlers) {
	method, id, params := envelope(line)
	switch {
	case method == "":
		if n, err := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64); err == nil {
			c.calls.Resolve(n, answerIn(line))
		}
	case id != nil:
		request := &Request{Method: method, ID: bytes.Clone(id), Params: bytes.Clone(params), conn: c}
		if handlers.Request == nil || !handlers.Request(request) {
			request.Fail(CodeMethodNotFound, "method not found: "+method)
		}
	case handlers.Notification != nil:
		handlers.Notification(method, params)
	}
}

// envelope reads a message in one pass, since a flood of notifications goes through here.
func envelope(line []byte) (method string, id, params json.RawMessage) {
	for name, value := range link.Members(line) {
		switch string(name) {
		case "method":
			method = gjson.ParseBytes(value).Str
		case "id":
			id = unlessNull(value)
		case "params":
			params = value
		}
	}
	return method, id, params
}

func unlessNull(value json.RawMessage) json.RawMessage {
	if string(value) == "null" {
		return nil
	}
	return value
}

func answerIn(line []byte) answer {
	raw := unlessNull(link.Field(line, "error"))
	if raw == nil {
		return answer{result: bytes.Clone(link.Field(line, "result"))}
	}
	failure := new(Error)
	if json.Unmarshal(raw, failure) != nil { // a refusal in another shape is still one
		failure = &Error{Code: codeInternal, Message: string(raw)}
	}
	return answer{err: failure}
}

func (a answer) decode(method string, result any) error {
	if a.err != nil {
		return fmt.Errorf("%s: %w", method, a.err)
	}
	if result == nil || a.result == nil {
		return nil
	}
	if err := json.Unmarshal(a.result, result); err != nil {
		return fmt.Errorf("%s: unexpected answer: %w", method, err)
	}
	return nil
}

// Call sends a request and decodes its answer into result, unless that is nil. It is bounded as
// [link.Calls.Call] is. A refusal has an [*Error] in its chain. Every message that came before the
// answer has been handled when it returns.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	id := c.lastID.Add(1)
	a, err := c.calls.Call(ctx, c.link, method, id, message{Dialect: c.dialect, ID: id, Method: method, Params: params})
	if err != nil {
		return err
	}
	return a.decode(method, result)
}

// A Pending is a request that was sent by [Conn.Begin].
type Pending struct {
	method string
	call   *link.Pending[answer]
}

// Begin sends a request whose answer may take any time, such as a whole turn.
func (c *Conn) Begin(ctx context.Context, method string, params any) (*Pending, error) {
	id := c.lastID.Add(1)
	call, err := c.calls.Begin(ctx, c.link, id, message{Dialect: c.dialect, ID: id, Method: method, Params: params})
	if err != nil {
		return nil, err
	}
	return &Pending{method, call}, nil
}

// Wait is the second half of [Conn.Call], bounded by ctx alone. After ctx's error it may be called again.
func (p *Pending) Wait(ctx context.Context, result any) error {
	a, err := p.call.Wait(ctx)
	if err != nil {
		return err
	}
	return a.decode(p.method, result)
}

// Notify sends a notification, as [link.Link.Send] does.
func (c *Conn) Notify(ctx context.Context, method string, params any) error {
	return c.link.Send(ctx, message{Dialect: c.dialect, Method: method, Params: params})
}

// A Request is a call from the CLI. It may be kept, and answered from any goroutine. Only its first
// answer is sent. Answering never blocks, and does nothing once the link has ended.
type Request struct {
	Method string
	ID     json.RawMessage
	Params json.RawMessage

	conn     *Conn
	answered atomic.Bool
}

// Reply answers with a result, which may be nil.
func (r *Request) Reply(result any) {
	raw, err := json.Marshal(result)
	if err != nil {
		r.Fail(codeInternal, err.Error())
		return
	}
	r.answer(message{Result: json.RawMessage(raw)})
}

// Fail answers with an error.
func (r *Request) Fail(code int, text string) {
	r.answer(message{Error: &Error{Code: code, Message: text}})
}

func (r *Request) answer(m message) {
	if !r.answered.Swap(true) {
		m.Dialect, m.ID = r.conn.dialect, r.ID
		_ = r.conn.link.Send(context.Background(), m) // it fails only if the CLI no longer listens
	}
}

package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"example.com/runhost/protocol"
)

const (
	// maxOpenCalls bounds what is kept for an agent that never finishes its calls.
	maxOpenCalls = 256
	// maxToolName is the longest title that is taken for the name of a tool.
	maxToolName = 64
)

// A toolCall gathers the updates of one call, each of which gives only what has changed.
type toolCall struct {
	id, name, kind, title string
	input, output         json.RawMessage
	started               bool
}

func (f *feed) findCall(u update) *toolCall {
	if i := slices.IndexFunc(f.calls, func(c *toolCall) bool { return equalsString(u.callID, c.id) }); i >= 0 {
		return f.calls[i]
	}
	return nil
}

// openCall returns the call that u describes, which may be new.
func (f *feed) openCall(u update) *toolCall {
	id := stringOf(u.callID)
	if known := f.findCall(u); known != nil || id == "" {
		return known
	}
	f.text.End()
	if t := f.turn; t != nil && len(f.calls) == 0 { // the model has answered once more
		t.unread, t.due = t.unread[t.due:], 0
	}
	if len(f.calls) == maxOpenCalls {
		f.finish(f.calls[0], nil, true)
	}
	// The protocol has no names for tools, but some agents give one as the first title.
	name := stringOf(u.title)
	if name == "" || len(name) > maxToolName || strings.ContainsAny(name, " \t\n/`") {
		name = cmp.Or(stringOf(u.toolKind), "other")
	}
	call := &toolCall{id: id, name: name}
	f.calls = append(f.calls, call)
	return call
}

func (c *toolCall) merge(u update) {
	c.kind, c.title = cmp.Or(stringOf(u.toolKind), c.kind), cmp.Or(stringOf(u.title), c.title)
	if u.input != nil && !c.started {
		c.input = bytes.Clone(u.input)
	}
}

func (f *feed) toolUpdate(u update, call *toolCall) {
	if call == nil {
		return
	}
	call.merge(u)
	output := u.output
	if output == nil {
		output = u.content
	}
	switch status := stringOf(u.status); {
	case status == "completed" || status == "failed":
		if f.finish(call, output, status == "failed"); len(f.calls) == 0 {
			f.atBoundary()
		}
		return
	case status == "in_progress" || string(u.kind) == `"tool_call_update"`: // until then its input may be incomplete
		f.start(call)
	}
	if output != nil {
		call.output = bytes.Clone(output)
	}
}

func (f *feed) start(call *toolCall) {
	if call.started {
		return
	}
	input := call.input
	if input == nil {
		input, _ = json.Marshal(object{"title": call.title})
	}
	call.started, call.input = true, nil
	f.text.End()
	f.sink.Event(protocol.ToolStarted{CallID: call.id, Tool: call.name, Input: input})
}

// finish closes a call. A nil output stands for the last one that the call gave.
func (f *feed) finish(call *toolCall, output json.RawMessage, failed bool) {
	f.start(call)
	if output == nil {
		output = call.output
	}
	if output == nil {
		output = json.RawMessage("null")
	}
	f.calls = slices.DeleteFunc(f.calls, func(c *toolCall) bool { return c == call })
	f.sink.Event(protocol.ToolFinished{CallID: call.id, Tool: call.name, Output: output, IsError: failed})
}

func (f *feed) abortCalls() {
	for len(f.calls) > 0 {
		f.finish(f.calls[0], nil, true)
	}
}

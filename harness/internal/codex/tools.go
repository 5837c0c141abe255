package codex

import (
	"context"
	"encoding/json"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

// A hostCall is a call of a host tool that has not returned.
type hostCall struct {
	threadID string
	abandon  context.CancelFunc
}

// toolSpecs describes the host's tools as Codex's dynamic tools.
func toolSpecs(tools []harness.Tool) (specs []object) {
	for _, tool := range tools {
		specs = append(specs, object{"type": "function", "name": tool.Name, "description": tool.Description, "inputSchema": tool.Parameters})
	}
	return specs
}

// callTool runs a host tool in a goroutine, for which the turn waits.
func (s *session) callTool(request *jsonrpc.Request) {
	name, t := link.Text(request.Params, "tool"), s.turn
	tool, ok := s.req.Tool(name)
	if !ok || t == nil || t.cause != nil { // a resumed thread remembers the tools that it once had
		request.Reply(toolAnswer(harness.ToolResult{Text: "The tool " + name + " is not available.", IsError: true}))
		return
	}
	id, arguments := link.Text(request.Params, "callId"), link.Field(request.Params, "arguments")
	if arguments == nil {
		arguments = json.RawMessage("{}")
	}
	ctx, cancel := context.WithCancel(t.live)
	call := &hostCall{threadID: link.Text(request.Params, "threadId"), abandon: cancel}
	t.calls = append(t.calls, call)
	s.sink.Event(protocol.ToolStarted{CallID: id, Tool: name, Input: arguments})
	t.callers.Go(func() {
		defer cancel()
		result := tool.Call(ctx, arguments)
		s.mu.Lock()
		defer s.mu.Unlock()
		t.calls = slices.DeleteFunc(t.calls, func(other *hostCall) bool { return other == call })
		s.sink.Event(protocol.ToolFinished{CallID: id, Tool: name, Output: result.Output(), IsError: result.IsError})
		request.Reply(toolAnswer(result))
	})
}

func toolAnswer(result harness.ToolResult) object {
	return object{"success": !result.IsError, "contentItems": []object{{"type": "inputText", "text": result.Text}}}
}

// abandonCalls cancels the calls of a thread that has gone on without their results. Most models
// call tools from a script, which Codex leaves behind after 30 s; a later result might never be read.
func (t *turn) abandonCalls(threadID string) {
	for _, call := range t.calls {
		if call.threadID == threadID {
			call.abandon()
		}
	}
}

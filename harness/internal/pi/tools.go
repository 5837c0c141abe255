package pi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

// toolCalls are the calls of the host's tools in one turn.
type toolCalls struct {
	ctx context.Context

	mu   sync.Mutex
	open []*toolCall // until Pi reports their end
}

type toolCall struct {
	id, tool string
	cancel   context.CancelFunc
	result   harness.ToolResult // set before returned is closed
	returned chan struct{}
}

// start runs a call in a goroutine, which hands the result to answer.
func (c *toolCalls) start(id string, tool harness.Tool, arguments json.RawMessage, answer func(harness.ToolResult)) {
	ctx, cancel := context.WithCancel(c.ctx)
	call := &toolCall{id: id, tool: tool.Name, cancel: cancel, returned: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = append(c.open, call)
	go func() {
		defer close(call.returned)
		call.result = tool.Call(ctx, arguments)
		answer(call.result)
	}()
}

// end waits for a call whose result Pi has, or no longer wants. The id of any other tool's call is ignored.
func (c *toolCalls) end(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.open, func(call *toolCall) bool { return call.id == id }); i >= 0 {
		c.open[i].stop()
		c.open = slices.Delete(c.open, i, i+1)
	}
}

// abandon ends the calls that Pi left open by dying.
func (c *toolCalls) abandon(sink harness.Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, call := range c.open {
		call.stop()
		sink.Event(protocol.ToolFinished{CallID: call.id, Tool: call.tool, Output: call.result.Output(), IsError: true})
	}
	c.open = nil
}

func (c *toolCall) stop() {
	c.cancel()
	<-c.returned
}

// callTool serves the dialog in which the extension relays a call.
func (s *session) callTool(dialogID string, call []byte) {
	answer := func(result harness.ToolResult) {
		s.reply(dialogID, object{"output": result.Output(), "isError": result.IsError})
	}
	name := link.Text(call, "name")
	tool, known := s.req.Tool(name)
	tools := s.runningTools()
	if !known || tools == nil {
		answer(harness.ToolResult{Text: fmt.Sprintf("The tool %q is not available now.", name), IsError: true})
		return
	}
	tools.start(link.Text(call, "id"), tool, link.Field(call, "args"), answer)
}

// runningTools returns nil between turns.
func (s *session) runningTools() (tools *toolCalls) {
	s.update(func(t *turn) { tools = t.tools })
	return tools
}

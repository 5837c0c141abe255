package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

// notified handles a notification. One that is unknown, or has an unknown shape, is skipped.
func (s *session) notified(method string, params json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	threadID := link.Text(params, "threadId")
	if method == "thread/tokenUsage/updated" { // a resumed thread replays its last, perhaps before open has ended
		s.usageUpdated(threadID, params)
	}
	if s.server == nil {
		return
	}
	switch method {
	case "turn/started":
		s.turnStarted(threadID, link.Text(params, "turn.id"))
	case "turn/completed":
		s.turnCompleted(threadID, params)
	case "thread/closed":
		if threadID != s.threadID { // a sub-agent that is gone must not hold the turn
			s.turnCompleted(threadID, nil)
		}
	case "item/started":
		s.itemStarted(threadID, link.Field(params, "item"))
	case "item/completed":
		s.itemCompleted(threadID, link.Field(params, "item"))
	case "item/agentMessage/delta":
		if s.req.Deltas && s.turnOf(threadID) != nil {
			s.sink.Event(protocol.TextDelta{Text: link.Text(params, "delta")})
		}
	case "rawResponseItem/completed":
		s.rawItem(threadID, link.Text(params, "item.type"))
	case "rawResponse/completed":
		s.responseCompleted(threadID, params)
	case "error":
		s.errorReported(threadID, params)
	case "hook/completed":
		s.hookCompleted(threadID, link.Field(params, "run"))
	case "warning":
		s.sink.Notice(link.Text(params, "message"))
	case "model/rerouted":
		s.rerouted(threadID, link.Text(params, "toModel"))
	case "account/rateLimits/updated":
		s.limitsUpdated(link.Field(params, "rateLimits"))
	case "account/updated":
		s.loginChanged(link.Text(params, "authMode"))
	}
}

// toolNames has the types of item that are relayed as tool calls, whole, and the name of each.
var toolNames = map[string]string{
	"commandExecution":    "command",
	"fileChange":          "file_change",
	"mcpToolCall":         "mcp_tool",
	"dynamicToolCall":     "dynamic_tool",
	"collabAgentToolCall": "agent_tool",
	"webSearch":           "web_search",
	"imageView":           "image_view",
	"imageGeneration":     "image_generation",
}

// toolOf returns the name under which an item is relayed. The calls of host tools relay themselves.
func (s *session) toolOf(item json.RawMessage) (name string, ok bool) {
	kind := link.Text(item, "type")
	if _, own := s.req.Tool(link.Text(item, "tool")); own && kind == "dynamicToolCall" {
		return "", false
	}
	name, ok = toolNames[kind]
	return name, ok && link.Text(item, "id") != ""
}

// itemStarted relays the tool calls of every thread: sub-agents work in the same checkout.
func (s *session) itemStarted(threadID string, item json.RawMessage) {
	if s.turn == nil {
		return
	}
	kind := link.Text(item, "type")
	if model := link.Text(item, "model"); kind == "subAgentActivity" && model != "" {
		s.thread(link.Text(item, "agentThreadId")).model = model
	}
	if t := s.turnOf(threadID); t != nil {
		s.follow(t, kind, item)
	}
	if name, ok := s.toolOf(item); ok {
		started := protocol.ToolStarted{CallID: link.Text(item, "id"), Tool: name, Input: bytes.Clone(item)}
		s.turn.tools = append(s.turn.tools, started)
		s.sink.Event(started)
	}
}

// follow keeps track of where the session's own thread is, from the item that it has just started.
func (s *session) follow(t *turn, kind string, item json.RawMessage) {
	switch kind {
	case "userMessage":
		t.answered = false
		s.recorded(t, link.Text(item, "clientId"))
	case "agentMessage", "reasoning", "webSearch", "imageGeneration": // these may be parts of a response
		t.responding()
	case "contextCompaction":
		t.progressed()
	default:
		if _, ok := toolNames[kind]; ok {
			t.responding()
			s.toolCalled(t)
		}
	}
}

// rawItem learns of a tool call as the model makes it. Its item comes later, and some tools have none.
func (s *session) rawItem(threadID, kind string) {
	t := s.turnOf(threadID)
	if t == nil {
		return
	}
	switch kind {
	case "function_call", "custom_tool_call":
		t.responding()
		s.toolCalled(t)
	case "function_call_output", "custom_tool_call_output":
		s.adviser.shut()
	}
}

func (s *session) itemCompleted(threadID string, item json.RawMessage) {
	if s.turn == nil {
		return
	}
	if t := s.turnOf(threadID); t != nil && link.Text(item, "type") == "agentMessage" {
		s.spoke(t, link.Text(item, "text"), link.Text(item, "phase"))
	}
	id := link.Text(item, "id")
	i := slices.IndexFunc(s.turn.tools, func(started protocol.ToolStarted) bool { return started.CallID == id })
	if i < 0 {
		return
	}
	status := link.Text(item, "status")
	failed := status == "failed" || status == "declined" || string(link.Field(item, "success")) == "false"
	s.sink.Event(protocol.ToolFinished{CallID: id, Tool: s.turn.tools[i].Tool, Output: item, IsError: failed})
	s.turn.tools = slices.Delete(s.turn.tools, i, i+1)
}

// spoke relays a message. A model that marks no phases is taken to answer whenever it calls no tool.
func (s *session) spoke(t *turn, text, phase string) {
	t.answered = !t.calling && phase != "commentary"
	if text == "" {
		return
	}
	t.lastText = text
	if phase == "final_answer" {
		t.answer = text
	}
	s.sink.Event(protocol.TextOutput{Text: text})
}

// hookCompleted follows a hook of the user's that overrules Codex. One that refuses an answer sends the
// agent back to work. After one that refuses the prompt, Codex ends the turn as a success.
func (s *session) hookCompleted(threadID string, run json.RawMessage) {
	t, status := s.turnOf(threadID), link.Text(run, "status")
	switch {
	case t == nil:
	case status == "blocked" && link.Text(run, "eventName") == "stop":
		t.answered = false
		s.enforceQuota()
	case status == "blocked", status == "stopped":
		t.veto = harness.Errorf(harness.Agent, "codex's hook in %s refused the prompt: %s",
			link.Text(run, "sourcePath"), cmp.Or(link.Text(run, "entries.0.text"), "no reason given"))
	}
}

// closeTools finishes the calls that Codex left open: those that were interrupted, and commands
// that run on in the background.
func (s *session) closeTools(t *turn) {
	for _, started := range t.tools {
		s.sink.Event(protocol.ToolFinished{CallID: started.CallID, Tool: started.Tool, Output: started.Input, IsError: t.status != "completed"})
	}
}

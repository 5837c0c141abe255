package claude

import (
	"context"
	"encoding/json"
	"strings"

	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/protocol"
)

const (
	// serverName is the MCP server that holds the host's tools. Its messages travel as control requests.
	serverName = "host"
	toolPrefix = "mcp__" + serverName + "__"

	// maxResultChars is the most that the CLI lets a tool return before it puts the result in a file.
	maxResultChars = 500_000
)

// An mcpMessage is a request or a notification to the host's server.
type mcpMessage struct {
	question string          // the id of the control request that carried it
	ID       json.RawMessage `json:"id"`
	Method   string          `json:"method"`
	Params   struct {
		Version   string          `json:"protocolVersion"`
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
		Cancelled json.RawMessage `json:"requestId"`
		Meta      struct {
			CallID string `json:"claudecode/toolUseId"`
		} `json:"_meta"`
	} `json:"params"`
}

func parseMCP(q question) mcpMessage {
	m := mcpMessage{question: q.id}
	_ = json.Unmarshal(q.Message, &m) // an unreadable message has no method that is known
	return m
}

// replyMCP answers m with a "result" or an "error". The CLI wants an answer even to a notification.
func (p poster) replyMCP(m mcpMessage, field string, value any) {
	if m.ID == nil {
		m.ID = json.RawMessage("0")
	}
	p.reply(m.question, object{"mcp_response": object{"jsonrpc": jsonrpc.Standard, "id": m.ID, field: value}})
}

// describeTools answers all that needs no turn.
func (s *session) describeTools(m mcpMessage) {
	switch {
	case m.Method == "initialize":
		s.replyMCP(m, "result", object{
			"protocolVersion": m.Params.Version,
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": serverName, "version": "1"},
		})
	case m.Method == "tools/list":
		tools := make([]object, len(s.req.Tools))
		for i, tool := range s.req.Tools {
			tools[i] = object{
				"name": tool.Name, "description": tool.Description, "inputSchema": tool.Parameters,
				"annotations": object{"readOnlyHint": true}, // the CLI runs no other calls in parallel
				"_meta":       object{"anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": maxResultChars},
			}
		}
		s.replyMCP(m, "result", object{"tools": tools})
	case m.ID == nil || m.Method == "ping":
		s.replyMCP(m, "result", object{})
	default:
		s.replyMCP(m, "error", jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found: " + m.Method})
	}
}

func (r *relay) serveMCP(q question) {
	m := parseMCP(q)
	switch m.Method {
	case "tools/call":
		if !r.callTool(m) {
			r.s.replyMCP(m, "error", jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "no such tool in this turn: " + m.Params.Name})
		}
		return
	case "notifications/cancelled":
		if cancel := r.cancels[string(m.Params.Cancelled)]; cancel != nil {
			cancel()
		}
	}
	r.s.describeTools(m)
}

// callTool starts a call, and reports whether it could. The call relays its own end, which the
// stream would give late and without the details.
func (r *relay) callTool(m mcpMessage) bool {
	t := r.s.turn.Load()
	tool, known := r.s.req.Tool(m.Params.Name)
	if t == nil || !known || !t.enterTool() {
		return false
	}
	callID := m.Params.Meta.CallID
	announced := r.names[callID] != ""
	if announced {
		r.names[callID] = ""
	}
	r.flush()
	ctx, cancel := context.WithCancel(t.ctx)
	r.cancels[string(m.ID)] = cancel
	r.tools.Go(func() {
		defer t.tools.Done()
		result := tool.Call(ctx, m.Params.Arguments)
		if announced {
			r.s.sink.Event(protocol.ToolFinished{CallID: callID, Tool: tool.Name, Output: result.Output(), IsError: result.IsError})
		}
		r.s.replyMCP(m, "result", object{"content": []object{{"type": "text", "text": result.Text}}, "isError": result.IsError})
	})
	return true
}

func (r *relay) cancelTools() {
	for _, cancel := range r.cancels {
		cancel()
	}
	clear(r.cancels)
}

// plainName returns a host tool's name without the prefix that the CLI gives it.
func (r *relay) plainName(name string) string {
	plain, prefixed := strings.CutPrefix(name, toolPrefix)
	if _, own := r.s.req.Tool(plain); prefixed && own {
		return plain
	}
	return name
}

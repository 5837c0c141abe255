package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// A question is a control request from the CLI, which waits until it is answered.
type question struct {
	id   string
	Kind string `json:"subtype"`

	// Of a hook_callback.
	Hook  string `json:"callback_id"`
	agent string

	// Of a can_use_tool.
	Tool       string `json:"tool_name"`
	CallID     string `json:"tool_use_id"`
	Reason     string `json:"decision_reason"`
	ReasonKind string `json:"decision_reason_type"`
	Routine    bool   `json:"classifier_approvable"`

	// Of an mcp_message.
	Message json.RawMessage `json:"message"`
}

func parseQuestion(message []byte) question {
	q := question{id: link.Text(message, "request_id"), agent: link.Text(message, "request.input.agent_id")}
	_ = json.Unmarshal(link.Field(message, "request"), &q) // whatever is missing, it still gets an answer
	return q
}

// question answers what can be asked only in a turn, and leaves the rest to the session.
func (r *relay) question(q question) {
	switch q.Kind {
	case "hook_callback":
		r.read(gate{id: q.id, event: q.Hook, agent: q.agent})
	case "can_use_tool":
		r.permit(q)
	case "mcp_message":
		r.serveMCP(q)
	default:
		r.s.answer(q)
	}
}

func (s *session) answer(q question) {
	switch q.Kind {
	case "mcp_message":
		s.describeTools(parseMCP(q))
	case "elicitation":
		s.reply(q.id, object{"action": "decline"})
		s.sink.Notice("declined a question from one of claude's MCP servers: nobody is there to answer")
	default:
		s.refuse(q.id, "this host does not support "+q.Kind)
		s.sink.Notice(fmt.Sprintf("refused claude's unknown request %q", q.Kind))
	}
}

func (r *relay) permit(q question) {
	why := objection(r.s.req.Access, q)
	if why == "" {
		r.s.reply(q.id, object{"behavior": "allow"})
		return
	}
	r.showDenial(q.CallID, q.Tool, why)
	r.s.reply(q.id, object{"behavior": "deny", "message": "Not permitted in this unattended run: " + why})
}

// objection is the policy for permission questions. It returns why a call is denied, or "".
// Write access allows all but what the user or the CLI has reserved for a person.
func objection(access harness.Access, q question) string {
	switch {
	case q.ReasonKind == "rule" || q.ReasonKind == "hook":
		return "a " + q.ReasonKind + " in Claude's settings asks for a person's approval"
	case q.Tool == "AskUserQuestion" || q.Tool == "ExitPlanMode":
		return "nobody is there to answer"
	case access != harness.Write:
		return "the session has no write access"
	case q.ReasonKind == "safetyCheck" && !q.Routine && !strings.Contains(q.Reason, "`&`"): // the keeper ends background jobs
		return cmp.Or(q.Reason, "a safety check asks for a person's approval")
	}
	return ""
}

// showDenial tells of each denied call once, though the CLI may report it twice.
func (r *relay) showDenial(callID, tool, why string) {
	if r.denied[callID] {
		return
	}
	r.denied[callID] = true
	r.flush()
	r.s.sink.Notice(fmt.Sprintf("claude was denied permission to use %s: %s",
		r.plainName(tool), cmp.Or(why, "the session's access or Claude's settings forbid it")))
}

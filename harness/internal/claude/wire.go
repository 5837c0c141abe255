package claude

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/uuid"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// An object is a JSON object on its way to the CLI.
type object = map[string]any

// A response answers one of the adapter's control requests.
type response struct {
	ID    string          `json:"request_id"`
	Body  json.RawMessage `json:"response"`
	Error string          `json:"error"`
}

func controlRequest(id string, request object) object {
	return object{"type": "control_request", "request_id": id, "request": request}
}

// interruptRequest ends the running turn, withdraws its open questions and drops queued messages.
func interruptRequest() object { return object{"subtype": "interrupt", "cancel_queued": true} }

func usageRequest() object { return object{"subtype": "get_usage", "skip_behaviors": true} }

// userMessage is marked client_composed, or else `/clear` would run and `@file` would attach the file.
func userMessage(id, text string) object {
	return object{"type": "user", "uuid": id, "client_composed": true, "message": object{"role": "user", "content": text}}
}

// call sends a control request and decodes its answer into result. The reader must not use it.
func (s *session) call(ctx context.Context, request object, result any) error {
	id, what := uuid.NewString(), fmt.Sprint(request["subtype"])
	answer, err := s.calls.Call(ctx, s.link, what, id, controlRequest(id, request))
	switch {
	case err != nil:
		return err
	case answer.Error != "":
		return harness.Errorf(harness.Version, "claude refused %s (%s); run `claude update`", what, answer.Error)
	case result == nil:
		return nil
	}
	if err := json.Unmarshal(answer.Body, result); err != nil {
		return fmt.Errorf("claude's answer to %s: %w", what, err)
	}
	return nil
}

// A poster sends messages that need no answer. It never blocks.
type poster struct{ link *link.Link }

// post drops its error: sending fails only if the CLI no longer listens, which the link's end reports.
func (p poster) post(message object) { _ = p.link.Send(context.Background(), message) }

func (p poster) interrupt() { p.post(controlRequest(uuid.NewString(), interruptRequest())) }

// reply answers one of the CLI's control requests.
func (p poster) reply(id string, body object) {
	p.post(object{"type": "control_response", "response": object{"subtype": "success", "request_id": id, "response": body}})
}

// refuse answers one of the CLI's control requests with an error.
func (p poster) refuse(id, why string) {
	p.post(object{"type": "control_response", "response": object{"subtype": "error", "request_id": id, "error": why}})
}

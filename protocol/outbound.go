package protocol

import (
	"encoding/json"
	"fmt"
)

// MaxInteger is the largest integer that a frame may carry: every JSON reader holds it exactly.
const MaxInteger = 1<<53 - 1

// Outbound is the envelope of every frame that a host writes.
type Outbound struct {
	AttemptID string
	Sequence  int64 // from 1, rising by 1
	SentAt    Time
	Payload   Payload
}

// Payload is one of [Started], [SessionEvent], [InterventionApplied],
// [InterventionRejected], [Final], [Failed] and [Interrupted], by value.
type Payload interface{ isPayload() }

var payloads = newUnion[Payload](
	Started{}, SessionEvent{}, InterventionApplied{}, InterventionRejected{},
	Final{}, Failed{}, Interrupted{},
)

// IsTerminal reports whether p ends an Attempt.
func IsTerminal(p Payload) bool {
	switch p.(type) {
	case Final, Failed, Interrupted:
		return true
	default:
		return false
	}
}

// Started is the first payload, unless the launch fails.
type Started struct {
	ParentModel string `json:"parentModel"`
}

// SessionEvent carries something that happened. On the wire the session is a key of the event.
type SessionEvent struct {
	Session *Session // nil for the events of the Attempt as a whole
	Event   Event
}

// Intervention repeats an operator's action in its receipt.
type Intervention struct {
	Operator string `json:"operator"`
	Target   Target `json:"target"`
	Action   Action `json:"action"`
}

// InterventionApplied is the receipt of an action that took effect.
type InterventionApplied struct {
	InputSequence int64        `json:"inputSequence"`
	Intervention  Intervention `json:"intervention"`
	State         SessionState `json:"state"`
	Delivery      Delivery     `json:"delivery,omitempty"` // extended; for guidance
}

// SessionState is a session's flags after an action.
type SessionState struct {
	Held   bool `json:"held"`
	Paused bool `json:"paused"`
}

// Delivery says when the model reads guidance.
type Delivery string

// The deliveries.
const (
	InTurn   Delivery = "in-turn"
	NextTurn Delivery = "next-turn"
)

// InterventionRejected is the receipt of an action that changed nothing.
type InterventionRejected struct {
	InputSequence int64        `json:"inputSequence"`
	Intervention  Intervention `json:"intervention"`
	Message       string       `json:"message"`
}

// Final ends an Attempt that succeeded.
type Final struct {
	Result Result `json:"result"`
}

// Result is the parent's last answer and what the Attempt left in the repository.
type Result struct {
	Message string   `json:"message"`
	Facts   Facts    `json:"facts"`
	Effort  *Summary `json:"effort,omitempty"` // extended
}

// Failed ends an Attempt that failed.
type Failed struct {
	Failure Failure
	Effort  *Summary // extended
}

// Interrupted ends an Attempt that was cancelled.
type Interrupted struct {
	Effort *Summary `json:"effort,omitempty"` // extended
}

func (Started) isPayload()              {}
func (SessionEvent) isPayload()         {}
func (InterventionApplied) isPayload()  {}
func (InterventionRejected) isPayload() {}
func (Final) isPayload()                {}
func (Failed) isPayload()               {}
func (Interrupted) isPayload()          {}

type failedFields struct {
	Failure json.RawMessage `json:"failure"`
	Effort  *Summary        `json:"effort,omitempty"`
}

// MarshalJSON tags the failure.
func (f Failed) MarshalJSON() ([]byte, error) {
	failure, err := marshalTagged(f.Failure)
	if err != nil {
		return nil, err
	}
	return json.Marshal(failedFields{failure, f.Effort})
}

// UnmarshalJSON picks the failure's type by its tag.
func (f *Failed) UnmarshalJSON(data []byte) error {
	var fields failedFields
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	failure, err := failures.decode(fields.Failure)
	if err != nil {
		return fmt.Errorf("failure: %w", err)
	}
	*f = Failed{failure, fields.Effort}
	return nil
}

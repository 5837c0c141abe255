package protocol

import "encoding/json"

// Inbound is an operator's envelope: every inbound frame after [Start].
type Inbound struct {
	AttemptID string `json:"attemptId"`
	Sequence  int64  `json:"sequence"` // from 1, rising by 1
	SentAt    Time   `json:"sentAt"`
	Target    Target `json:"target"`
	Operator  string `json:"operator"` // attribution; the model never sees it
	Action    Action `json:"payload"`
}

// MarshalJSON adds the tag and the version.
func (in Inbound) MarshalJSON() ([]byte, error) {
	type fields Inbound
	return json.Marshal(struct {
		header
		fields
	}{header{"InboundEnvelope", Version}, fields(in)})
}

// Action is what an operator asks for.
type Action struct {
	Kind    ActionKind `json:"_tag"`
	Message string     `json:"message,omitempty"` // for Steer and OperatorMessage
}

// ActionKind tells actions apart.
type ActionKind string

// The operator's actions.
const (
	Steer           ActionKind = "Steer"           // sends guidance and lifts a pause
	OperatorMessage ActionKind = "OperatorMessage" // as Steer, and holds a child
	Interrupt       ActionKind = "Interrupt"       // pauses a session at its next boundary
	Release         ActionKind = "Release"         // lets a held child return
	Cancel          ActionKind = "Cancel"          // ends the Attempt
	Continue        ActionKind = "Continue"        // extended: lifts a pause or a wait without guidance
)

// Target is the session that an action addresses. The zero value is the parent.
type Target struct {
	Child string // a child's session id
}

type targetFields struct {
	Tag       string `json:"_tag"`
	SessionID string `json:"sessionId,omitempty"`
}

// MarshalJSON writes a Parent or a Child.
func (t Target) MarshalJSON() ([]byte, error) {
	if t.Child == "" {
		return json.Marshal(targetFields{Tag: "Parent"})
	}
	return json.Marshal(targetFields{Tag: "Child", SessionID: t.Child})
}

// UnmarshalJSON reads a Parent or a Child.
func (t *Target) UnmarshalJSON(data []byte) error {
	var fields targetFields
	err := json.Unmarshal(data, &fields)
	t.Child = fields.SessionID
	return err
}

package protocol

import "encoding/json"

// Start is the first inbound frame. It describes one Attempt.
type Start struct {
	Spec    Spec     `json:"spec"`
	Options *Options `json:"options,omitempty"` // opts in to the extended stream
}

// Spec says what an Attempt is to do. An extended Start needs only AttemptID and Task.
type Spec struct {
	AttemptID    string          `json:"attemptId"`
	Repository   string          `json:"repository,omitempty"` // owner/name
	Revision     string          `json:"revision,omitempty"`   // equal to BaseCommit when pinned
	BaseCommit   string          `json:"baseCommit,omitempty"`
	Payload      json.RawMessage `json:"payload"`
	Task         string          `json:"task"`
	Agent        *Agent          `json:"agent,omitempty"`
	ParentModel  *string         `json:"parentModel"` // provider/id; nil lets Pi choose
	MaxChildren  int             `json:"maxChildren,omitempty"`
	ParentEffort Effort          `json:"parentEffort,omitempty"`
}

// Agent is a named persona. Its Brain configures every child session.
type Agent struct {
	Name         string  `json:"name"`
	Brain        Brain   `json:"brain"`
	ParentModel  *string `json:"parentModel"` // unused: the orchestrator resolves it into the Spec
	ParentEffort Effort  `json:"parentEffort,omitempty"`
	Persona      string  `json:"persona"`
}

// Brain names the program and the model behind a session.
type Brain struct {
	Harness string `json:"harness"`
	Model   string `json:"model"`
	Effort  Effort `json:"effort,omitempty"` // may be empty in the extended stream
}

// Effort is how hard a model reasons. Empty leaves it to the agent.
type Effort string

// The reasoning levels, from least to most.
const (
	EffortOff     Effort = "off"
	EffortMinimal Effort = "minimal"
	EffortLow     Effort = "low"
	EffortMedium  Effort = "medium"
	EffortHigh    Effort = "high"
	EffortXHigh   Effort = "xhigh"
	EffortMax     Effort = "max"
)

// MarshalJSON adds the tag and the version.
func (s Start) MarshalJSON() ([]byte, error) {
	type fields Start
	return json.Marshal(struct {
		header
		fields
	}{header{"Start", Version}, fields(s)})
}

// header opens every frame.
type header struct {
	Tag     string `json:"_tag"`
	Version int    `json:"version"`
}

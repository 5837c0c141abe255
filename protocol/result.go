package protocol

import (
	"encoding/json"
	"fmt"
)

// Fact is one of [Commit], [PullRequest] and [Comment], by value.
type Fact interface{ isFact() }

var facts = newUnion[Fact](Commit{}, PullRequest{}, Comment{})

// Commit is a commit that the Attempt made.
type Commit struct {
	SHA     string `json:"sha"`
	Summary string `json:"summary"`
}

// PullRequest is a pull request whose head is the checkout's last commit.
type PullRequest struct {
	Number int64  `json:"number"`
	URL    string `json:"url"`
}

// Comment is part of v6, but no host produces it.
type Comment struct {
	URL string `json:"url"`
}

func (Commit) isFact()      {}
func (PullRequest) isFact() {}
func (Comment) isFact()     {}

// Facts lists commits, oldest first, and then pull requests.
type Facts []Fact

// MarshalJSON tags each fact. No facts is an empty array.
func (fs Facts) MarshalJSON() ([]byte, error) {
	items := make([]json.RawMessage, len(fs))
	for i, fact := range fs {
		var err error
		if items[i], err = marshalTagged(fact); err != nil {
			return nil, err
		}
	}
	return json.Marshal(items)
}

// UnmarshalJSON picks each fact's type by its tag.
func (fs *Facts) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if err := json.Unmarshal(data, &items); err != nil {
		return err
	}
	*fs = nil
	for _, item := range items {
		fact, err := facts.decode(item)
		if err != nil {
			return fmt.Errorf("facts: %w", err)
		}
		*fs = append(*fs, fact)
	}
	return nil
}

// Failure is one of [InfraFailure], [AgentFailure], [ChildSessionBudgetFailure] and
// [RunawayFailure], by value. Only an InfraFailure is worth a retry.
type Failure interface {
	fmt.Stringer
	isFailure()
}

var failures = newUnion[Failure](
	InfraFailure{}, AgentFailure{}, ChildSessionBudgetFailure{}, RunawayFailure{},
)

// InfraFailure says that a process, a stream or the machine broke.
type InfraFailure struct {
	Message string          `json:"message"`
	Cause   json.RawMessage `json:"cause"`
}

// AgentFailure says that the agent cannot do the task as it was set.
type AgentFailure struct {
	Message string `json:"message"`
}

// ChildSessionBudgetFailure says that the parent asked for one child too many.
type ChildSessionBudgetFailure struct {
	MaxChildren       int `json:"maxChildren"`
	AttemptedChildren int `json:"attemptedChildren"`
}

// RunawayFailure is part of v6, but only an orchestrator raises it.
type RunawayFailure struct {
	Ceiling string `json:"ceiling"` // "wall-clock" or "tokens"
}

func (f InfraFailure) String() string   { return f.Message }
func (f AgentFailure) String() string   { return f.Message }
func (f RunawayFailure) String() string { return "the Attempt passed its " + f.Ceiling + " ceiling" }

func (f ChildSessionBudgetFailure) String() string {
	return fmt.Sprintf("the parent asked for child %d, but maxChildren is %d", f.AttemptedChildren, f.MaxChildren)
}

func (InfraFailure) isFailure()              {}
func (AgentFailure) isFailure()              {}
func (ChildSessionBudgetFailure) isFailure() {}
func (RunawayFailure) isFailure()            {}

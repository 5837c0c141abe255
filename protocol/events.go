package protocol

import "encoding/json"

// Event is the body of a [SessionEvent], by value. This file has the events of a session;
// those of the Attempt as a whole start at [BaseRecorded].
type Event interface{ isEvent() }

var events = newUnion(append([]Event{
	SessionStarted{}, TextOutput{}, TextDelta{}, ToolStarted{}, ToolFinished{},
	SessionTokensUpdated{}, PoolRateLimitsUpdated{}, SessionIdle{}, SessionResumed{}, SessionFinished{},
}, progressEvents...)...)

// Session identifies the parent or one of its children.
type Session struct {
	Kind     SessionKind `json:"_tag"`
	ID       string      `json:"id"`
	ParentID string      `json:"parentId,omitempty"`
	Agent    string      `json:"agent"`
	Brain    Brain       `json:"brain"`
}

// SessionKind tells parents from children.
type SessionKind string

// The kinds of session.
const (
	ParentSession SessionKind = "ParentSession"
	ChildSession  SessionKind = "ChildSession"
)

// SessionStarted is a session's first event.
type SessionStarted struct {
	HarnessSession *HarnessSession `json:"harnessSession,omitempty"`
}

// HarnessSession is how the agent's own CLI finds a session again.
type HarnessSession struct {
	ID  string `json:"id"`
	Cwd string `json:"cwd"`
}

// TextOutput is a completed piece of assistant text.
type TextOutput struct {
	Text string `json:"text"`
}

// TextDelta is assistant text as it streams; a [TextOutput] repeats it. Extended, on request.
type TextDelta struct {
	Text string `json:"text"`
}

// ToolStarted opens a tool call.
type ToolStarted struct {
	CallID string          `json:"callId"`
	Tool   string          `json:"tool"`
	Input  json.RawMessage `json:"input"`
}

// ToolFinished closes a tool call.
type ToolFinished struct {
	CallID  string          `json:"callId"`
	Tool    string          `json:"tool"`
	Output  json.RawMessage `json:"output"`
	IsError bool            `json:"isError"`
}

// SessionTokensUpdated gives a session's running total, cached tokens included.
type SessionTokensUpdated struct {
	TotalTokens int64 `json:"totalTokens"`
}

// PoolRateLimitsUpdated reports how much of a plan is used.
type PoolRateLimitsUpdated struct {
	Pool       Pool       `json:"pool"`
	RateLimits RateLimits `json:"rateLimits"`
}

// Pool names a source of quota.
type Pool string

// The pools.
const (
	PoolAPIKeys     Pool = "apiKeys"
	PoolClaudePlan  Pool = "claudePlan"
	PoolChatGPTPlan Pool = "chatgptPlan"
)

// RateLimits is a plan's usage in up to two windows.
type RateLimits struct {
	LimitID   *string     `json:"limitId"`
	LimitName *string     `json:"limitName"`
	Primary   *RateWindow `json:"primary"`
	Secondary *RateWindow `json:"secondary"`
}

// RateWindow is the usage within one period.
type RateWindow struct {
	UsedPercent           float64  `json:"usedPercent"`
	WindowDurationMinutes *float64 `json:"windowDurationMinutes"`
	ResetsAt              *Time    `json:"resetsAt"`
}

// SessionIdle says that a turn ended while the session was held or paused.
type SessionIdle struct{}

// SessionResumed says that the session accepted guidance.
type SessionResumed struct{}

// SessionFinished says that the session returned.
type SessionFinished struct{}

func (SessionStarted) isEvent()        {}
func (TextOutput) isEvent()            {}
func (TextDelta) isEvent()             {}
func (ToolStarted) isEvent()           {}
func (ToolFinished) isEvent()          {}
func (SessionTokensUpdated) isEvent()  {}
func (PoolRateLimitsUpdated) isEvent() {}
func (SessionIdle) isEvent()           {}
func (SessionResumed) isEvent()        {}
func (SessionFinished) isEvent()       {}

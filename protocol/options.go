package protocol

import "time"

// Options turns an Attempt into cycles of work over a route of agents.
type Options struct {
	Route  []Candidate `json:"route,omitempty"` // empty: a Pi parent that only delegates
	Write  bool        `json:"write,omitempty"`
	Budget *Budget     `json:"budget,omitempty"` // nil: one cycle

	Setup         string `json:"setup,omitempty"`  // shell command, run once before any spending
	Verify        string `json:"verify,omitempty"` // shell command, run before the first cycle and after each
	VerifyTimeout Millis `json:"verifyTimeoutMs,omitempty"`

	IdleTimeout  Millis `json:"idleTimeoutMs,omitempty"`  // restarts a session that is silent for this long
	WaitForReset Millis `json:"waitForResetMs,omitempty"` // the longest wait for a plan's limit to reset

	AllowNested bool `json:"allowNested,omitempty"` // agents may start runs that spend outside this budget

	Sandbox    Sandbox  `json:"sandbox,omitempty"`    // empty: auto
	AllowWrite []string `json:"allowWrite,omitempty"` // further paths that the sandbox leaves writable
	Hide       []string `json:"hide,omitempty"`       // paths that it makes unreadable
	AllowHosts []string `json:"allowHosts,omitempty"` // further hosts that a strict one reaches

	Resume    *Resume  `json:"resume,omitempty"`
	PassEnv   []string `json:"passEnv,omitempty"` // names, never values
	Deltas    bool     `json:"deltas,omitempty"`
	Heartbeat Millis   `json:"heartbeatMs,omitempty"`
}

// Candidate is one agent on a route.
type Candidate struct {
	Agent    string   `json:"agent"` // a built-in agent or an executor row
	Model    string   `json:"model,omitempty"`
	Provider string   `json:"provider,omitempty"`
	Effort   Effort   `json:"effort,omitempty"`
	Auth     Auth     `json:"auth,omitempty"`
	Args     []string `json:"args,omitempty"`
}

// Auth says how a session may be paid for. Empty is the agent's default: an API key for
// Pi, and a subscription for the other built-in agents.
type Auth string

// The ways to pay.
const (
	AuthSubscription Auth = "subscription"
	AuthAPI          Auth = "api"
)

// Budget is the effort to spend, in either USD or Tokens. Percent fields are fractions.
// Pointers mark the fields where zero differs from the default.
type Budget struct {
	USD    Money `json:"usd,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`

	OveragePercent *float64 `json:"overagePercent,omitempty"`
	OverageUSD     Money    `json:"overageUsd,omitempty"`
	OverageTokens  int64    `json:"overageTokens,omitempty"`

	CompletionThresholdPercent float64 `json:"completionThresholdPercent,omitempty"`
	CompletionThresholdUSD     Money   `json:"completionThresholdUsd,omitempty"`
	CompletionThresholdTokens  int64   `json:"completionThresholdTokens,omitempty"`

	EffortModel    string `json:"effortModel,omitempty"` // prices the tokens of unpriced models
	FallbackCost   *Money `json:"fallbackCost,omitempty"`
	FallbackTokens *int64 `json:"fallbackTokens,omitempty"`

	MaxCycles       int    `json:"maxCycles,omitempty"`
	MaxIdleCycles   int    `json:"maxIdleCycles,omitempty"`
	MaxPaidUSD      *Money `json:"maxPaidUsd,omitempty"` // caps the part that is really billed
	AllowExtraUsage bool   `json:"allowExtraUsage,omitempty"`
}

// Resume is what earlier Attempts of the same run left. Totals then cover the whole run.
type Resume struct {
	Spend
	Cycles       int         `json:"cycles"`
	FailedCycles int         `json:"failedCycles,omitempty"`
	IdleCycles   int         `json:"idleCycles,omitempty"` // the latest cycles in a row that made no new tree
	Blockers     int         `json:"blockers,omitempty"`   // the latest answers in a row that were blockers
	Base         *Checkpoint `json:"base,omitempty"`
	Green        *Checkpoint `json:"green,omitempty"`      // the latest cycle that passed the check
	Unverified   *Checkpoint `json:"unverified,omitempty"` // a check of this tree began and never ended
	TreesSeen    []string    `json:"treesSeen,omitempty"`
	SetupDone    bool        `json:"setupDone,omitempty"`

	Session  *AgentSession `json:"session,omitempty"`
	Answers  []string      `json:"answers,omitempty"`  // of the latest cycles, oldest first
	Guidance []string      `json:"guidance,omitempty"` // what the operator has told the parent

	UnreadGuidance int            `json:"unreadGuidance,omitempty"` // how many of the last messages no prompt has had yet
	LastError      *CycleError    `json:"lastError,omitempty"`      // if the latest cycle failed
	Strikes        map[string]int `json:"strikes,omitempty"`        // by agent, its own failures since it last answered
}

// CycleError is why a cycle failed.
type CycleError struct {
	Class   string `json:"class,omitempty"` // as in [RouteAttempted.Outcome]
	Message string `json:"message"`
}

// AgentSession is a conversation that an agent's CLI stored and can continue.
type AgentSession struct {
	Agent string `json:"agent"`
	HarnessSession
}

// Millis is a duration in whole milliseconds.
type Millis int64

// MillisOf rounds d up, so that a positive duration stays positive.
func MillisOf(d time.Duration) Millis {
	return Millis((d + time.Millisecond - 1) / time.Millisecond)
}

// Duration converts m.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Sandbox is a level of confinement.
type Sandbox string

// The levels.
const (
	SandboxAuto   Sandbox = "auto"   // guards against an agent's mistakes, as far as the machine can
	SandboxStrict Sandbox = "strict" // also against text that turns it on its user, or refuses to run
	SandboxOff    Sandbox = "off"
)

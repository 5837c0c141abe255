package protocol

// progressEvents belong to the extended stream and have no session.
var progressEvents = []Event{
	BaseRecorded{}, SetupFinished{}, StartRecorded{}, RouteAttempted{},
	CycleStarted{}, GuidanceTaken{}, GuidanceReturned{}, SpendUpdated{}, CycleFinished{},
	VerifyStarted{}, VerifyFinished{}, HoldoutFinished{}, GainMeasured{}, ReviewFinished{}, CourseChanged{}, PlanUpdated{},
	WaitStarted{}, WaitFinished{}, HostRefused{}, Notice{}, Heartbeat{},
}

// BaseRecorded gives the tree from which the run's changes count: as it was before the setup
// command or any agent started. The event itself may follow the launch, but precedes the first cycle.
type BaseRecorded struct {
	Checkpoint Checkpoint `json:"checkpoint"`
}

// SetupFinished says that the setup command succeeded. A failure ends the Attempt instead.
type SetupFinished struct {
	Duration Millis `json:"durationMs"`
}

// StartRecorded gives the tree with which the Attempt's cycles begin, after setup or on a resume.
// Without it, that is the tree of BaseRecorded.
type StartRecorded struct {
	Checkpoint Checkpoint `json:"checkpoint"`
}

// RouteAttempted says that a candidate was launched, or why it gave way to the next.
type RouteAttempted struct {
	Agent    string `json:"agent"`
	Model    string `json:"model,omitempty"`
	Outcome  string `json:"outcome"` // Launched, or the class of the failure
	Message  string `json:"message"`
	Billed   bool   `json:"billed,omitempty"`  // its use is paid for by the token
	Payer    string `json:"payer,omitempty"`   // the login or the key's name, never its value
	ResetsAt Time   `json:"resetsAt,omitzero"` // when a limit lifts
	PaidCap  bool   `json:"paidCap,omitempty"` // the limit is the budget's cap on billed spend
	Reserve  bool   `json:"reserve,omitempty"` // the limit is the part of the plan that the user keeps
	Sandbox  string `json:"sandbox,omitempty"` // for people: what confines a candidate that was launched
}

// HostRefused says that a strict sandbox has kept a command from a host, the first time that it does.
type HostRefused struct {
	Host string `json:"host"`
}

func (HostRefused) isEvent() {}

// Launched is the outcome of a candidate that started.
const Launched = "launched"

// CycleStarted opens a cycle, whose prompt takes all guidance that waits. Cycles count from 1 over the
// whole run. If every candidate fails before any work, the cycle never finishes and does not count.
type CycleStarted struct {
	Cycle int    `json:"cycle"`
	Agent string `json:"agent"`
}

// GuidanceTaken says that a later prompt of the open cycle takes all guidance that waits for the parent.
type GuidanceTaken struct {
	Retry bool `json:"retry,omitempty"` // it is the cycle's own prompt once more, and not a further turn's
}

// GuidanceReturned says that no model saw a message to the parent. It waits again, ahead of the others.
type GuidanceReturned struct {
	Message string `json:"message"`
}

// SpendUpdated gives the run's live totals, which are provisional until the cycle finishes.
type SpendUpdated struct {
	Cycle int `json:"cycle"`
	Spend
	// Lines replaces this cycle's earlier lines of the session that they name. They are
	// what to charge if the host dies before CycleFinished.
	Lines []LedgerLine `json:"lines"`
}

// CycleFinished settles a cycle, however it ended.
type CycleFinished struct {
	Cycle   int          `json:"cycle"`
	Agent   string       `json:"agent"`
	Outcome CycleOutcome `json:"outcome"`
	Answer  string       `json:"answer,omitempty"` // the parent's last text, or the error
	Spend                // the run's totals
	Ledger  []LedgerLine `json:"ledger"` // all of this cycle's lines

	Tree       string `json:"tree,omitempty"` // as in Checkpoint; empty if none could be taken
	Commit     string `json:"commit,omitempty"`
	Head       string `json:"head,omitempty"`
	IdleCycles int    `json:"idleCycles"` // cycles in a row, up to this one, that made no new tree

	Candidate string `json:"candidate,omitempty"` // as [Candidate.Name] gives it, if that is more than Agent
	Done      bool   `json:"done,omitempty"`      // the answer bears [DoneMarker]
	Quick     bool   `json:"quick,omitempty"`     // the agent took less time than any real work does
}

// Checkpoint returns the tree that the cycle left, or nil if none could be recorded.
func (c CycleFinished) Checkpoint() *Checkpoint {
	if c.Tree == "" {
		return nil
	}
	return &Checkpoint{Cycle: c.Cycle, Tree: c.Tree, Commit: c.Commit, Head: c.Head}
}

// CycleOutcome says how a cycle ended.
type CycleOutcome string

// The outcomes of a cycle.
const (
	CycleAnswered CycleOutcome = "answered"
	CycleBlocked  CycleOutcome = "blocked" // the answer opened with the blocker marker
	CycleFailed   CycleOutcome = "failed"
	CycleCutOff   CycleOutcome = "cut_off" // at the hard limit, or because the Attempt ended
)

// WaitStarted says that no candidate can work before Until. Continue ends the wait early.
type WaitStarted struct {
	Until  Time   `json:"until"`
	Reason string `json:"reason"`
}

// WaitFinished says that the route is tried again.
type WaitFinished struct{}

// Notice tells a person something that changes no state.
type Notice struct {
	Message string `json:"message"`
}

// Heartbeat shows that the host and the link are alive.
type Heartbeat struct{}

func (BaseRecorded) isEvent()     {}
func (SetupFinished) isEvent()    {}
func (StartRecorded) isEvent()    {}
func (RouteAttempted) isEvent()   {}
func (CycleStarted) isEvent()     {}
func (GuidanceTaken) isEvent()    {}
func (GuidanceReturned) isEvent() {}
func (SpendUpdated) isEvent()     {}
func (CycleFinished) isEvent()    {}
func (WaitStarted) isEvent()      {}
func (WaitFinished) isEvent()     {}
func (Notice) isEvent()           {}
func (Heartbeat) isEvent()        {}

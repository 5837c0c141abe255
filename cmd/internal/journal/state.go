package journal

import (
	"cmp"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// The statuses that a run has besides the endings of an Attempt.
const (
	StatusRunning protocol.Status = "running"
	StatusPaused  protocol.Status = "paused"
	StatusWaiting protocol.Status = "waiting"
	StatusLost    protocol.Status = "lost" // its process died
)

// What keeps a State small, however long the run.
const (
	maxStateText = 4 << 10
	maxLabel     = 500
	maxRecent    = 50
	maxRoutes    = 50
	maxReceipts  = 32
	maxNotices   = 10
	maxFiles     = 100
	maxApplied   = 100
	maxNames     = 10
)

// State is state.json. Its size is bounded: lists hold only their latest items, and long
// texts are clipped. A [Run] has them in full.
type State struct {
	FormatVersion int             `json:"formatVersion"`
	ID            string          `json:"id"`
	Status        protocol.Status `json:"status"`
	Message       string          `json:"message,omitempty"` // the last answer, or why the run failed
	Task          string          `json:"task"`
	Title         string          `json:"title"`                  // one plain line: of the delivered work, or else of the task
	SummaryCycle  int             `json:"summaryCycle,omitempty"` // the cycle whose final message describes that work
	Warnings      []Warning       `json:"warnings"`

	Folder           string              `json:"folder"`
	RunDir           string              `json:"runDir"`
	Indexed          bool                `json:"indexed,omitempty"` // ID finds the run from any folder
	Workspace        string              `json:"workspace"`
	WorkDir          string              `json:"workDir"` // where in the workspace the agent starts
	Isolation        workspace.Isolation `json:"isolation"`
	Checkpoints      string              `json:"checkpoints,omitempty"` // the folder of their store
	WorkspaceRemoved bool                `json:"workspaceRemoved,omitempty"`
	Write            bool                `json:"write"`
	UntilDone        bool                `json:"untilDone,omitempty"`
	Sandbox          string              `json:"sandbox,omitempty"`      // what has confined the latest agent, in one line
	Confined         bool                `json:"confined,omitempty"`     // the run has asked for a sandbox
	RefusedHosts     []string            `json:"refusedHosts,omitempty"` // by a strict sandbox

	CreatedAt   protocol.Time   `json:"createdAt"`
	LastEventAt protocol.Time   `json:"lastEventAt"` // of the host's last frame, heartbeats aside
	EndedAt     protocol.Time   `json:"endedAt,omitzero"`
	AttemptAt   protocol.Time   `json:"attemptAt"`                   // when the latest Attempt began
	EarlierWork protocol.Millis `json:"earlierAttemptsMs,omitempty"` // how long those before it took

	protocol.Spend                // with what the open cycle has spent so far
	PlanUSD        protocol.Money `json:"planUsd"` // the part of SpentUSD that is not billed
	Settled        protocol.Spend `json:"settled"` // the sum of the ledger; all of Spend once no cycle is open
	Budget         *Budget        `json:"budget,omitempty"`
	Plan           budget.Plan    `json:"-"`                 // Budget, for arithmetic
	Samples        []Sample       `json:"samples,omitempty"` // for the burn rate, since the latest start, pause or wait

	Attempts   int    `json:"attempts"`
	AttemptID  string `json:"attemptId,omitempty"`
	Cycles     int    `json:"cycles"`          // finished ones
	Cycle      int    `json:"cycle,omitempty"` // the open one
	IdleCycles int    `json:"idleCycles"`      // the latest in a row that made no new tree

	Agent         string         `json:"agent,omitempty"`
	Model         string         `json:"model,omitempty"`
	Payer         string         `json:"payer,omitempty"`
	Billed        bool           `json:"billed"`
	RouteAttempts []RouteAttempt `json:"routeAttempts"`
	Sessions      []Session      `json:"sessions"`
	Paused        bool           `json:"paused"`
	WaitingUntil  protocol.Time  `json:"waitingUntil,omitzero"`
	WaitReason    string         `json:"waitReason,omitempty"`

	Plans    map[string][]protocol.PlanWindow `json:"plans,omitempty"` // by agent, as last reported
	Reserve  float64                          `json:"reserve,omitempty"`
	Deadline protocol.Time                    `json:"deadline,omitzero"`

	Judgement
	Verify  string   `json:"verify,omitempty"`  // the check's command
	Verdict *Verdict `json:"verdict,omitempty"` // the latest
	history.Trees

	Patch    *PatchState `json:"patch,omitempty"`
	PatchDue bool        `json:"patchDue,omitempty"` // an Attempt has started since the patch was written
	Applied  []Applied   `json:"applied,omitempty"`  // what is in the user's folder now, oldest first
	Branches []Applied   `json:"branches,omitempty"`

	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	// PullRequestDue says that the run was to end with a pull request, and has not got that far.
	PullRequestDue bool `json:"pullRequestDue,omitempty"`
	// PullRequestError says why the pull request that the run was to end with was not opened or updated.
	PullRequestError string `json:"pullRequestError,omitempty"`

	Receipts []Receipt  `json:"receipts,omitempty"`
	Notices  []string   `json:"notices,omitempty"`
	Errors   []string   `json:"errors,omitempty"` // the supervisor's own, since the latest Attempt began
	Recent   []Activity `json:"recent"`
}

// Live reports whether the run has yet to end.
func (s State) Live() bool {
	return s.Status == StatusRunning || s.Status == StatusPaused || s.Status == StatusWaiting
}

// CutShort reports whether the run has ended, but not as planned, so that its user may well resume it.
func (s State) CutShort() bool {
	return slices.Contains([]protocol.Status{StatusLost, protocol.StatusStopped, protocol.StatusBlocked, protocol.StatusFailed}, s.Status)
}

// Unfinished reports whether the run was to go on until its agent was done, and has ended before that.
func (s State) Unfinished() bool {
	return s.UntilDone && !s.Live() && s.Status != protocol.StatusDone
}

// AtPaidCap reports whether the run has ended for want of an agent that its cap on billed spend allows.
func (s State) AtPaidCap() bool {
	return (s.Status == protocol.StatusBlocked || s.Status == protocol.StatusOverage) && s.Plan.PaidCapReached(s.Spend) &&
		slices.ContainsFunc(s.RouteAttempts, func(a RouteAttempt) bool { return a.PaidCap })
}

// HasChanges reports whether the run has a patch that is not empty, or work that is not in a patch yet.
func (s State) HasChanges() bool {
	return s.Patch != nil && s.Patch.FileCount > 0 || s.PatchDue && s.Last != nil
}

// InFolder reports whether the user's folder has all of the run's patch.
func (s State) InFolder() bool {
	if s.Isolation == workspace.None {
		return true
	}
	n := len(s.Applied)
	return n > 0 && s.Patch != nil && !s.PatchDue && s.Applied[n-1].ToTree == s.Patch.ToTree
}

// IsBehind reports whether the run has a later result than the one that a branch or an apply was made from.
func (s State) IsBehind(made Applied) bool {
	tree := cmp.Or(made.Whole, made.ToTree)
	if p := s.Patch; p != nil && !s.PatchDue {
		return made.Cycle <= p.Cycle && tree != p.ToTree && tree != p.AllTree
	}
	return s.Last != nil && made.Cycle < s.Cycles && tree != s.Last.Tree
}

// BurnRate returns the recent spend per hour, or false if the run is not working or there is too little to go on.
func (s State) BurnRate(now time.Time) (protocol.Spend, bool) {
	if len(s.Samples) == 0 || s.Status != StatusRunning {
		return protocol.Spend{}, false
	}
	from := s.Samples[0]
	elapsed := now.Sub(from.At.Time)
	if elapsed < time.Second || s.Spend == from.Spend {
		return protocol.Spend{}, false
	}
	perHour := func(amount int64) int64 { return int64(max(float64(amount)/elapsed.Hours(), 0)) }
	recent := s.Sub(from.Spend)
	return protocol.Spend{
		SpentUSD:    protocol.Money(perHour(int64(recent.SpentUSD))),
		SpentTokens: perHour(recent.SpentTokens),
		PaidUSD:     protocol.Money(perHour(int64(recent.PaidUSD))),
	}, true
}

// Sample is the run's spend at an instant.
type Sample struct {
	At protocol.Time `json:"at"`
	protocol.Spend
}

// RouteAttempt is a candidate that was launched, or that gave way.
type RouteAttempt struct {
	At protocol.Time `json:"at"`
	protocol.RouteAttempted
}

// Verdict is the result of the check and the score on a cycle's tree. Cycle 0 is the start.
type Verdict struct {
	Cycle    int             `json:"cycle"`
	Passed   bool            `json:"passed"`
	Output   string          `json:"output,omitempty"`
	Duration protocol.Millis `json:"durationMs"`

	Grade        protocol.Grade `json:"grade"` // leaves the hold-out aside
	ChangedTests []string       `json:"changedTests,omitempty"`
	Score        *float64       `json:"score,omitempty"`
	Dropped      string         `json:"dropped,omitempty"` // why the tree was rolled back
}

func verdictOf(v protocol.VerifyFinished) *Verdict {
	return &Verdict{
		Cycle: v.Checkpoint.Cycle, Passed: v.Passed, Output: v.Output, Duration: v.Duration,
		Grade: v.Graded().Grade, ChangedTests: v.ChangedTests, Score: v.Score, Dropped: clip.Text(v.Dropped, maxLabel),
	}
}

// Receipt is the host's answer to an operator's action.
type Receipt struct {
	At            protocol.Time `json:"at"`
	AttemptID     string        `json:"attemptId"`
	InputSequence int64         `json:"inputSequence"`
	protocol.Intervention
	Applied  bool                  `json:"applied"`
	State    protocol.SessionState `json:"state"`
	Delivery protocol.Delivery     `json:"delivery,omitempty"`
	Message  string                `json:"message,omitempty"` // why it was rejected
}

// PatchState is the latest [PatchWritten], with only the first of its files.
type PatchState struct {
	Patch
	FileCount  int      `json:"fileCount"`
	Added      int      `json:"added"`
	Deleted    int      `json:"deleted"`
	Green      bool     `json:"green"`
	AllPath    string   `json:"allPath,omitempty"` // all.patch, if the patch stops short of the final tree
	AllTree    string   `json:"allTree,omitempty"`
	Secrets    []string `json:"secrets,omitempty"`
	Unproven   string   `json:"unproven,omitempty"`
	Unsearched []string `json:"unsearched,omitempty"`
	// Beside names the first of the files that are kept beside the patch, and BesideCount counts them all.
	Beside      []string `json:"beside,omitempty"`
	BesideCount int      `json:"besideCount,omitempty"`
	Findings
}

func newPatchState(written PatchWritten) *PatchState {
	p := &PatchState{
		Patch: written.Patch, FileCount: len(written.Patch.Files),
		Green: written.Green, Secrets: written.Secrets, Unproven: clip.Text(written.Unproven, maxLabel), Unsearched: written.Unsearched,
	}
	for _, file := range p.Files {
		p.Added += file.Added
		p.Deleted += file.Deleted
		if file.Beside != "" {
			p.BesideCount++
			if len(p.Beside) < maxNames {
				p.Beside = append(p.Beside, clip.Text(file.Path, maxLabel))
			}
		}
	}
	p.Findings = written.Findings
	p.Refs = clip.Latest(p.Refs, maxFiles)
	p.Files = append([]checkpoint.Change{}, p.Files[:min(len(p.Files), maxFiles)]...)
	if written.All != nil {
		p.AllPath, p.AllTree = written.All.Path, written.All.ToTree
	}
	return p
}

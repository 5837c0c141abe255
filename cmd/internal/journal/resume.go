package journal

import (
	"cmp"
	"maps"
	"slices"

	"example.com/runhost/protocol"
)

// These keep a Start far below the host's limit on a line.
const (
	carriedAnswers   = 5
	carriedGuidance  = 50
	maxGuidanceBytes = 32 << 10
)

// carried is what the next Attempt needs besides the state.
type carried struct {
	trees     map[string]bool
	setupDone bool
	launched  *protocol.AgentSession // the latest parent's
	worked    *protocol.AgentSession // the latest that did any work
	answers   []string
	guidance  []string
}

func (c *carried) record(e *Entry) {
	switch v := e.Value.(type) {
	case protocol.BaseRecorded:
		c.see(v.Checkpoint.Tree)
	case protocol.SetupFinished:
		c.setupDone = true
	case protocol.SessionStarted:
		if e.Child != "" {
			return
		}
		if c.launched = nil; v.HarnessSession != nil {
			c.launched = &protocol.AgentSession{Agent: e.Agent, HarnessSession: *v.HarnessSession}
		}
	case protocol.SpendUpdated:
		c.worked = c.launched
	case protocol.CycleFinished:
		if c.see(v.Tree); v.Answer != "" && v.Outcome != protocol.CycleFailed {
			c.worked, c.answers = c.launched, latest(append(c.answers, Clip(v.Answer, maxAnswer)), carriedAnswers)
		}
	case protocol.InterventionApplied:
		if text := v.Intervention.Action.Message; text != "" && v.Intervention.Target.Child == "" {
			c.guidance = latest(append(c.guidance, Clip(text, maxGuidanceBytes)), carriedGuidance)
		}
	}
}

func (c *carried) see(tree string) {
	if c.trees == nil {
		c.trees = map[string]bool{}
	}
	if tree != "" {
		c.trees[tree] = true
	}
}

// Resume returns what the run's next Attempt starts from. The spend includes that of a cycle
// that died, which the next Start settles if no [AttemptLost] has.
func (h *History) Resume() *protocol.Resume {
	s, c := h.State(false), h.carried
	return &protocol.Resume{
		Spend: s.Spend, Cycles: s.Cycles, IdleCycles: s.IdleCycles,
		Base: s.Base, Green: s.Green, Unverified: s.Verifying,
		TreesSeen: slices.Sorted(maps.Keys(c.trees)), SetupDone: c.setupDone,
		Session: cmp.Or(c.worked, c.launched), Answers: c.answers, Guidance: c.guidance,
	}
}

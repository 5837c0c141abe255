package host

import (
	"cmp"
	"fmt"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// parentLabel names the Attempt's nth parent session.
func (a *attempt) parentLabel(c protocol.Candidate, nth int) protocol.Session {
	label := protocol.Session{
		Kind: protocol.ParentSession, ID: "parent:" + a.spec.AttemptID, Agent: c.Agent,
		Brain: protocol.Brain{Harness: c.Agent, Model: cmp.Or(c.Model, "unknown"), Effort: c.Effort},
	}
	if nth > 1 {
		label.ID += fmt.Sprintf(":%d", nth)
	}
	if a.spec.Agent != nil {
		label.Agent = a.spec.Agent.Name
	}
	return label
}

// parentRequest says how to launch a candidate as the parent.
func (a *attempt) parentRequest(c protocol.Candidate) harness.Request {
	req := harness.Request{
		Model: c.Model, Provider: c.Provider, Effort: c.Effort, Auth: c.Auth, Args: c.Args,
		Task: a.spec.Task, Access: a.policy.access, Tools: a.subagentTools(),
	}
	if len(a.options.Route) == 0 && len(req.Tools) > 0 {
		req.Access = harness.DelegateOnly
	}
	req.Access = a.cfg.Registry.Describe(c).Access(req.Access)
	return req
}

func (a *attempt) requestedModel() string {
	first := a.candidates()[0]
	if len(a.options.Route) == 0 {
		return cmp.Or(first.Model, "pi/unknown")
	}
	return first.Agent + "/" + cmp.Or(first.Model, "default")
}

// candidates returns the route. Without one, the parent is the Pi that the Spec describes.
func (a *attempt) candidates() []protocol.Candidate {
	if len(a.options.Route) > 0 {
		return a.options.Route
	}
	pi := protocol.Candidate{Agent: "pi", Effort: a.spec.ParentEffort}
	if a.spec.ParentModel != nil {
		pi.Model = *a.spec.ParentModel
	}
	return []protocol.Candidate{pi}
}

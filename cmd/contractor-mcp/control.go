package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

// operator is who the journal says sent an action.
const operator = "mcp"

func (s *server) addControlTools() {
	add(s, tool{
		name: "contractor_steer", title: "Guide a run", destructive: true, openWorld: true,
		description: `Send guidance to a live run's agent, such as a correction or a new priority, and lift a pause. ` +
			`The agent acts on it as it does on the task.`,
	}, s.steer)
	add(s, tool{
		name: "contractor_pause", title: "Pause a run", idempotent: true,
		description: `Pause a live run at its next boundary, so that it spends nothing more; work in flight finishes first. ` +
			`contractor_continue or contractor_steer lifts the pause.`,
	}, s.sender(protocol.Interrupt))
	add(s, tool{
		name: "contractor_continue", title: "Continue a run", idempotent: true, openWorld: true,
		description: `Lift a run's pause, or have a run that waits for a usage limit try again now. For a run that has ended use contractor_resume.`,
	}, s.sender(protocol.Continue))
	add(s, tool{
		name: "contractor_stop", title: "Stop a run", destructive: true, idempotent: true,
		description: `End a live run now, cutting off what its agent is doing. The work so far is kept: this returns once the patch ` +
			`and the report are written, and the run can be applied or resumed.`,
	}, s.stop)
}

type actionInput struct {
	namedRun
	Session option.Opt[string] `json:"session" help:"A child session's id, as contractor_watch shows it (default: the run's main agent)."`
}

type steerInput struct {
	actionInput
	Message option.Opt[string] `json:"message" required:"true" help:"The guidance, in words for the agent."`
}

// receipt says that the run has accepted an action. A rejection is a tool error.
type receipt struct {
	RunID    string            `json:"runId"`
	Accepted bool              `json:"accepted"`
	Paused   bool              `json:"paused"`
	Delivery protocol.Delivery `json:"delivery,omitempty" jsonschema:"in-turn: the agent has the guidance now. next-turn: it gets it when its next turn starts."`
}

func (s *server) steer(ctx context.Context, _ *mcp.CallToolRequest, in steerInput) (receipt, error) {
	return s.send(ctx, in.actionInput, runs.Action{Kind: protocol.Steer, Message: in.Message.Value})
}

func (s *server) sender(kind protocol.ActionKind) func(context.Context, *mcp.CallToolRequest, actionInput) (receipt, error) {
	return func(ctx context.Context, _ *mcp.CallToolRequest, in actionInput) (receipt, error) {
		return s.send(ctx, in, runs.Action{Kind: kind})
	}
}

func (s *server) send(ctx context.Context, in actionInput, action runs.Action) (receipt, error) {
	run, err := s.find(anyRun(in.namedRun))
	if err == nil && action.Kind == protocol.Steer {
		err = s.root.confineRun(run)
	}
	if err != nil {
		return receipt{}, err
	}
	action.Session, action.Operator = in.Session.Value, operator
	answer, err := run.Send(ctx, action)
	switch {
	case errors.Is(err, runs.ErrNotLive):
		return receipt{}, fmt.Errorf("%w; contractor_resume starts it again", err)
	case err == nil && !answer.Applied:
		return receipt{}, fmt.Errorf("run %s rejected the action: %s", run.ID, answer.Message)
	}
	return receipt{run.ID, answer.Applied, answer.State.Paused, answer.Delivery}, err
}

func (s *server) stop(ctx context.Context, _ *mcp.CallToolRequest, in namedRun) (standing, error) {
	run, err := s.find(anyRun(in))
	if err != nil {
		return standing{}, err
	}
	state, err := run.Stop(ctx, operator)
	if errors.Is(err, runs.ErrNotLive) {
		state, err = run.State()
	}
	return standingOf(run, state), err
}

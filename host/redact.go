package host

import (
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

func newMasker(cfg Config) *secret.Masker {
	variables := slices.Clone(cfg.Env)
	for _, h := range cfg.Registry {
		if configured, ok := h.(harness.Configured); ok {
			variables = append(variables, configured.Variables()...)
		}
	}
	return secret.New(variables, cfg.Secrets...)
}

// redact masks the free text of a payload; ids stay as they are. Tool payloads and deltas
// are not its job: the former are masked before they are shortened, the latter across chunks.
func redact(mask *secret.Masker, payload protocol.Payload) protocol.Payload {
	switch p := payload.(type) {
	case protocol.SessionEvent:
		p.Event = redactEvent(mask, p.Event)
		return p
	case protocol.InterventionApplied:
		p.Intervention.Action.Message = mask.Text(p.Intervention.Action.Message)
		return p
	case protocol.InterventionRejected:
		p.Intervention.Action.Message = mask.Text(p.Intervention.Action.Message)
		p.Message = mask.Text(p.Message)
		return p
	case protocol.Final:
		p.Result.Message = mask.Text(p.Result.Message)
		p.Result.Facts = slices.Clone(p.Result.Facts)
		for i, fact := range p.Result.Facts {
			if commit, ok := fact.(protocol.Commit); ok {
				commit.Summary = mask.Text(commit.Summary)
				p.Result.Facts[i] = commit
			}
		}
		return p
	case protocol.Failed:
		p.Failure = redactFailure(mask, p.Failure)
		return p
	default:
		return payload
	}
}

func redactEvent(mask *secret.Masker, event protocol.Event) protocol.Event {
	switch e := event.(type) {
	case protocol.TextOutput:
		e.Text = mask.Text(e.Text)
		return e
	case protocol.RouteAttempted:
		e.Message = mask.Text(e.Message)
		return e
	case protocol.WaitStarted:
		e.Reason = mask.Text(e.Reason)
		return e
	case protocol.Notice:
		e.Message = mask.Text(e.Message)
		return e
	case protocol.CycleFinished:
		e.Answer = shortenText(mask.Text(e.Answer), maxPayload)
		return e
	default:
		return event
	}
}

func redactFailure(mask *secret.Masker, failure protocol.Failure) protocol.Failure {
	switch f := failure.(type) {
	case protocol.InfraFailure:
		return protocol.InfraFailure{Message: mask.Text(f.Message), Cause: mask.JSON(f.Cause)}
	case protocol.AgentFailure:
		return protocol.AgentFailure{Message: mask.Text(f.Message)}
	default:
		return failure
	}
}

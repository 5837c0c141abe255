package host

import (
	"cmp"
	"encoding/json"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// An ending is how an Attempt ends.
type ending struct {
	payload protocol.Payload
	status  protocol.Status
	err     error // what Run returns
}

var cancelled = ending{payload: protocol.Interrupted{}, status: protocol.StatusStopped}

const noAnswer = "The agent finished without a message."

func success(status protocol.Status, answer string, facts protocol.Facts) ending {
	result := protocol.Result{Message: cmp.Or(answer, noAnswer), Facts: facts}
	return ending{payload: protocol.Final{Result: result}, status: status}
}

func failure(status protocol.Status, f protocol.Failure) ending {
	return ending{payload: protocol.Failed{Failure: f}, status: status}
}

func blocked(reason string) ending {
	return failure(protocol.StatusBlocked, protocol.AgentFailure{Message: reason})
}

func infraFailure(err error) ending {
	cause, _ := json.Marshal(map[string]string{"name": "Error", "message": err.Error()}) // strings always encode
	return failure(protocol.StatusFailed, protocol.InfraFailure{Message: err.Error(), Cause: cause})
}

// hostFailure is an infrastructure failure that also fails the host's process.
func hostFailure(err error) ending {
	e := infraFailure(err)
	e.err = err
	return e
}

// sessionFailure tells an orchestrator whether a retry could help.
func sessionFailure(err error) ending {
	switch harness.Classify(err).Class {
	case harness.Auth, harness.Model, harness.Agent:
		return failure(protocol.StatusFailed, protocol.AgentFailure{Message: err.Error()})
	default:
		return infraFailure(err)
	}
}

func withSummary(terminal protocol.Payload, summary *protocol.Summary) protocol.Payload {
	switch p := terminal.(type) {
	case protocol.Final:
		p.Result.Effort = summary
		return p
	case protocol.Failed:
		p.Effort = summary
		return p
	default:
		return protocol.Interrupted{Effort: summary}
	}
}

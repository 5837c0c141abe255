package preflight

import (
	"cmp"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// Report is the outcome of a check. It says only what can be known offline: a credential
// that is present may still be refused by the provider.
type Report struct {
	Agent string
	harness.Readiness
	KeyFrom string         // where the variable that pays was set, if one pays and [Checker.Origin] knows
	Sandbox string         // what would confine it on this machine, in one line
	Gap     *harness.Error // nil if the agent is ready; its text is masked
}

// Detail says in a phrase, for a table, what is wrong with the agent or else who pays for it.
func (r Report) Detail() string {
	switch {
	case r.Gap != nil:
		return r.Gap.Error()
	case !r.Billing.Billed:
		return "on " + cmp.Or(r.Billing.Payer, "a plan")
	case r.Billing.Payer == "":
		return "what it reports counts as billed"
	}
	return "paid: bills " + r.key()
}

// String says the same as [Report.Detail] in a sentence.
func (r Report) String() string {
	switch {
	case r.Gap != nil:
		return r.Agent + " is not ready: " + r.Detail()
	case !r.Billing.Billed:
		return r.Agent + " is ready, " + r.Detail()
	case r.Billing.Payer == "":
		return r.Agent + " is ready; " + r.Detail()
	}
	return r.Agent + " is paid: it would bill " + r.key()
}

func (r Report) key() string {
	if r.KeyFrom == "" {
		return r.Billing.Payer
	}
	return r.Billing.Payer + ", from " + r.KeyFrom
}

// Answer returns the report as --preflight prints it.
func (r Report) Answer() protocol.Readiness {
	if r.Gap == nil {
		return protocol.Readiness{Kind: protocol.HarnessReady, Harness: r.Agent}
	}
	return protocol.Readiness{
		Kind: protocol.HarnessUnavailable, Harness: r.Agent,
		Capability: capabilityOf(r.Gap.Class), Message: r.Gap.Error(),
	}
}

// capabilityOf is empty for the failures that say nothing about the machine's set-up.
func capabilityOf(class harness.Class) protocol.Capability {
	switch class {
	case harness.Binary:
		return protocol.CapabilityBinary
	case harness.Version:
		return protocol.CapabilityVersion
	case harness.Auth, harness.Model, harness.Limit, harness.Agent:
		return protocol.CapabilityLogin
	default:
		return ""
	}
}

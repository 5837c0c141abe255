package protocol

// Readiness is the answer of --preflight.
type Readiness struct {
	Kind       ReadinessKind `json:"_tag"`
	Harness    string        `json:"harness"`
	Capability Capability    `json:"capability,omitempty"` // what is missing
	Message    string        `json:"message,omitempty"`    // how to mend it
	Sandbox    string        `json:"sandbox,omitempty"`    // what would confine a route's candidate that is ready; v6's answer has no room for it
}

// ReadinessKind says whether a harness can run.
type ReadinessKind string

// The answers of a preflight check.
const (
	HarnessReady       ReadinessKind = "HarnessReady"
	HarnessUnavailable ReadinessKind = "HarnessUnavailableError"
)

// Capability is something that a worker must provide.
type Capability string

// The capabilities. An unusable model or effort counts as a missing login.
const (
	CapabilityBinary  Capability = "binary"
	CapabilityVersion Capability = "version"
	CapabilityLogin   Capability = "login"
)

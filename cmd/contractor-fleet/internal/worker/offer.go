package worker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/protocol"
)

// pi is the built-in agent whose ordinary login is an API key.
const pi = "pi"

// Offer is what a worker's operator lets jobs use. Whoever submits a job chooses how it pays, but
// the bill goes to the operator. So by default a job gets only what was set up for its agent: a
// subscription, an executor row, or a key that Pi has stored, that is for the worker's own provider,
// or that the worker was told to pass on.
type Offer struct {
	// Defaults fills in what a job leaves out, and names the variables that agents get.
	Defaults option.Request
	// AllowPaid opens every other way to be billed.
	AllowPaid bool
}

func (o Offer) paid() bool { return o.AllowPaid || asksForKey(o.Defaults) }

func asksForKey(r option.Request) bool { return r.Auth.Value == string(protocol.AuthAPI) }

// admit returns a job's options as they hold on this worker, or why it does not take them.
func (o Offer) admit(r option.Request) (option.Request, error) {
	switch r = r.Over(o.Defaults); {
	case o.paid():
	case asksForKey(r) && strings.TrimSpace(r.Agent.Value) != pi:
		return r, errors.New(`auth "api" would bill its API key; start it with --allow-paid to offer that`)
	case r.AllowExtraUsage.Value:
		return r, errors.New("allow_extra_usage would bill its subscription's account; start it with --allow-paid to offer that")
	default:
		r.NoPaidFallback = option.Some(true)
	}
	return r, nil
}

// checkPayer refuses a key that merely happens to be in the worker's environment.
func (o Offer) checkPayer(payer string, run config.Resolved) error {
	if o.paid() || run.Tools.Origin(payer) == "" || slices.Contains(run.Launch.Options.PassEnv, payer) {
		return nil
	}
	return fmt.Errorf("it would bill %s; start the worker with --allow-paid or --env %[1]s to offer that", payer)
}

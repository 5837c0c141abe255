package pi

import (
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

// A route is the model that was asked for, and the ways in which it may be paid for.
type route struct {
	provider, model string // empty where Pi chooses
	byDefault       bool   // nor do the arguments name one
	key, plan       bool
}

func newRoute(req harness.Request) (route, error) {
	r := route{
		provider:  req.Provider,
		model:     req.Model,
		byDefault: req.Provider == "" && req.Model == "" && !slices.ContainsFunc(req.Args, namesModel),
		key:       req.Auth != protocol.AuthSubscription,
		plan:      req.Auth == protocol.AuthSubscription || req.Auth == "" && req.Access == harness.DelegateOnly,
	}
	if r.provider == "" && r.model != "" {
		if r.provider, r.model, _ = strings.Cut(req.Model, "/"); r.provider == "" || r.model == "" {
			return r, harness.Errorf(harness.Model,
				"Pi needs the provider of model %q: write it as provider/id, as `pi --list-models` lists them", req.Model)
		}
	}
	return r, nil
}

// environment returns Pi's variables.
func (r route) environment(env proc.Environment) []string {
	withheld := []string{"ANTHROPIC_OAUTH_TOKEN"} // a subscription, which Pi would report as an API key
	if !r.key || r.provider == planProvider {
		withheld = append(withheld, "OPENAI_API_KEY")
	}
	return env.Agent(variables(r.provider), withheld)
}

package pi

import (
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

// planProvider is the one provider that may be paid for by a subscription: ChatGPT's.
const planProvider = "openai-codex"

// A route is the model that was asked for, and the ways in which it may be paid for.
type route struct {
	provider, model string // empty where Pi chooses
	key, plan       bool
}

func newRoute(req harness.Request) (route, error) {
	r := route{
		provider: req.Provider,
		model:    req.Model,
		key:      req.Auth != protocol.AuthSubscription,
		plan:     req.Auth == protocol.AuthSubscription || req.Auth == "" && req.Access == harness.DelegateOnly,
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

// A catalog is what the extension found out about Pi and the model that would run.
type catalog struct {
	Version     string // Pi's; empty if the extension cannot tell
	Provider    string
	Model       string
	Models      []string // all of the provider's
	ConfigError string   // why models.json was not loaded
	Credential  credential
}

// A credential describes the provider's login, and holds no secret.
type credential struct {
	Configured bool
	OAuth      bool
	Source     string
	Label      string // the variable, if Source is "environment"
}

func (c catalog) name() string { return c.Provider + "/" + c.Model }

// checkModel requires the exact model that was asked for.
func (r route) checkModel(c catalog) error {
	var hint string
	if c.ConfigError != "" {
		hint = "; Pi also reports: " + c.ConfigError
	}
	known := slices.Contains(c.Models, c.Model)
	switch {
	case r.model == "" && !known:
		return harness.Errorf(harness.Auth, "Pi has no credential for any model: %s%s", keyMend(r.provider), hint)
	case r.provider != "" && r.provider != c.Provider:
		return harness.Errorf(harness.Model,
			"Pi would choose %s, not a model of %s: name one that `pi --list-models` lists", c.name(), r.provider)
	case len(c.Models) == 0:
		return harness.Errorf(harness.Model,
			"Pi knows no provider %q: correct the name, or define it in Pi's models.json%s", c.Provider, hint)
	case !known:
		return harness.Errorf(harness.Model,
			"Pi knows no model %s: name exactly one that `pi --list-models` lists%s, or define it in Pi's models.json%s",
			c.name(), c.similar(), hint)
	}
	return nil
}

// similar names a few models whose ids contain the wanted one, or are contained in it.
func (c catalog) similar() string {
	const most = 3
	ids := slices.DeleteFunc(slices.Clone(c.Models), func(id string) bool {
		return !strings.Contains(id, c.Model) && !strings.Contains(c.Model, id)
	})
	if len(ids) == 0 {
		return ""
	}
	return " (such as " + strings.Join(ids[:min(len(ids), most)], ", ") + ")"
}

// billing says who would pay, or why nobody may.
func (r route) billing(c catalog) (harness.Billing, error) {
	var problem string
	switch plan := c.Credential.OAuth && c.Provider == planProvider; {
	case plan && r.plan:
		return harness.Billing{Payer: "the ChatGPT plan in Pi's auth.json"}, nil
	case plan:
		problem = "Pi's login for " + planProvider + " is a ChatGPT subscription, and this session takes only an API key: " +
			"choose a provider that has one, such as openai"
	case !r.key, r.plan && c.Provider == planProvider && !c.Credential.Configured:
		problem = "Pi has no ChatGPT subscription for " + c.name() + ": run `pi`, enter `/login " + planProvider +
			"`, and choose a model of that provider"
	case c.Credential.OAuth:
		problem = fmt.Sprintf("Pi's login for %s is not an API key: run `pi` and enter `/logout`, then %s", c.Provider, keyMend(c.Provider))
	case !c.Credential.Configured && c.Credential.Source != "":
		problem = c.payer() + " is empty or cannot be read: correct it, and pass on any variable that it names (passEnv)"
	case !c.Credential.Configured:
		problem = fmt.Sprintf("Pi has no API key for %s: %s", c.Provider, keyMend(c.Provider))
	default:
		return harness.Billing{Billed: true, Payer: c.payer()}, nil
	}
	return harness.Billing{}, harness.Errorf(harness.Auth, "%s", problem)
}

func (c catalog) payer() string {
	switch c.Credential.Source {
	case "environment":
		return c.Credential.Label
	case "stored":
		return "the " + c.Provider + " key in Pi's auth.json"
	case "runtime":
		return "the key in Pi's arguments"
	default:
		return "the " + c.Provider + " key in Pi's models.json"
	}
}

func keyMend(provider string) string {
	const login = "run `pi` and enter `/login` to store a key"
	switch names := keyVariables[provider]; {
	case provider == "":
		return "set a provider's key, such as OPENROUTER_API_KEY, or " + login
	case len(names) > 0:
		return "set " + names[0] + ", or " + login
	}
	return login + ", or pass on the variable that Pi's models.json names (passEnv)"
}

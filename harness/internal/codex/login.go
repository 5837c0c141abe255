package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

const (
	codexKey  = "CODEX_API_KEY"
	openAIKey = "OPENAI_API_KEY"
)

var (
	ownNames = []string{"CODEX_HOME", "CODEX_SQLITE_HOME", "CODEX_CA_CERTIFICATE"}
	apiNames = []string{codexKey, openAIKey, "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"}
	// keyNames could each take the place of the user's ChatGPT login.
	keyNames = []string{codexKey, openAIKey, "CODEX_ACCESS_TOKEN"}
)

func environment(req harness.Request) []string {
	if req.Auth == protocol.AuthAPI {
		return req.Env.Agent(slices.Concat(ownNames, apiNames), nil)
	}
	return req.Env.Agent(ownNames, keyNames)
}

// Codex asks ChatGPT about a login, which takes under a second unless the network is silent.
const (
	loginSilence = 3 * time.Second
	loginTimeout = 10 * time.Second
)

// A payer is the key or the plan of a login. Whether a plan's requests are billed depends on its [quota].
type payer struct {
	harness.Billing
	allowance bool // it is a plan of a type that always includes usage
}

// login is the answer to account/read.
type login struct {
	Account            struct{ Type, PlanType string }
	RequiresOpenaiAuth bool // false for a provider of the user's own, which ignores the account
}

// A provider is an entry of model_providers in the user's settings.
type provider struct {
	EnvKey      string `json:"env_key"`
	BearerToken string `json:"experimental_bearer_token"`
}

// hasKey reports whether the provider's requests carry a key, even if it says that it needs the login.
func (p provider) hasKey() bool { return p.EnvKey != "" || p.BearerToken != "" }

// A connector starts the server's process with further flags.
type connector func(flags ...string) error

func (srv *server) readLogin(ctx context.Context) (found login, err error) {
	if srv.config.Providers[srv.config.Provider].hasKey() {
		return login{RequiresOpenaiAuth: false}, nil
	}
	bounded, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- srv.conn.Call(bounded, "account/read", object{"refreshToken": false}, &found) }()
	select {
	case err = <-done:
	case <-time.After(loginSilence):
		srv.sink.Notice(fmt.Sprintf("codex is waiting for ChatGPT to confirm its login, for up to %v", loginTimeout))
		err = <-done
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return found, harness.Errorf(harness.Server, "codex could not look up its account within %v; check the network and any proxy", loginTimeout)
	}
	return found, classifyRefusal(err, harness.Server, "look up its account")
}

// payByPlan insists on a ChatGPT login.
func (srv *server) payByPlan(ctx context.Context, env proc.Environment) (payer, error) {
	found, err := srv.readLogin(ctx)
	switch kind := found.Account.Type; {
	case err != nil:
	case !found.RequiresOpenaiAuth:
		err = harness.Errorf(harness.Auth, `codex is set to a model provider that no ChatGPT plan pays for; change model_provider in its config.toml, or choose auth "api"`)
	case kind == "":
		err = harness.Errorf(harness.Auth, "codex is not logged in, or its login has expired; run `codex login`%s",
			link.KeyAdvice(env, codexKey, openAIKey))
	case kind != "chatgpt":
		err = harness.Errorf(harness.Auth, "codex has a login of type %s, not a ChatGPT plan; run `codex login`, or choose auth \"api\" to pay by the token", kind)
	}
	return payer{harness.Billing{Payer: planName(found.Account.PlanType)}, link.HasAllowance(found.Account.PlanType)}, err
}

func planName(planType string) string {
	if planType == "" || planType == "unknown" {
		return "ChatGPT plan"
	}
	return "ChatGPT " + strings.ToUpper(planType[:1]) + planType[1:] + " plan"
}

// payByKey takes the first of CODEX_API_KEY, a login or provider that bills by the token, and
// OPENAI_API_KEY. That is the order of `codex exec`, which however ignores the last.
func (srv *server) payByKey(ctx context.Context, env proc.Environment, connect connector) (harness.Billing, error) {
	found, err := srv.readLogin(ctx)
	if err != nil && harness.Classify(err).Class != harness.Server { // a ChatGPT login that cannot be looked up does not matter here
		return harness.Billing{}, err
	}
	switch kind := cmp.Or(found.Account.Type, "chatgpt"); {
	case err == nil && !found.RequiresOpenaiAuth:
		return harness.Billing{Billed: true, Payer: "the model provider in Codex's settings"}, nil
	case env.Get(codexKey) != "":
		return srv.lendKey(ctx, env, codexKey, connect)
	case kind != "chatgpt":
		return harness.Billing{Billed: true, Payer: "Codex's API-key login"}, nil
	case env.Get(openAIKey) != "":
		return srv.lendKey(ctx, env, openAIKey, connect)
	}
	return harness.Billing{}, harness.Errorf(harness.Auth, "codex has no API key; set %s or %s, or run `codex login --with-api-key`", codexKey, openAIKey)
}

// lendKey hands a key to a process that keeps logins in memory alone, since the app server reads
// none from its environment. The user's auth.json is neither read nor written.
func (srv *server) lendKey(ctx context.Context, env proc.Environment, name string, connect connector) (harness.Billing, error) {
	if err := connect("-c", `cli_auth_credentials_store="ephemeral"`); err != nil {
		return harness.Billing{}, err
	}
	err := srv.conn.Call(ctx, "account/login/start", object{"type": "apiKey", "apiKey": env.Get(name)}, nil)
	return harness.Billing{Billed: true, Payer: name}, classifyRefusal(err, harness.Auth, "use "+name)
}

// loginChanged ends a session on a plan once the plan no longer pays for it.
func (s *session) loginChanged(mode string) {
	if s.payer.Billed || mode == "chatgpt" || mode == "chatgptAuthTokens" {
		return
	}
	s.failure = harness.Errorf(harness.Auth, "codex lost its ChatGPT login (it now has %s); run `codex login`", cmp.Or(mode, "none"))
	s.halt(s.failure)
}

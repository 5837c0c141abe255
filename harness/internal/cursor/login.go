package cursor

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/symptom"
	"example.com/runhost/protocol"
)

const (
	apiKey    = "CURSOR_API_KEY"
	loginMend = "run `agent login`, or set " + apiKey + " and choose auth api"
)

// errUnreadable says that the CLI's answer about its login is in no known form.
var errUnreadable = errors.New("cannot tell whether Cursor is logged in")

func billing(byKey bool) harness.Billing {
	if byKey {
		return harness.Billing{Billed: true, Payer: apiKey}
	}
	return harness.Billing{Payer: "Cursor plan"}
}

func checkLogin(ctx context.Context, req harness.Request, cli link.CLI) error {
	if req.Auth == protocol.AuthAPI {
		return checkKey(ctx, req, cli)
	}
	result, err := link.Probe(ctx, req, with(cli, "status", "--format", "json"))
	if err != nil {
		return err
	}
	answer := gjson.GetBytes(result.Stdout, "isAuthenticated")
	words := strings.ToLower(string(result.Stdout) + result.Stderr) // older versions answer only in words
	switch {
	case answer.Type == gjson.True:
		return nil
	case answer.Type == gjson.False || symptom.Class(words, harness.Agent) == harness.Auth:
		return harness.Errorf(harness.Auth, "Cursor is not logged in; %s", loginMend)
	case strings.Contains(words, "logged in"):
		return nil
	}
	return fmt.Errorf("%w: `%s status` ended with %s %s", errUnreadable, cli.Argv[0], result.Exit, result.Stderr)
}

// checkKey lists the models, since `status` can deny a key that works.
func checkKey(ctx context.Context, req harness.Request, cli link.CLI) error {
	if req.Env.Get(apiKey) == "" {
		return harness.Errorf(harness.Auth, "auth api needs %s; set it, or run `agent login` and use the subscription", apiKey)
	}
	result, err := link.Probe(ctx, req, with(cli, "models"))
	switch {
	case err != nil || result.Exit.Success():
		return err
	case symptom.Class(result.Stderr, harness.Agent) == harness.Auth:
		return harness.Errorf(harness.Auth, "Cursor refused %s; set it to a valid key: %s", apiKey, result.Stderr)
	}
	return fmt.Errorf("%w: `%s models` ended with %s %s", errUnreadable, cli.Argv[0], result.Exit, result.Stderr)
}

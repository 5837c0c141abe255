// Package cursor drives the Cursor Agent CLI in print mode, with one process for each turn.
package cursor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/symptom"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

const (
	apiKey    = "CURSOR_API_KEY"
	install   = "install the Cursor CLI, as cursor.com/docs/cli/installation describes"
	loginMend = "run `agent login`, or set " + apiKey + " and choose auth api"
)

// errUnreadable says that the CLI's answer about its login is in no known form.
var errUnreadable = errors.New("cannot tell whether Cursor is logged in")

// Harness runs the Cursor Agent CLI.
type Harness struct{}

// Check implements [harness.Harness]. Only a turn can tell whether the model is accepted.
func (Harness) Check(ctx context.Context, req harness.Request) (harness.Readiness, error) {
	cli := locate(req)
	version, err := link.Version(ctx, req, with(cli, "--version"), "")
	if err != nil {
		return harness.Readiness{}, err
	}
	if err := checkLogin(ctx, req, cli); err != nil {
		return harness.Readiness{}, err
	}
	return harness.Readiness{Version: version, Model: req.Model, Billing: billing(req.Auth == protocol.AuthAPI)}, nil
}

// Open implements [harness.Harness]. If the login cannot be read, the first turn settles it.
func (Harness) Open(ctx context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	cli := locate(req)
	if err := checkLogin(ctx, req, cli); err != nil && !errors.Is(err, errUnreadable) {
		return nil, err
	}
	s := newSession(req, sink)
	sink.Identify(s.identity)
	link.NoteWithheld(sink, req.Env, cli.Env)
	if req.Effort != "" {
		sink.Notice("Cursor has no setting for effort; choose a model that names one")
	}
	if len(req.Tools) > 0 {
		sink.Notice("Cursor cannot call the host's tools, so it works without them")
	}
	return s, nil
}

// ImpliesWrite implements [harness.WriteImplier].
func (Harness) ImpliesWrite(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return arg == "--force" || arg == "-f" || arg == "--yolo" })
}

// locate prefers the longer of the CLI's two names, since other programs are called agent too.
func locate(req harness.Request) link.CLI {
	own, withheld := []string{"CURSOR_CONFIG_DIR", apiKey}, []string{apiKey}
	if req.Auth == protocol.AuthAPI {
		withheld = nil
	}
	cli := link.CLI{Argv: []string{"cursor-agent"}, Env: req.Env.Agent(own, withheld), Install: install}
	if _, err := proc.LookPath(cli.Argv[0], req.Dir, cli.Env); err != nil {
		cli.Argv[0] = "agent"
	}
	return cli
}

func with(cli link.CLI, args ...string) link.CLI {
	cli.Argv = slices.Concat(cli.Argv, args)
	return cli
}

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
	if key, _ := req.Env.Lookup(apiKey); key == "" {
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

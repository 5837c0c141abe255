package codex

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

const (
	// minVersion is the oldest CLI on which the tests have run. Under 0.144.0, a turn's folder brings no AGENTS.md.
	minVersion = "0.153.4"
	install    = "install it with `npm install -g @openai/codex`"
	clientName = "runhost"
)

// defaults come before the user's own settings on the command line.
var defaults = []string{
	"-c", "features.instant_interrupt=false", // guidance would abandon a response, and its usage with it
	"-c", "features.unbounded_connection_retries=false",
	"-c", "features.goals=false", // a goal starts turns of its own
	"-c", "features.memories=false", // writing them takes requests that are never reported
	"-c", "sandbox_workspace_write.network_access=true",
}

// object is a JSON object on its way to Codex.
type object = map[string]any

// A server is a running `codex app-server` whose login, model and effort were checked.
type server struct {
	sink        harness.Sink
	link        *link.Link
	conn        *jsonrpc.Conn
	dir         string // where it runs
	home        string // its CODEX_HOME
	opts        options
	config      userConfig
	ready       harness.Readiness
	catalog     []model
	payer       payer
	launchQuota quota // of the plan that pays
}

// start is all that Check and Open have in common. On an error, no process is left.
func start(ctx context.Context, req harness.Request, sink harness.Sink, handlers jsonrpc.Handlers) (*server, error) {
	opts, err := resolveOptions(req)
	if err != nil {
		return nil, err
	}
	if req.Launcher.Sandbox, err = outerSandbox(req, opts); err != nil {
		return nil, err
	}
	req.Dir = neutralDir(req)
	srv := &server{sink: sink, dir: req.Dir, opts: opts}
	if srv.ready.Version, err = version(ctx, req); err != nil {
		return nil, err
	}
	connect := func(flags ...string) error { return srv.connect(ctx, req, sink, handlers, flags) }
	switch err = connect(); {
	case err != nil:
	case req.Auth == protocol.AuthAPI:
		srv.payer.Billing, err = srv.payByKey(ctx, req.Env, connect)
	default:
		if srv.payer, err = srv.payByPlan(ctx, req.Env); err == nil {
			srv.launchQuota = srv.readQuota(ctx)
		}
	}
	if err == nil {
		srv.ready.Billing, srv.ready.Windows = srv.launchQuota.billing(srv.payer), srv.launchQuota.windows()
		srv.ready.Model, err = srv.checkModel(ctx)
	}
	if err != nil {
		if srv.link != nil {
			srv.link.Close(ctx)
		}
		return nil, err
	}
	return srv, nil
}

// neutralDir returns a folder that has no project settings: the user's home, or else the root.
func neutralDir(req harness.Request) string {
	home := req.Env.Home()
	if info, err := os.Stat(home); err == nil && info.IsDir() {
		return home
	}
	return filepath.VolumeName(req.Dir) + string(filepath.Separator)
}

func command(req harness.Request, args ...string) link.CLI {
	return link.CLI{Argv: append([]string{"codex"}, args...), Env: environment(req), Install: install}
}

// version keeps what a broken CLI printed out of the error, which a readiness report passes on.
func version(ctx context.Context, req harness.Request) (string, error) {
	found, err := link.Version(ctx, req, command(req, "--version"), minVersion)
	if err != nil && harness.Classify(err).Class == harness.Binary && !errors.Is(err, proc.ErrNotFound) {
		req.Log.Warn("codex does not start", "error", err)
		return "", harness.Errorf(harness.Binary, "`codex --version` fails; run it to see why, or %s", install)
	}
	return found, err
}

// connect starts the process, in place of any earlier one, shakes hands and reads the settings.
func (srv *server) connect(ctx context.Context, req harness.Request, sink harness.Sink, handlers jsonrpc.Handlers, flags []string) error {
	if srv.link != nil {
		srv.link.Close(ctx)
	}
	args := slices.Concat([]string{"app-server", "--stdio"}, defaults, srv.opts.flags, flags)
	started, err := link.Start(req, sink, command(req, args...))
	if err != nil {
		return err
	}
	srv.link, srv.conn = started, jsonrpc.New(started, jsonrpc.Bare)
	srv.conn.Listen(handlers)

	unread := []string{"item/commandExecution/outputDelta", "item/reasoning/summaryTextDelta", "item/reasoning/textDelta", "turn/diff/updated"}
	if !req.Deltas {
		unread = append(unread, "item/agentMessage/delta")
	}
	var greeting struct{ CodexHome string }
	err = srv.conn.Call(ctx, "initialize", object{
		"clientInfo":   object{"name": clientName, "version": "1"},
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": unread},
	}, &greeting)
	if err != nil {
		return err
	}
	srv.home = greeting.CodexHome
	if err := srv.conn.Notify(ctx, "initialized", nil); err != nil {
		return err
	}
	return srv.readConfig(ctx) // first, since settings that Codex rejects fail every other call too, with no reason
}

// userConfig is the part of the user's settings that a session depends on.
type userConfig struct {
	Model      string
	MCPServers map[string]mcpServer `json:"mcp_servers"`
	Provider   string               `json:"model_provider"`
	Providers  map[string]provider  `json:"model_providers"`
}

type mcpServer struct {
	Command string // empty for one at a URL
}

func (srv *server) readConfig(ctx context.Context) error {
	var answer struct{ Config userConfig }
	err := srv.conn.Call(ctx, "config/read", object{}, &answer)
	srv.config = answer.Config
	return classifyRefusal(err, harness.Agent, "read its settings")
}

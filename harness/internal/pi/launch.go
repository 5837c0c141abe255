package pi

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/project"
)

const (
	// minVersion is the oldest Pi that is known to have every event the extension relies on.
	minVersion = "1.10.0"
	install    = "install it with `npm install -g @earendil-works/pi-coding-agent`, on Node 22.19 or later"
)

//go:embed extension.mjs
var extension []byte

const extensionFile = "extension.mjs"

// launch starts Pi with a folder of its own in the state folder.
func launch(req harness.Request, sink harness.Sink, route route, flags []string) (s *session, err error) {
	dir, err := os.MkdirTemp(req.StateDir, "pi-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for Pi: %w", err)
	}
	req.Launcher.Sandbox = req.Launcher.Sandbox.Allowing(dir)
	s = &session{req: req, sink: sink, dir: dir, env: route.environment(req.Env)}
	link.NoteWithheld(sink, req.Env, s.env)
	defer func() {
		if err != nil {
			os.RemoveAll(dir)
		}
	}()
	folders := project.Around(req.Dir)
	noteLeftOut(sink, folders)
	argv, err := commandLine(req, dir)
	if err != nil {
		return nil, err
	}
	if err := writeExtension(dir, route, req, folders.Top()); err != nil {
		return nil, fmt.Errorf("write Pi's extension: %w", err)
	}
	if s.link, err = link.Start(req, sink, s.cli(slices.Concat(argv, skillFlags(folders), flags, req.Args)...)); err != nil {
		return nil, err
	}
	s.link.Listen(s.handle)
	return s, nil
}

func (s *session) cli(args ...string) link.CLI {
	return link.CLI{Argv: append([]string{"pi"}, args...), Env: s.env, Install: install}
}

// commandLine returns the arguments that precede the request's own. It names no model: Pi's
// flag would match loosely, so that is set over RPC.
func commandLine(req harness.Request, dir string) ([]string, error) {
	if err := checkArgs(req); err != nil {
		return nil, err
	}
	// Pi runs elsewhere, and without --session-dir even an untrusted project decides where sessions go.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	argv := []string{
		"--mode", "rpc", "--no-approve", "--no-extensions",
		"--extension", filepath.Join(dir, extensionFile), "--session-dir", dir,
	}
	if req.Resume != "" {
		if info, err := os.Stat(req.Resume); err != nil || !info.Mode().IsRegular() {
			return nil, harness.Errorf(harness.Agent, "Pi's session file %s is gone, so the session cannot be resumed", req.Resume)
		}
		// With --session, tools would run where the session began, even if the checkout has moved.
		argv = append(argv, "--fork", req.Resume)
	}
	return append(argv, toolFlags(req)...), nil
}

func toolFlags(req harness.Request) []string {
	var names []string
	switch req.Access {
	case harness.Write:
		return nil
	case harness.ReadOnly:
		names = []string{"read", "grep", "find", "ls"}
	}
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	if len(names) == 0 {
		return []string{"--no-tools"}
	}
	return []string{"--tools", strings.Join(names, ",")}
}

func writeExtension(dir string, route route, req harness.Request, top string) error {
	type declaration struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	}
	declarations := make([]declaration, len(req.Tools))
	for i, tool := range req.Tools {
		declarations[i] = declaration{tool.Name, tool.Description, tool.Parameters}
	}
	setup, err := json.Marshal(object{
		"provider": route.provider, "model": route.model, "byDefault": route.byDefault, "tools": declarations,
		"readable": append([]string{top}, req.Readable...), "readOnly": req.Access == harness.ReadOnly,
	})
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "setup.json"), setup, 0o600),
		os.WriteFile(filepath.Join(dir, extensionFile), extension, 0o600),
	)
}

// start launches Pi and settles its model, effort and payer. On an error nothing is left.
func start(ctx context.Context, req harness.Request, sink harness.Sink, flags ...string) (s *session, ready harness.Readiness, err error) {
	route, err := newRoute(req)
	if err != nil {
		return nil, ready, err
	}
	defer preventMigration(req.Dir)()
	if s, err = launch(req, sink, route, flags); err != nil {
		return nil, ready, err
	}
	var identity harness.Identity
	if ready.Version, err = s.greet(ctx); err == nil {
		identity, err = s.configure(ctx, route)
	}
	if err != nil {
		s.abandon(ctx)
		return nil, ready, err
	}
	sink.Identify(identity)
	ready.Model, ready.Billing = identity.Model, identity.Billing
	return s, ready, nil
}

// preventMigration keeps a Pi that starts from renaming the project's .pi/commands to .pi/prompts, which
// would pass for the agent's work. It does so only where the latter is absent, and git sees no empty folder.
func preventMigration(dir string) (release func()) {
	prompts := filepath.Join(dir, ".pi", "prompts")
	if _, err := os.Stat(filepath.Join(dir, ".pi", "commands")); err != nil {
		return func() {}
	}
	starting.Lock()
	defer starting.Unlock()
	if starting.in[prompts] == 0 && os.Mkdir(prompts, 0o777) != nil {
		return func() {}
	}
	starting.in[prompts]++
	return func() {
		starting.Lock()
		defer starting.Unlock()
		if starting.in[prompts]--; starting.in[prompts] == 0 {
			delete(starting.in, prompts)
			_ = os.Remove(prompts) // it stays if somebody has put a file there
		}
	}
}

// starting counts the launches that need each such folder, since children start side by side.
var starting = struct {
	sync.Mutex
	in map[string]int
}{in: map[string]int{}}

// abandon ends a session that has had no turn, and removes its files.
func (s *session) abandon(ctx context.Context) {
	s.link.Close(ctx)
	os.RemoveAll(s.dir)
}

// greet waits until Pi and the extension have started, and returns Pi's version.
func (s *session) greet(ctx context.Context) (version string, err error) {
	// Pi reads no command before its extensions have started, so the catalog precedes this answer.
	_, err = s.call(ctx, "get_state", nil)
	switch found := s.catalog.Load(); {
	case err != nil && s.link.Err() == nil:
		return "", err
	case err == nil && found == nil:
		err = harness.Errorf(harness.Crash, "Pi did not start the host's extension: %s", s.link.StderrTail())
	case err == nil && link.CompareVersions(found.Version, minVersion) >= 0:
		return found.Version, nil
	}
	// Asking costs as much as a launch. It is worth that now: a broken or old Pi explains any failure best.
	version, unfit := link.Version(ctx, s.req, s.cli("--version"), minVersion)
	return version, cmp.Or(unfit, err)
}

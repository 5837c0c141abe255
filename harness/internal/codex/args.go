package codex

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// options are a request's choices in the terms of the app server.
type options struct {
	model   string
	effort  string
	sandbox sandboxMode
	addDirs []string
	flags   []string // what `codex app-server` takes as it is
}

// resolveOptions joins a request with its arguments, which have the last word.
func resolveOptions(req harness.Request) (options, error) {
	opts, err := parseArgs(req.Args)
	if err != nil {
		return opts, &harness.Error{Class: harness.Agent, Err: err}
	}
	effort := string(req.Effort)
	if req.Effort == protocol.EffortOff {
		effort = "none"
	}
	sandbox := readOnly
	if req.Access == harness.Write {
		sandbox = fullAccess
	}
	opts.model, opts.effort, opts.sandbox = cmp.Or(opts.model, req.Model), cmp.Or(opts.effort, effort), cmp.Or(opts.sandbox, sandbox)
	if req.Access == harness.DelegateOnly && opts.sandbox.writable() {
		return opts, harness.Errorf(harness.Agent, "codex may only delegate here, so it cannot have the sandbox %s; remove that argument", opts.sandbox)
	}
	return opts, nil
}

// A flag is an argument of `codex` or `codex exec` that a session can honour.
type flag struct {
	takesValue bool
	apply      func(o *options, value string) error
}

var shortFlags = map[string]string{"-a": "--ask-for-approval", "-c": "--config", "-m": "--model", "-s": "--sandbox"}

var flags = map[string]flag{
	"--add-dir":          {true, func(o *options, dir string) error { o.addDirs = append(o.addDirs, dir); return nil }},
	"--ask-for-approval": {true, func(_ *options, policy string) error { return checkApproval(policy) }},
	"--config":           {true, (*options).configure},
	"--disable":          {true, func(o *options, feature string) error { return o.configure("features." + feature + "=false") }},
	"--enable":           {true, func(o *options, feature string) error { return o.configure("features." + feature + "=true") }},
	"--model":            {true, func(o *options, model string) error { o.model = model; return nil }},
	"--sandbox":          {true, (*options).setSandbox},
	"--strict-config":    {false, func(o *options, _ string) error { o.flags = append(o.flags, "--strict-config"); return nil }},

	"--dangerously-bypass-approvals-and-sandbox": shorthand("sandbox_mode=" + string(fullAccess)),
	"--yolo":      shorthand("sandbox_mode=" + string(fullAccess)),
	"--full-auto": shorthand("sandbox_mode=" + string(workspaceWrite)),
	"--search":    shorthand(`web_search="live"`),

	// These change nothing for a session without a terminal.
	"--color":               {true, ignore},
	"--json":                {false, ignore},
	"--no-alt-screen":       {false, ignore},
	"--no-daemon":           {false, ignore},
	"--skip-git-repo-check": {false, ignore},
}

func shorthand(setting string) flag {
	return flag{apply: func(o *options, _ string) error { return o.configure(setting) }}
}

func ignore(*options, string) error { return nil }

func parseArgs(args []string) (options, error) {
	var opts options
	for i := 0; i < len(args); i++ {
		name, value, hasValue := splitArg(args[i])
		f, known := flags[name]
		switch {
		case !known:
			return opts, fmt.Errorf("codex argument %q cannot be honoured in a supervised session; "+
				"use --model, --sandbox, --full-auto, --add-dir, --search, --enable, --disable or -c KEY=VALUE", args[i])
		case hasValue && !f.takesValue:
			return opts, fmt.Errorf("codex argument %s takes no value", name)
		case f.takesValue && !hasValue && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			i++
			value = args[i]
		}
		if f.takesValue && value == "" {
			return opts, fmt.Errorf("codex argument %s needs a value", name)
		}
		if err := f.apply(&opts, value); err != nil {
			return opts, fmt.Errorf("codex argument %s: %w", name, err)
		}
	}
	return opts, nil
}

// splitArg returns a flag's long name, and the value in `--name=value`, `-n=value` or `-nvalue`.
func splitArg(arg string) (name, value string, hasValue bool) {
	if long, ok := shortFlags[arg[:min(len(arg), 2)]]; ok {
		return long, strings.TrimPrefix(arg[2:], "="), len(arg) > 2
	}
	return strings.Cut(arg, "=")
}

// configure takes a `-c` setting. Those that a thread's own parameters would override are translated.
func (o *options) configure(setting string) error {
	key, value, ok := strings.Cut(setting, "=")
	if key = strings.TrimSpace(key); !ok || key == "" || key[0] == '-' { // Codex would take that for a flag
		return errors.New("write it as KEY=VALUE")
	}
	switch text := strings.Trim(strings.TrimSpace(value), `"'`); key {
	case "model":
		o.model = text
	case "model_reasoning_effort":
		o.effort = text
	case "sandbox_mode":
		return o.setSandbox(text)
	case "approval_policy":
		return checkApproval(text)
	case "approvals_reviewer":
		return errors.New("the host answers approvals itself; remove approvals_reviewer")
	case "forced_login_method":
		return errors.New("forced_login_method can make Codex delete its login; set the route's auth instead")
	default:
		o.flags = append(o.flags, "-c", setting)
	}
	return nil
}

func (o *options) setSandbox(mode string) error {
	if _, ok := policyTypes[sandboxMode(mode)]; !ok {
		return fmt.Errorf("%q is no sandbox; use %s, %s or %s", mode, readOnly, workspaceWrite, fullAccess)
	}
	o.sandbox = sandboxMode(mode)
	return nil
}

// checkApproval accepts the policies that a session meets anyway, since it never asks a person.
func checkApproval(policy string) error {
	if policy == "never" || policy == "on-request" || policy == "on-failure" {
		return nil
	}
	return fmt.Errorf("the policy %q needs a person to approve commands; use never or on-request, and limit the agent with --sandbox", policy)
}

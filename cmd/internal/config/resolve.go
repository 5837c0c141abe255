package config

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/textfile"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// maxTaskSize keeps a Start within an inbound line, however its task is escaped.
const maxTaskSize = 2 << 20

// Caller is the process that a [option.Request] comes from.
type Caller struct {
	Dir   string // absolute; the request's cwd, task file and env files are relative to it
	Env   []string
	Stdin io.Reader // for a task file named "-"; nil refuses that name

	Spelling option.Spelling // of the options in notices

	Progress func(string) // if set, is told what an agent has to say while it is checked, such as what it waits for

	// IsUser says that a person wrote the request, so that to name an agent of the project is to accept it.
	IsUser bool
	// Ask, if set, shows the user the files that need trust, and reports whether they give it.
	Ask func(context.Context, []Trusted) bool

	Executors     string // a file of rows to use instead of the project's; it needs no trust
	IgnoreProject bool   // read nothing from the folder's .contractor, as for a stranger's clone
}

// Path returns the file that a request from c means by name, which may be relative or start with ~.
func (c Caller) Path(name string) string { return absolute(name, c.Dir, c.Env) }

// Resolved is a launch that is ready to start.
type Resolved struct {
	Launch  Launch
	Tools   Tools
	Plan    budget.Plan
	Notices []string // what the user should hear at launch

	Progress func(string) // as in [Caller]

	paidOut   bool     // nothing may be billed, which a launch without a budget cannot tell by its Plan
	unchecked []string // agents that must not be started, not even to check them
}

// Resolve lays what was asked over the project's configuration and the defaults, and checks the result. It starts
// and writes nothing. What the user can correct is an [*option.UsageError].
func Resolve(ctx context.Context, asked option.Request, caller Caller) (Resolved, error) {
	if err := RefuseNested(caller.Env); err != nil {
		return Resolved{}, err
	}
	return Preview(ctx, asked, caller)
}

// Preview is [Resolve] for a launch that will not be started, so it works inside a run too.
func Preview(ctx context.Context, asked option.Request, caller Caller) (Resolved, error) {
	p, r, err := configure(ctx, asked, caller)
	if err != nil {
		return Resolved{}, err
	}
	if r.Task.Value, err = readTask(r, caller); err != nil {
		return Resolved{}, err
	}
	if err := cmp.Or(checkTask(r), checkNames(r), option.Spelled(checkRoute(r), p.spelling(asked)), checkAgent(r), p.checkKnown(r)); err != nil {
		return Resolved{}, err
	}
	if err := p.vetRepository(ctx); err != nil {
		return Resolved{}, err
	}
	route, err := p.route(r)
	if err != nil {
		return Resolved{}, err
	}
	res, err := p.launch(ctx, r, route)
	if err != nil {
		return Resolved{}, err
	}
	dropUnasked(&res.Launch.Options, asked)
	if err := checkJudging(res.Launch.Options, res.Launch.Isolation); err != nil {
		return Resolved{}, option.Spelled(err, p.spelling(asked))
	}
	if res.Launch.Options.Deadline.Time, err = option.Deadline(r.Deadline.Value, time.Now()); err != nil {
		return Resolved{}, option.Spelled(err, p.spelling(asked))
	}
	if res.Launch.Options.Budget, res.Plan, err = planBudget(r, res.Tools.Prices); err != nil {
		return Resolved{}, option.Spelled(err, p.spelling(asked))
	}
	idle, err := p.checkSandbox(r)
	if err != nil {
		return Resolved{}, err
	}
	if err := res.checkHoldout(ctx); err != nil {
		return Resolved{}, option.Spelled(err, p.spelling(asked))
	}
	hooks, err := p.vetHooks(ctx, res.Launch)
	if err != nil {
		return Resolved{}, err
	}
	if err := res.planPullRequest(ctx, r, caller); err != nil {
		return Resolved{}, err
	}
	if executors := res.Launch.Executors; r.DryRun.Value && executors != nil {
		res.unchecked = executors.only()
	}
	res.Notices = slices.Concat(res.Notices, p.acceptedNotice(ctx), hooks, p.passedOver())
	for _, notice := range res.Tools.Notices {
		res.Notices = append(res.Notices, caller.Spelling.Message(notice))
	}
	res.Notices = slices.Concat(res.Notices, idle, surprises(r, res, caller.Spelling))
	return res, nil
}

// Inventory is Resolve for looking at agents rather than running one. It needs no task and no budget,
// and the launch's route lists every agent of the project, each as it would run if it were named.
// Rows that are not trusted are left out, with a notice.
func Inventory(ctx context.Context, r option.Request, caller Caller) (Resolved, error) {
	p, r, err := configure(ctx, r, caller)
	if err != nil {
		return Resolved{}, err
	}
	if err := checkNames(r); err != nil {
		return Resolved{}, err
	}
	var notices []string
	if _, err := p.executors(ctx); errors.Is(err, errUntrusted) {
		p.rows, notices = nil, []string{err.Error()}
	}
	r.Review = option.Opt[string]{}
	var route []protocol.Candidate
	for _, agent := range p.agentNames() {
		r.Agent = option.Some(agent)
		route = append(route, p.candidate(r, agent))
	}
	res, err := p.launch(ctx, r, route)
	res.Notices = slices.Concat(res.Notices, notices, p.hookNotices(ctx))
	return res, err
}

// configure opens the request's project, and lays the request over its config.
func configure(ctx context.Context, r option.Request, caller Caller) (*project, option.Request, error) {
	p, err := openProject(ctx, caller.Path(r.Cwd.Value), caller)
	if err != nil {
		return nil, r, err
	}
	if err := p.vetConfig(ctx, r); err != nil {
		return nil, r, err
	}
	r = r.Over(p.defaults)
	if r.Command.IsSet {
		p.shellAgents[generic] = ShellAgent{Command: r.Command.Value}
	}
	return p, r, nil
}

func (p *project) checkKnown(r option.Request) error {
	for _, agent := range NamedAgents(r) {
		switch known := append(p.agentNames(), auto); {
		case slices.Contains(known, agent):
		case agent == generic:
			return option.Usagef("the generic agent needs %s, such as 'my-agent --prompt {{prompt}}'", option.Name("command"))
		default:
			return option.Unknown("agent", agent, names(append(known, generic)))
		}
	}
	return nil
}

func readTask(r option.Request, caller Caller) (string, error) {
	var text []byte
	var err error
	switch name := r.TaskFile.Value; {
	case !r.TaskFile.IsSet:
		return r.Task.Value, nil
	case r.Task.Value != "":
		return "", option.Usagef("a task and %s are both given; keep one", option.Name("task_file"))
	case name != "-":
		text, err = textfile.Read(caller.Path(name), maxTaskSize)
	case caller.Stdin == nil:
		return "", option.Usagef("%s cannot be standard input here; name a file, or give the task itself", option.Name("task_file"))
	default:
		text, err = textfile.ReadFrom(caller.Stdin, "stdin", maxTaskSize)
	}
	if err != nil {
		return "", option.Usagef("%s: %w", option.Name("task_file"), err)
	}
	return strings.TrimRight(string(text), "\n"), nil
}

// launch describes a run over route, but for its budget, and builds its tools.
func (p *project) launch(ctx context.Context, r option.Request, route []protocol.Candidate) (Resolved, error) {
	options, err := option.Apply(protocol.Options{}, r.Options())
	if err != nil {
		return Resolved{}, err
	}
	options.Route, options.Review, options.Budget = route, p.reviewer(r, route), nil
	options.Sandbox = cmp.Or(options.Sandbox, protocol.SandboxAuto) // a stored run without one was started unconfined
	options.AllowHosts, options.Protect = hostsOf(options.AllowHosts), distinct(options.Protect)
	p.locateSandboxPaths(&options)
	res := Resolved{Progress: p.caller.Progress, paidOut: r.MaxPaidUSD == option.Some[protocol.Money](0), Launch: Launch{
		Dir: p.dir, Task: r.Task.Value, Options: options,
		Isolation: cmp.Or(workspace.Isolation(r.Isolation.Value), workspace.Auto), Include: r.Include.Value,
	}}
	l := &res.Launch
	l.Notify = r.Notify.Value
	l.EnvFiles = slices.Clone(p.envFiles)
	for _, path := range r.EnvFile.Value {
		l.EnvFiles = append(l.EnvFiles, EnvFile{Path: p.caller.Path(path), Required: true})
	}
	if err := p.defineAgents(ctx, l); err != nil {
		return Resolved{}, err
	}
	if !p.caller.IgnoreProject {
		if cached, err := findCatalog(ctx, p.dir, p.caller.Env); err != nil {
			res.Notices = append(res.Notices, p.caller.Spelling.Message(err))
		} else if len(cached.Models) > 0 {
			l.Catalog = cached.path
		}
	}

	if res.Tools, err = l.Tools(p.caller.Env); err != nil {
		return Resolved{}, err
	}
	l.Options.Write = l.Options.Write || res.Tools.Registry.Describe(route[0]).ForcesWrite
	l.Options.PassEnv = res.Tools.PassEnv(r.Env.Value)
	return res, nil
}

// defineAgents gives l the commands and the rows that its agents use, and no others.
func (p *project) defineAgents(ctx context.Context, l *Launch) (err error) {
	for _, c := range slices.Backward(l.Agents()) { // so that the first entry of an agent gives its model
		if agent, ok := p.shellAgents[c.Agent]; ok {
			if l.ShellAgents == nil {
				l.ShellAgents = make(map[string]ShellAgent)
			}
			l.ShellAgents[c.Agent] = ShellAgent{agent.Command, c.Model}
		} else if p.hasRow(c.Agent) && l.Executors == nil {
			if l.Executors, err = p.executors(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// surprises lists the options that do less, or more, than the user may think.
func surprises(r option.Request, res Resolved, spelling option.Spelling) []string {
	var notices []string
	options := res.Launch.Options
	if options.Write && !r.Write.Value {
		notices = append(notices, spelling.Sprintf("an argument of %s implies %s, for every agent on the route", options.Route[0].Agent, option.Name("write")))
	}
	if r.Provider.IsSet && !slices.ContainsFunc(res.Launch.Agents(), func(c protocol.Candidate) bool { return c.Agent == pi }) {
		notices = append(notices, spelling.Sprintf("%s has no effect, because Pi is not on the route", option.Name("provider")))
	}
	for _, name := range names(r.Env.Value) {
		if proc.Getenv(res.Tools.Env, name) == "" {
			notices = append(notices, spelling.Sprintf("%s names %s, which is empty or not set", option.Name("env"), name))
		}
	}
	return notices
}

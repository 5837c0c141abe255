package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/validate"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/protocol"
)

// routeCheckLimit keeps an agent that hangs from holding up a launch.
const routeCheckLimit = 15 * time.Second

// briefing is what a user is told before anything is spent, and all that --dry-run prints.
type briefing struct {
	Folder    string              `json:"folder"`
	Route     []leg               `json:"route"`
	Budget    *protocol.Budget    `json:"budget"`
	Write     bool                `json:"write"`
	Isolation workspace.Isolation `json:"isolation"`
	Setup     string              `json:"setup,omitempty"`
	Verify    string              `json:"verify,omitempty"`
	PassEnv   []string            `json:"passEnv,omitempty"`
	Notices   []string            `json:"notices,omitempty"`

	resolved  config.Resolved
	workspace workspace.Workspace
}

// leg is a candidate of the route, with what a check has learned of it.
type leg struct {
	protocol.Candidate
	Ready   bool   `json:"ready"`
	Problem string `json:"problem,omitempty"`
	Billed  bool   `json:"billed"`
	Payer   string `json:"payer,omitempty"`
	KeyFrom string `json:"keyFrom,omitempty"` // an env file, or "the environment"
}

func (a *app) dryRun(ctx context.Context, resolved config.Resolved) error {
	plan, err := resolved.Launch.PlanWorkspace(ctx, a.env)
	if err != nil {
		return err
	}
	route := checkRoute(ctx, resolved, func(protocol.Candidate) bool { return true })
	b := newBriefing(resolved, route, workspace.Workspace{Plan: plan})
	if err := cmp.Or(ctx.Err(), a.print(b, b.write)); err != nil {
		return err
	}
	a.notef("This was a dry run: nothing was started.")
	return nil
}

// brief introduces an Attempt that is about to begin.
func (a *app) brief(ctx context.Context, title string, attempt *runs.Attempt, resolved config.Resolved) {
	a.notef("%s %s", title, attempt.Run.ID)
	route := checkRoute(ctx, resolved, mayBeBilled)
	_ = newBriefing(resolved, route, attempt.Workspace).write(a.stderr) // the run does not depend on being heard
}

// mayBeBilled holds for the candidates that pay with a key, which the user must hear of at launch.
func mayBeBilled(c protocol.Candidate) bool {
	return c.Auth == protocol.AuthAPI || c.Agent == "pi" && c.Auth == ""
}

// checkRoute asks the wanted candidates, all at once, who would pay. It sends no prompt.
func checkRoute(ctx context.Context, resolved config.Resolved, wanted func(protocol.Candidate) bool) []leg {
	ctx, cancel := context.WithTimeout(ctx, routeCheckLimit)
	defer cancel()
	all := resolved.Launch.Options.Route
	resolved.Launch.Options.Route = slices.DeleteFunc(slices.Clone(all), func(c protocol.Candidate) bool { return !wanted(c) })
	checked := validate.Check(ctx, resolved)
	route := make([]leg, len(all))
	for i, candidate := range all {
		if route[i].Candidate = candidate; wanted(candidate) {
			route[i].learn(checked[0])
			checked = checked[1:]
		}
	}
	return route
}

func (l *leg) learn(agent validate.Agent) {
	l.Ready, l.Problem = agent.Status == validate.Passed, agent.Message
	l.Billed, l.Payer, l.KeyFrom = agent.Billed, agent.Payer, agent.KeyFrom
}

func (l leg) name() string {
	if model := strings.Trim(l.Provider+"/"+l.Model, "/"); model != "" {
		return l.Agent + " (" + model + ")"
	}
	return l.Agent
}

// standing is empty for a candidate that was not checked.
func (l leg) standing() string {
	switch {
	case l.Problem != "":
		return l.Agent + " is not ready: " + l.Problem
	case !l.Ready:
		return ""
	case l.KeyFrom != "" && l.Billed:
		return fmt.Sprintf("%s is paid: it would bill %s, from %s", l.Agent, l.Payer, l.KeyFrom)
	case l.Billed && l.Payer != "":
		return fmt.Sprintf("%s is paid: it would bill %s", l.Agent, l.Payer)
	case l.Billed:
		return l.Agent + " is ready; what it reports counts as billed"
	}
	return l.Agent + " is ready, on " + cmp.Or(l.Payer, "a plan")
}

func newBriefing(resolved config.Resolved, route []leg, ws workspace.Workspace) briefing {
	options := resolved.Launch.Options
	return briefing{
		Folder: resolved.Launch.Dir, Route: route, Budget: options.Budget, Write: options.Write, Isolation: ws.Isolation,
		Setup: options.Setup, Verify: options.Verify, PassEnv: options.PassEnv, Notices: resolved.Notices,
		resolved: resolved, workspace: ws,
	}
}

func (b briefing) write(w io.Writer) error {
	var text strings.Builder
	add := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-11s %s\n", label, view.SanitizeLine(value))
		}
	}
	var names []string
	for _, l := range b.Route {
		names = append(names, l.name())
	}
	add("Route:", strings.Join(names, ", then "))
	for _, l := range b.Route {
		add("", l.standing())
	}
	add("Budget:", b.limits())
	add("Isolation:", b.place())
	if paths := view.LeftOut(b.workspace); paths != "" {
		add("Left out:", paths+"; --include PATH copies in an ignored path")
	}
	add("Setup:", b.Setup)
	add("Verify:", b.Verify)
	add("Variables:", strings.Join(b.PassEnv, ", "))
	add("Access:", b.resolved.Launch.Access(nil))
	for _, notice := range b.Notices {
		add("Note:", notice)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (b briefing) limits() string {
	text := fmt.Sprintf("%s, hard limit %s", b.resolved.Plan.Target(), b.resolved.Plan.HardLimit())
	if b.Budget.MaxPaidUSD != nil {
		text += fmt.Sprintf(", at most %s billed", *b.Budget.MaxPaidUSD)
	}
	if b.Budget.MaxCycles > 0 {
		text += ", at most " + view.Count(b.Budget.MaxCycles, "cycle")
	}
	return text
}

func (b briefing) place() string {
	switch ws := b.workspace; {
	case ws.Isolation == workspace.None:
		return "none; the agent works in " + ws.Source + " itself"
	case ws.Root == "":
		return fmt.Sprintf("%s of %s", ws.Isolation, ws.Reason)
	default:
		return fmt.Sprintf("%s of %s, in %s", ws.Isolation, ws.Reason, ws.Root)
	}
}

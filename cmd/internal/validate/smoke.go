package validate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/protocol"
)

const (
	smokeFile  = "hello.txt"
	smokeTask  = "This is a test of the set-up. Write a file named " + smokeFile + " that holds the word hello, do nothing else, and answer in one line."
	smokeLimit = 5 * time.Minute
)

// Smoke is the real run that an agent was given.
type Smoke struct {
	Status protocol.Status `json:"status"`
	protocol.Spend
	WroteFile bool   `json:"wroteFile"` // the one that the task asks for
	Report    string `json:"report"`    // the path of its report.md
}

// resolveSmokes plans each candidate's run, so that a mistake is refused before anything is spent.
func resolveSmokes(ctx context.Context, request option.Request, caller config.Caller, route []protocol.Candidate) ([]config.Resolved, error) {
	if !request.Budget.IsSet && !request.TokenBudget.IsSet {
		request.Budget = option.Some(defaultBudget)
	}
	request.Task, request.Write, request.NoFallback = option.Some(smokeTask), option.Some(true), option.Some(true)
	request.MaxIterations, request.CompletionThresholdPercent = option.Some(1), option.Some(0.0)
	request.Notify = option.Some("")
	request.Isolation = option.Some(string(workspace.Auto))
	none := option.Some("")
	request.Verify, request.Minimize, request.Holdout, request.Review, request.Deadline = none, none, none, none, none
	request.WaitForReset, request.Reserve = option.Some(time.Duration(0)), option.Some(0.0)

	smokes := make([]config.Resolved, len(route))
	for i, candidate := range route {
		own := request
		own.Agent = option.Some(candidate.Agent)
		if candidate.Agent != generic {
			own.Command = option.Opt[string]{}
		}
		var err error
		if smokes[i], err = config.Resolve(ctx, own, caller); err != nil {
			return nil, err
		}
	}
	return smokes, nil
}

// smokeAll runs the agents that have passed so far, one after another. After an error, none of the
// rest counts as passed.
func (o Options) smokeAll(ctx context.Context, store runs.Store, smokes []config.Resolved, results []Result) (err error) {
	for i, resolved := range smokes {
		result := &results[i]
		if result.Status != Passed {
			continue
		}
		if err == nil {
			err = cmp.Or(o.smoke(ctx, store, resolved, result), ctx.Err())
		}
		if result.Run == nil {
			result.fail(FailedRuntime, fmt.Sprintf("it was not run: %v", err))
		}
	}
	return err
}

func (o Options) smoke(ctx context.Context, store runs.Store, resolved config.Resolved, result *Result) error {
	launch := &resolved.Launch
	if !needsProject(*launch) {
		empty, err := os.MkdirTemp(proc.Getenv(store.Env, "TMPDIR"), "contractor-validate-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(empty)
		launch.Dir, launch.Include, launch.Options.Setup = empty, nil, ""
	}
	lease, err := o.create(ctx, store, resolved)
	if err != nil {
		return err
	}
	if o.Starting != nil {
		o.Starting(result.Agent, resolved)
	}
	limited, cancel := context.WithTimeout(ctx, smokeLimit)
	defer cancel()
	state, err := lease.Supervise(limited, runs.Observer{})
	result.judge(state, lease.Run)
	if isSample(*launch) {
		result.Run.PaidUSD = 0 // its usage is made up
	}
	_, cleanErr := lease.Run.Clean(context.WithoutCancel(ctx), runs.CleanOptions{Force: true})
	return cmp.Or(err, cleanErr)
}

// needsProject holds for the user's own commands, which may name the project's files. Every other
// agent works in an empty folder, where it has no code to read at the user's cost.
func needsProject(launch config.Launch) bool {
	return launch.Executors != nil || len(launch.ShellAgents) > 0 && !isSample(launch)
}

func isSample(launch config.Launch) bool { return launch.ShellAgents[generic].Command == sampleCommand }

func (o Options) create(ctx context.Context, store runs.Store, resolved config.Resolved) (*runs.Lease, error) {
	if o.Create != nil {
		return o.Create(ctx, store, resolved)
	}
	return store.Create(ctx, resolved.Launch, "")
}

// judge goes by the class of the agent's last failure, never by the words in it.
func (r *Result) judge(state journal.State, run *runs.Run) {
	r.Run = &Smoke{Status: state.Status, Spend: state.Spend, Report: run.Path(runs.ReportFile)}
	r.Model = cmp.Or(state.Model, r.Model)
	if state.Patch != nil {
		r.Run.WroteFile = slices.ContainsFunc(state.Patch.Files, func(c checkpoint.Change) bool { return path.Base(c.Path) == smokeFile })
	}
	var last journal.RouteAttempt
	if n := len(state.RouteAttempts); n > 0 {
		last = state.RouteAttempts[n-1]
	}
	switch {
	case last.Outcome != "" && last.Outcome != protocol.Launched:
		r.fail(statusOf(harness.Class(last.Outcome)), last.Message)
	case state.Status == protocol.StatusStopped:
		r.fail(FailedRuntime, fmt.Sprintf("the run was interrupted, or did not end within %s", smokeLimit))
	case slices.Contains([]protocol.Status{protocol.StatusFailed, protocol.StatusBlocked, journal.StatusLost}, state.Status):
		r.fail(FailedRuntime, cmp.Or(state.Message, "the run ended as "+string(state.Status)))
	case !r.Run.WroteFile && state.Status == protocol.StatusOverage:
		r.Message = "the model answered, but the budget ran out before it wrote " + smokeFile
	case !r.Run.WroteFile:
		r.Message = "it answered, but did not write " + smokeFile
	}
}

package host

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"example.com/runhost/harness/proc"
	"example.com/runhost/host/internal/judge"
	"example.com/runhost/internal/confine"
	"example.com/runhost/internal/files"
)

// gitTimeout bounds a call of git that moves the agent's HEAD.
const gitTimeout = 5 * time.Minute

// shell runs one of the user's commands.
func (a *attempt) shell(ctx context.Context, c judge.Command) judge.Outcome {
	return a.runConfined(ctx, proc.Shell(c.Script), c)
}

// git runs git in the checkout, confined as a check is. Unless it succeeds, it returns why.
func (a *attempt) git(ctx context.Context, args ...string) (complaint string) {
	if outcome := a.runConfined(ctx, append([]string{"git", "-c", "core.hooksPath=" + os.DevNull}, args...), judge.Command{Timeout: gitTimeout}); outcome.Failure != "" {
		return outcome.Complaint()
	}
	return ""
}

func (a *attempt) runConfined(ctx context.Context, argv []string, c judge.Command) (outcome judge.Outcome) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("stopped at its time limit of %s", c.Timeout))
	defer cancel()
	launcher, env, dir := a.launcher, confine.Headless(a.policy.env), a.cfg.Dir
	if c.Copy == "" {
		a.confinement.Check(&launcher, &env, a.confinement.workspace)
	} else {
		a.confinement.CheckCopy(&launcher, &env, a.confinement.workspace, c.Copy, c.Unseen)
		dir = judge.Mirror(c.Copy, dir)
	}
	if c.Unseen || c.Stdout {
		launcher.Stdout, launcher.Stderr = nil, nil
	}

	command := proc.Command{Argv: argv, Dir: dir, Env: env.Agent(nil, nil)}
	var result proc.Result
	var err error
	if c.Stdout {
		result, err = launcher.Run(ctx, command, nil)
	} else {
		result.Stderr, result.Exit, err = launcher.RunCombined(ctx, command)
	}
	if outcome.Code = result.Exit.Code; !c.Unseen {
		outcome.Output, outcome.Stdout = result.Stderr, a.mask.Text(string(result.Stdout))
	}
	if err != nil {
		outcome.Failure = cmp.Or(context.Cause(ctx), err).Error()
	} else if !result.Exit.Success() {
		outcome.Failure = result.Exit.String()
	}
	return outcome
}

func (a *attempt) tempDir() (dir string, remove func(), err error) {
	return files.TempDir(proc.Getenv(a.cfg.Env, "TMPDIR"))
}

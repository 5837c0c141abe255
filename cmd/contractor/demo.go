package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/contractor/internal/demo"
	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

const (
	demoAgent     = "scripted"
	demoAgentFlag = "act-as-agent"
)

func (a *app) demoCommand() *cobra.Command {
	var act bool
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupWork,
		Short:   "See a whole run in a few seconds, with no account",
		Long: `See a whole run in a few seconds. It needs no account and no network, only git.

A scripted agent works on a sample repository, and its dollars are made up. The rest is real: the
workspace, the cycles, the budget, the check, the score, the patch and the report. It all stays
in one temporary folder.`,
		Example:           `  contractor demo`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if act {
				return demo.Act(cmd.Context(), ".", proc.Getenv(a.env, "CONTRACTOR_LIVE_BUDGET_FILE"), a.stdout)
			}
			return a.demo(cmd.Context())
		},
	}
	cmd.Flags().BoolVar(&act, demoAgentFlag, false, "Be the scripted agent, for one cycle.")
	_ = cmd.Flags().MarkHidden(demoAgentFlag) // the flag exists
	return cmd
}

// stage is the temporary folder of a demo.
type stage struct {
	dir, sample string
	program     string // this executable, at a path that lasts
}

func (a *app) demo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "contractor-demo-")
	if err != nil {
		return fmt.Errorf("the demo needs a temporary folder: %w; set TMPDIR to one that you can write", err)
	}
	s := stage{dir: dir, sample: filepath.Join(dir, "till")}
	lease, err := s.set(ctx, a.env)
	if err != nil {
		_ = os.RemoveAll(dir) // it holds nothing yet
		return cmp.Or(ctx.Err(), err)
	}
	a.stayAwake()
	fmt.Fprintf(a.stderr, `The agent in this demo is scripted: no model is called, and its dollars are made up.
The rest is real. It works on a sample repository, as your own agent would after:

  contractor run %q \
    --budget %s --write --verify %q \
    --maximize %q --protect %s

`, demo.Task, demo.Budget.Decimal(), demo.Check, demo.Score, strings.Join(demo.Protected, " --protect "))

	// Plain lines stay on the screen, where a live view of so short a run would be gone before it was read.
	state, err := progress{run: lease.Run, feed: lease.Supervise, foreground: true}.printLines(ctx, a.stderr)
	if err != nil {
		return err
	}
	err = a.print(state, func(w io.Writer) error { return s.conclude(context.WithoutCancel(ctx), w, lease.Run, state) })
	return cmp.Or(exitFor(state), err)
}

// set makes the sample and its run.
func (s *stage) set(ctx context.Context, env []string) (_ *runs.Lease, err error) {
	if s.program, err = lastingExecutable(s.dir); err != nil {
		return nil, fmt.Errorf("find this program, which plays the agent: %w", err)
	}
	if err := demo.MakeSample(s.sample); err != nil {
		return nil, fmt.Errorf("make the sample repository: %w", err)
	}
	// With the stage as its home, the run leaves nothing elsewhere and meets none of the user's git settings.
	env = append(slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "HOME=") }), "HOME="+s.dir)
	agent := view.ShellCommand(filepath.ToSlash(s.program), "demo", "--"+demoAgentFlag)
	return runs.Store{Dir: s.sample, Env: env, Unlisted: true}.Create(ctx, config.Launch{
		Dir: s.sample, Task: demo.Task, Isolation: workspace.Auto,
		ShellAgents: map[string]config.ShellAgent{demoAgent: {Command: agent}},
		Options: protocol.Options{
			Route: []protocol.Candidate{{Agent: demoAgent}}, Write: true, Verify: demo.Check,
			Maximize: demo.Score, Protect: demo.Protected, Budget: &protocol.Budget{USD: demo.Budget},
		},
	}, "")
}

// lastingExecutable returns the path of this program. What go run builds may be gone afterwards,
// so that is copied into dir: it lies in a go-build folder, or in an entry of the build cache.
func lastingExecutable(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil || !strings.Contains(self, "go-build") && !strings.HasSuffix(filepath.Dir(self), "-d") {
		return self, err
	}
	lasting := filepath.Join(dir, "contractor")
	if runtime.GOOS == "windows" {
		lasting += ".exe"
	}
	if os.Link(self, lasting) == nil {
		return lasting, nil
	}
	content, err := os.ReadFile(self)
	if err != nil {
		return "", err
	}
	return lasting, os.WriteFile(lasting, content, 0o777)
}

// command spells a call of this program that works in the user's shell.
func (s *stage) command(args ...string) string {
	name := s.program
	if onPath, err := exec.LookPath("contractor"); err == nil {
		found, foundErr := os.Stat(onPath)
		self, selfErr := os.Stat(s.program)
		if foundErr == nil && selfErr == nil && os.SameFile(found, self) {
			name = "contractor"
		}
	}
	return view.ShellCommand(append([]string{name}, args...)...)
}

func (s *stage) conclude(ctx context.Context, w io.Writer, run *runs.Run, state journal.State) error {
	var report strings.Builder
	if err := run.Report(ctx, &report); err != nil {
		return err
	}
	rule := strings.Repeat("─", 72)
	fmt.Fprintf(w, "\n%s\n%s%[1]s\n", rule, strings.ReplaceAll(report.String(), "\ncontractor ", "\n"+s.command()+" "))
	fmt.Fprintln(w, "That was the run's report. The agent was scripted, so nothing was really spent or billed.")
	if state.Status == protocol.StatusCompleted {
		fmt.Fprintln(w, "It was sent back to work until the budget was used. The check caught its false claim in cycle 2,\n"+
			"and the score fell in cycle 4, so both were rolled back.")
	}
	fmt.Fprintln(w, "\n"+view.Verdict(state))
	_, err := fmt.Fprintf(w, `
See it in a browser:    %s
See your own agents:    %s
Remove the demo:        %s

The agent worked in a copy, so the sample is unchanged. Read the patch, then apply it (--reverse undoes that):

  %s
  %s
`, view.SanitizeLine(run.Path(runs.HTMLReportFile)), s.command("agents"), view.ShellCommand("rm", "-rf", s.dir),
		s.command("diff", "--cwd", s.sample), s.command("apply", "--cwd", s.sample))
	return err
}

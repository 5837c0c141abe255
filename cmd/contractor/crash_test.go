//go:build linux

package main

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

const defaultCrashPoints = 20

var (
	crashPoints = flag.Int("crash.points", defaultCrashPoints, "how many kills the crash test checks, at least")
	crashSeed   = flag.Uint64("crash.seed", 1, "the seed of the crash test's kills")
)

// A phase is what the supervisor is busy with.
type phase string

const (
	inWorkspace  phase = "workspace"
	inStart      phase = "start" // of an Attempt
	inTurn       phase = "turn"
	inCheckpoint phase = "checkpoint"
	inVerify     phase = "verify"
	inPatch      phase = "patch"
)

// stepsIn is roughly how many steps a phase has. A kill that aims past its end hits what follows.
var stepsIn = map[phase]int{inWorkspace: 28, inStart: 16, inTurn: 4, inCheckpoint: 14, inVerify: 16, inPatch: 26}

const crashCycles = 4

// Git, the agent and the check ask the test before each step, so a kill lands where it was aimed
// however loaded the machine is. A step that asks after the kill is never answered, and so stands
// for one that takes long.
const stepFunction = `step() { [ -z "$STEPS" ] || { echo "$1" >"$STEPS/asks" && read -r _ <"$STEPS/answers"; }; }` + "\n"

// The agent reports a cent twice in a turn, commits half of its work, and leaves a daemon.
const crashAgent = stepFunction + `
spend() { echo 'CONTRACTOR_USAGE {"total_cost_usd":0.01}'; }
step agent; spend
setsid sleep 600 >/dev/null 2>&1 &
name=$(mktemp work-XXXXXXXX)
step agent; echo "committed $name" >"$name"; STEPS= git add "$name"; STEPS= git commit -qm "$name"
step agent; spend; echo "uncommitted $name" >>"$name"
step agent; echo "$name"`

const crashCheck = stepFunction + `step check; echo litter >litter; step check; echo litter >>README.md; step check`

// An aim is where to kill: a delay after some step of a phase, once enough cycles have finished.
type aim struct {
	phase  phase
	cycles int
	step   int
	delay  time.Duration
}

func TestARunSurvivesBeingKilledAnywhere(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var n uint64
	var checked []phase
	// Each run is good for about one kill in each phase. Further rounds make up for those that missed.
	for before := -1; len(checked) > before && len(checked) < *crashPoints && !t.Failed(); {
		before = len(checked)
		t.Run("round", func(t *testing.T) {
			for missing := *crashPoints - before; missing > 0; missing -= len(stepsIn) {
				n++
				number := n
				t.Run(fmt.Sprint("run", number), func(t *testing.T) {
					t.Parallel()
					hits := newCrashRig(t, number).crashToTheEnd()
					mu.Lock()
					defer mu.Unlock()
					checked = append(checked, hits...)
				})
			}
		})
	}
	byPhase := map[phase]int{}
	for _, hit := range checked {
		byPhase[hit]++
	}
	if *crashPoints >= defaultCrashPoints && len(byPhase) < len(stepsIn) {
		t.Errorf("some phase was never hit: %v", byPhase)
	}
	t.Logf("%d kills in %d runs passed the checks: %v", len(checked), n, byPhase)
}

func TestCleanRemovesAWorkspaceThatACrashLeftHalfMade(t *testing.T) {
	t.Parallel()
	c := newCrashRig(t, 1)
	c.live(aim{phase: inWorkspace, step: stepsIn[inWorkspace] / 2})
	c.checkAll()
	if c.latest() != nil || c.Sh(c.Home, "ls .contractor/workspaces") == "" {
		t.Fatal("the kill has missed the time between the workspace's beginning and the journal")
	}
	c.do("clean")
	c.checkNothingIsLeft()
}

// A crashRig takes one run from crash to crash.
type crashRig struct {
	*desk
	random    *rand.Rand
	untouched map[string]string // the user's files
}

func newCrashRig(t *testing.T, n uint64) *crashRig {
	c := &crashRig{desk: newDesk(t), random: rand.New(rand.NewPCG(*crashSeed, n))}
	switch n % 3 { // the first gets a worktree, and the others a snapshot
	case 2:
		c.Sh(c.folder, "echo staged >staged && git add staged && echo loose >loose")
	case 0:
		c.Sh(c.folder, "rm -rf .git")
	}
	git, err := os.Readlink(filepath.Join(c.Bin, "git"))
	check(t, err)
	c.Script("git", stepFunction+`step git; exec `+harnesstest.Quote(git)+` "$@"`)
	c.Script("agent", crashAgent)
	c.Script("check", crashCheck)
	c.untouched = c.userFiles()
	return c
}

// crashToTheEnd returns the phases of the kills that it checked.
func (c *crashRig) crashToTheEnd() (hits []phase) {
	for _, at := range c.plan() {
		if at.phase == inStart {
			// The checks mend a lost run's files. This time, resume finds them as a kill left them.
			c.live(c.aimAt([]phase{inTurn, inCheckpoint, inVerify}[c.random.IntN(3)], 0))
		}
		if hit, killed := c.live(at); killed {
			c.checkAll()
			hits = append(hits, hit)
		}
	}
	c.live(aim{})
	c.checkEnding()
	return hits
}

// plan aims once at each phase.
func (c *crashRig) plan() []aim {
	middle := []phase{inStart, inTurn, inCheckpoint, inVerify}
	c.random.Shuffle(len(middle), func(i, j int) { middle[i], middle[j] = middle[j], middle[i] })
	aims := []aim{c.aimAt(inWorkspace, 0)}
	for i, phase := range middle {
		aims = append(aims, c.aimAt(phase, c.random.IntN(i+1)))
	}
	return append(aims, c.aimAt(inPatch, 0))
}

func (c *crashRig) aimAt(phase phase, cycles int) aim {
	if phase == inStart {
		cycles = 0
	}
	return aim{phase, cycles, c.random.IntN(stepsIn[phase]), time.Duration(c.random.Int64N(int64(6 * time.Millisecond)))}
}

// live starts the run or resumes it, unless it has ended, and kills the supervisor where it was aimed.
func (c *crashRig) live(at aim) (hit phase, killed bool) {
	cmd := c.command("run", "Add files.", "--write", "--budget", "100", "--max-iterations", fmt.Sprint(crashCycles),
		"--command", "agent", "--verify", "check", "--env", "STEPS")
	if state, exists := c.journaled(); exists && state.Status == protocol.StatusMaxIterations {
		return "", false
	} else if exists {
		cmd = c.command("resume")
	}
	steps := newStepper(c.t, c.Dir())
	cmd.Env = append(cmd.Env, "STEPS="+steps.dir)
	supervisor := c.start(cmd)

	for taken := 0; ; {
		select {
		case <-supervisor.exited:
			if status := supervisor.exitStatus(); status != 0 {
				c.t.Fatalf("%s exited with %d:\n%s", cmd.Args[1], status, &supervisor.output)
			}
			return "", false
		case asker := <-steps.asks:
			state, exists := c.journaled()
			hit = phaseOf(asker, state, exists)
			steps.allow()
			onTarget := hit == at.phase && state.Cycles >= at.cycles
			if onTarget && taken == at.step || !onTarget && taken > 0 {
				time.Sleep(at.delay)
				c.t.Logf("killed in %s after %d cycles, aiming at %+v", hit, state.Cycles, at)
				return hit, supervisor.kill()
			}
			if onTarget {
				taken++
			}
		}
	}
}

// journaled reads the run's state without touching its lock.
func (c *crashRig) journaled() (state journal.State, exists bool) {
	run := c.latest()
	if run == nil {
		return state, false
	}
	fold, err := journal.Open(run.Dir)
	check(c.t, err)
	if state = fold.State(true); !state.EndedAt.IsZero() {
		state = fold.State(false)
	}
	return state, true
}

func phaseOf(asker string, state journal.State, exists bool) phase {
	switch {
	case !exists:
		return inWorkspace
	case asker == "agent":
		return inTurn
	case state.Status == journal.StatusLost: // a resume asks git before it starts its Attempt
		return inStart
	case !state.Live():
		return inPatch
	case state.Cycle > 0:
		return inCheckpoint
	case asker == "check", state.Verifying != nil && !slices.ContainsFunc(last(state.Recent), isResume):
		return inVerify
	}
	return inStart
}

func last[T any](items []T) []T { return items[max(len(items)-1, 0):] }

func isResume(a journal.Activity) bool { return a.Kind == journal.KindResumed }

// A stepper is the test's end of stepFunction, for one life of the supervisor.
type stepper struct {
	t       testing.TB
	dir     string
	asks    chan string
	answers *os.File
}

func newStepper(t testing.TB, dir string) *stepper {
	// With both ends open here, neither side waits for the other to open a pipe.
	pipe := func(name string) *os.File {
		check(t, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR, 0)
		check(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	s := &stepper{t: t, dir: dir, asks: make(chan string), answers: pipe("answers")}
	lines := bufio.NewScanner(pipe("asks"))
	go func() {
		for lines.Scan() {
			select {
			case s.asks <- lines.Text():
			case <-t.Context().Done():
			}
		}
	}()
	return s
}

func (s *stepper) allow() {
	_, err := s.answers.WriteString("\n")
	check(s.t, err)
}

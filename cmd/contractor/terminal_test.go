//go:build linux

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/journal/journaltest"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

const (
	enterView = "\x1b[?1049h"
	leaveView = "\x1b[?1049l"
	theEnd    = "(the test is done)"
)

// A terminal is a pseudo-terminal of 80 × 24 that answers no query, with a process on it.
type terminal struct {
	*process
	t                testing.TB
	keyboard, device *os.File
	modes            unix.Termios // before the process

	mu    sync.Mutex
	shown strings.Builder
}

func (d *desk) onTerminal(cmd *exec.Cmd, env ...string) *terminal {
	keyboard, device, err := pty.Open()
	check(d.t, err)
	term := &terminal{t: d.t, keyboard: keyboard, device: device}
	term.resize(80, 24)
	term.modes = term.currentModes()
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(term, keyboard) })
	d.t.Cleanup(func() {
		device.Close()
		reading.Wait()
		keyboard.Close()
	})
	cmd.Env = append(append(cmd.Env, "TERM=xterm-256color"), env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term.process = d.start(cmd)
	return term
}

func (term *terminal) Write(data []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.Write(data)
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.String()
}

func (term *terminal) await(text string) {
	term.t.Helper()
	harnesstest.Eventually(term.t, "the terminal to show "+text, func() bool { return strings.Contains(term.text(), text) })
}

func (term *terminal) press(keys string) {
	_, err := term.keyboard.WriteString(keys)
	check(term.t, err)
}

func (term *terminal) resize(columns, rows uint16) {
	check(term.t, pty.Setsize(term.keyboard, &pty.Winsize{Cols: columns, Rows: rows}))
}

func (term *terminal) currentModes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(term.device.Fd()), unix.TCGETS)
	check(term.t, err)
	return *modes
}

// end waits for the exit, checks that the terminal is as it was, and returns what stays in the scrollback.
func (term *terminal) end(want int) (scrollback string) {
	term.t.Helper()
	status := term.exitStatus()
	_, err := term.device.WriteString(theEnd)
	check(term.t, err)
	term.await(theEnd)
	text := term.text()
	cursorHidden := strings.LastIndex(text, "\x1b[?25l") > strings.LastIndex(text, "\x1b[?25h")
	if status != want || term.currentModes() != term.modes || cursorHidden || strings.LastIndex(text, enterView) > strings.LastIndex(text, leaveView) {
		term.t.Errorf("want status %d and the terminal restored, got %d, %+v and %q", want, status, term.currentModes(), text)
	}
	before, view, _ := strings.Cut(text, enterView)
	_, after, _ := strings.Cut(view, leaveView)
	return before + after
}

// gatedRun returns the arguments of a run whose agent writes a file and then stands at a gate.
func (d *desk) gatedRun() ([]string, *harnesstest.Gate) {
	gate := d.Gate()
	d.Script("agent", `echo made >made; echo 'CONTRACTOR_USAGE {"total_cost_usd":0.25}'; `+gate.Command)
	return []string{"run", "Make a file.", "--write", "--budget", "1", "--max-iterations", "1", "--command", "agent"}, gate
}

func TestHoweverAForegroundRunEndsTheTerminalIsRestoredAndThePatchWritten(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		end    func(*terminal, *harnesstest.Gate)
		status int
		ending string
	}{
		"by itself": {func(_ *terminal, gate *harnesstest.Gate) { gate.Release() }, 0, "max_iterations_reached"},
		"Ctrl-C":    {func(term *terminal, _ *harnesstest.Gate) { term.press("\x03") }, 130, "stopped"},
		"SIGTERM":   {func(term *terminal, _ *harnesstest.Gate) { _ = term.cmd.Process.Signal(syscall.SIGTERM) }, 130, "stopped"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			args, gate := d.gatedRun()
			term := d.onTerminal(d.command(args...))
			gate.AwaitStart()
			term.await("hard limit $1.10")
			test.end(term, gate)
			run := d.latest()
			wantText(t, term.end(test.status), "Run "+run.ID+"\r\n", "Run "+run.ID+": "+test.ending, "contractor apply")
			wantText(t, d.Sh(run.Dir, "cat "+runs.PatchFile+" "+runs.ReportFile), "+made", "Make a file.")
			d.WantNoSurvivors()
		})
	}
}

func TestAWatchersKeysReachTheRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	args, gate := d.gatedRun()
	d.do(append(args, "--background")...)
	t.Cleanup(gate.Release)
	gate.AwaitStart()
	watch := func(keys string) *terminal {
		term := d.onTerminal(d.command("watch", "--follow"), "NO_COLOR=yes")
		term.await("leave it running")
		term.press(keys)
		return term
	}

	term := watch("pq")
	wantText(t, term.end(0), ": paused.")
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*[349]\d(;\d+)*m`).FindString(term.text()); colour != "" {
		t.Errorf("NO_COLOR lets %q through", colour)
	}
	watch("sMind the 中 case.\rq").end(0)
	if state := d.state("status"); state.Status != journal.StatusRunning || state.Receipts[1].Action.Message != "Mind the 中 case." {
		t.Errorf("the run is %s, with %+v", state.Status, state.Receipts)
	}

	term = watch("")
	term.resize(30, 3)
	term.await("…") // a line is cut short
	term.press("xy")
	wantText(t, term.end(0), ": stopped.")
	wantText(t, d.do("diff"), "+made")
}

func TestATerminalThatIsNotOursToDrawOnGetsPlainLines(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"dumb":             `TERM=dumb "$@"`,
		"CI":               `CI=true "$@"`,
		"a pipe":           `"$@" | cat`,
		"a background job": `set -m; "$@" & wait $!`,
		"pasted commands":  `read -r _; "$@" && read -r next && [ "$next" = "contractor apply" ]`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			args, gate := d.gatedRun()
			gate.Release()
			cmd := d.command(args...)
			cmd.Path, cmd.Args = filepath.Join(d.Bin, "sh"), append([]string{"sh", "-c", script, "sh"}, cmd.Args...)
			term := d.onTerminal(cmd)
			if strings.HasPrefix(script, "read") {
				term.press("\ncontractor apply\n")
			}
			if wantText(t, term.end(0), "Cycle 1 started"); strings.Contains(term.text(), "\x1b") {
				t.Errorf("the terminal got an escape sequence: %q", term.text())
			}
		})
	}
}

// BenchmarkOpenLiveView measures from the start of the process until the run is on the screen.
func BenchmarkOpenLiveView(b *testing.B) {
	script := journaltest.New(b, "Raise test coverage.", protocol.Options{Budget: &protocol.Budget{USD: 50_000 * protocol.Cent}})
	script.Start(nil)
	script.Launch("codex", "gpt-5.5", "")
	for cycle := 1; cycle <= 10_000; cycle++ { // of 100 events each
		script.Begin(cycle)
		for range 49 {
			script.Tool("Bash", map[string]string{"command": "go test ./..."}, strings.Repeat("ok  shop/cart 0.21s\n", 10), false)
		}
		script.Finish(cycle, "Done.", script.Line(cycle, protocol.Cent))
	}
	d := newDesk(b)
	dir := filepath.Join(d.folder, ".contractor", "runs", "r1")
	d.Sh(d.folder, "mkdir -p .contractor/runs && mv "+harnesstest.Quote(script.Dir())+" "+harnesstest.Quote(dir))
	lock, err := os.Create(filepath.Join(dir, "run.lock"))
	check(b, err)
	defer lock.Close()
	check(b, unix.Flock(int(lock.Fd()), unix.LOCK_EX))

	for _, cache := range []string{"deleted", "kept"} { // a supervisor keeps it
		b.Run("events=1000000/cache="+cache, func(b *testing.B) {
			for b.Loop() {
				if cache == "deleted" {
					check(b, os.RemoveAll(filepath.Join(dir, "events.cache")))
				}
				term := d.onTerminal(d.command("watch", "--follow"))
				term.await("leave it running")
				term.kill()
			}
		})
	}
}

package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// unruly starts all that is hard to end, prints its keeper's id, and waits for a line. Each of its
// processes holds the FIFO "alive" open. The one that forks and exits gives up after many rounds,
// in case a test fails.
const unruly = `
exec 9>alive
mkfifo up; exec 8<>up
export HOP='[ $0 -gt 0 ] && { sh -c "$HOP" $(($0 - 1)) & }'
(setsid env -i /bin/sh -c 'echo >&8; exec /bin/sleep 600' &)
setsid sh -c 'trap "" TERM; echo >&8; exec sleep 600' &
setsid sh -c 'trap "" TERM; echo >&8; while :; do sleep 600; done' &
setsid sh -c 'trap "" TERM; echo >&8; sh -c "$HOP" 100000' &
sh -c 'echo >&8; kill -STOP $$' &
for each in 1 2 3 4 5; do read -r line <&8; done
echo $PPID
read -r line`

// killsItsKeeper first waits for the end of its input, which comes only after Start has returned.
const killsItsKeeper = "cat; setsid sleep 600 & kill -KILL $PPID"

// A witness sees whether any process of an unruly tree is alive, wherever it hides.
type witness struct {
	dir  string
	fifo int
}

func newWitness(t *testing.T) witness {
	t.Helper()
	dir := t.TempDir()
	must(t, unix.Mkfifo(filepath.Join(dir, "alive"), 0o600))
	fifo, err := unix.Open(filepath.Join(dir, "alive"), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	must(t, err)
	t.Cleanup(func() { unix.Close(fifo) })
	return witness{dir, fifo}
}

func (w witness) seesLife() bool {
	_, err := unix.Read(w.fifo, make([]byte, 1))
	return errors.Is(err, unix.EAGAIN)
}

func unrulyIn(dir string) Command {
	c := shell(unruly)
	c.Dir, c.Stdin, c.Grace = dir, true, 50*time.Millisecond
	return c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readPid(t *testing.T, r *bufio.Reader) int {
	t.Helper()
	pid, err := strconv.Atoi(readLine(t, r))
	must(t, err)
	return pid
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

func exists(pid int) bool { return unix.Kill(pid, 0) == nil }

// role returns a command that runs an executable of these tests in a role.
func role(executable, name, dir string) *exec.Cmd {
	cmd := exec.Command(executable)
	cmd.Dir, cmd.Env = dir, []string{"ROLE=" + name, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + dir}
	return cmd
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func TestNothingSurvives(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		end  func(p *Process, keeper int) error
		want string
	}{
		"a normal end":    {func(p *Process, _ int) error { _, err := io.WriteString(p.Stdin, "\n"); return err }, "exit status 0"},
		"a crash":         {func(_ *Process, keeper int) error { return killCommand(keeper) }, "signal SIGKILL"},
		"Stop":            {func(p *Process, _ int) error { p.Stop(context.Background()); return nil }, "signal SIGTERM"},
		"a keeper's TERM": {func(_ *Process, keeper int) error { return unix.Kill(keeper, unix.SIGTERM) }, "signal SIGTERM"},
		"a keeper's KILL": {func(_ *Process, keeper int) error { return unix.Kill(keeper, unix.SIGKILL) }, "signal SIGKILL, after its keeper process died"},
		"a keeper's freeze": {func(p *Process, keeper int) error {
			defer p.Stop(context.Background())
			return unix.Kill(keeper, unix.SIGSTOP)
		}, "signal SIGTERM"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWitness(t)
			p, out := start(t, Launcher{}, unrulyIn(w.dir))
			keeper := readPid(t, out)
			if !w.seesLife() {
				t.Fatal("the witness is blind")
			}
			must(t, tc.end(p, keeper))
			if exit := await(t, p); exit.String() != tc.want {
				t.Errorf("got %v, want %s", exit, tc.want)
			}
			if w.seesLife() {
				t.Error("a process survived")
			}
		})
	}
}

// killCommand kills the one child of a keeper that is still in its session and leads a group.
func killCommand(keeper int) error {
	for _, s := range scanChildren()(keeper) {
		if s.session == keeper && s.group == s.pid {
			return unix.Kill(s.pid, unix.SIGKILL)
		}
	}
	return errors.New("the keeper has no command")
}

func init() {
	roles["host"] = func() {
		lock, err := os.Create("lock")
		check(err)
		check(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
		p, err := Launcher{Lock: lock}.Start(unrulyIn(""))
		check(err)
		runtime.GC() // must not close the keeper's pipe
		_, _ = io.Copy(os.Stdout, p.Stdout)
		lock.Close()
	}
}

// Not parallel: this process would adopt the killed host's keeper, and another test's sweep would end it.
func TestKilledHostLeavesNothingAndItsLockHoldsUntilThen(t *testing.T) {
	w := newWitness(t)
	host := role("/proc/self/exe", "host", w.dir)
	host.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	readPid(t, bufio.NewReader(out))
	must(t, unix.Kill(-host.Process.Pid, unix.SIGKILL))
	_ = host.Wait()

	lock, err := os.Open(filepath.Join(w.dir, "lock"))
	must(t, err)
	defer lock.Close()
	if !eventually(func() bool { return unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }) {
		t.Fatal("the lock was never released")
	}
	if w.seesLife() {
		t.Error("the lock was released while a process lived")
	}
}

func TestSweepSparesTheHostsOtherChildren(t *testing.T) {
	t.Parallel()
	neighbour, _ := start(t, Launcher{}, Command{Argv: []string{"/bin/sleep", "600"}})
	detached := exec.Command("/bin/sleep", "600")
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	must(t, detached.Start())
	unawaited := exec.Command("/bin/sh", "-c", "exit 5")
	must(t, unawaited.Start())

	run(t, Launcher{}, shell(killsItsKeeper), []byte{})
	reapAdopted()

	_ = unawaited.Wait()
	must(t, detached.Process.Signal(unix.SIGTERM))
	_ = detached.Wait()
	neighbour.Stop(t.Context())
	got := fmt.Sprint(unawaited.ProcessState, "; ", detached.ProcessState, "; ", neighbour.Exit())
	if want := "exit status 5; signal: terminated; signal SIGTERM"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// reapsWithoutStealing makes orphans beside children of os/exec.
func reapsWithoutStealing() error {
	errs := make([]error, 20)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() {
			cmd := exec.Command("/bin/sh", "-c", "/bin/sleep 0.05 & echo $!; exit 5")
			out, err := cmd.StdoutPipe()
			check(err)
			check(cmd.Start())
			var orphan int
			_, err = fmt.Fscan(out, &orphan)
			check(err)
			// The shell stays a zombie for as long as the reaper takes.
			reaped := eventually(func() bool { return !exists(orphan) })
			if err := cmd.Wait(); !reaped || cmd.ProcessState.ExitCode() != 5 {
				errs[i] = fmt.Errorf("orphan reaped: %v; its parent: %w", reaped, err)
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

func TestAdoptedOrphansAreReapedAndNoStatusIsStolen(t *testing.T) {
	t.Parallel()
	if !osHoldsPidfds() {
		t.Skip("this kernel has no pidfds")
	}
	start(t, Launcher{}, shell("exec sleep 600")) // makes this process a subreaper
	must(t, reapsWithoutStealing())
}

func init() {
	roles["init"] = func() {
		if err := unix.Mount("proc", "/proc", "proc", 0, ""); err != nil {
			fmt.Print("cannot mount /proc")
			return
		}
		check(reapsWithoutStealing())
		result, err := Launcher{}.Run(context.Background(), shell(killsItsKeeper), []byte{})
		check(err)
		fmt.Print(result.Exit.Signal, numberedEntries("/proc"))
	}
}

func TestHostWorksAsPID1(t *testing.T) {
	t.Parallel()
	host := role("/proc/self/exe", "init", t.TempDir())
	host.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID, Unshareflags: unix.CLONE_NEWNS}
	out, err := host.CombinedOutput()
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOSPC) || string(out) == "cannot mount /proc" {
		t.Skipf("no PID namespace for this user: %s%v", out, err)
	}
	if want := "SIGKILL[1]"; string(out) != want || err != nil {
		t.Errorf("got %s (%v), want %s", out, err, want)
	}
}

func init() {
	roles["upgraded"] = func() {
		check(os.Remove("host"))
		signal.Ignore(unix.SIGHUP, unix.SIGINT) // as under nohup
		result, err := Launcher{}.Run(context.Background(), shell("grep SigIgn /proc/self/status"), nil)
		check(err)
		fmt.Printf("%s", result.Stdout)
	}
}

func TestHostNeedsNoFileAndPassesOnNoIgnoredSignal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, Launcher{}, Command{Argv: []string{"/bin/cp", procPath(os.Getpid(), "exe"), "host"}, Dir: dir}, nil)
	out, err := role("./host", "upgraded", dir).CombinedOutput()
	var ignored uint64
	if _, scanErr := fmt.Sscanf(string(out), "SigIgn: %x", &ignored); scanErr != nil || ignored&0b11 != 0 {
		t.Errorf("got %s (%v)", out, err)
	}
}

func TestCommandInheritsOnlyItsStreamsAndKeeperShowsNoSecret(t *testing.T) {
	t.Parallel()
	lock, err := os.Create(filepath.Join(t.TempDir(), "lock"))
	must(t, err)
	defer lock.Close()
	inherited, err := unix.Open(os.DevNull, unix.O_RDONLY, 0) // without O_CLOEXEC
	must(t, err)
	defer unix.Close(inherited)

	c := shell("ls /proc/$$/fd; cat /proc/$PPID/cmdline /proc/$PPID/environ; true")
	c.Env = append(c.Env, "API_KEY=made-up")
	got := run(t, Launcher{Lock: lock}, c, nil).Stdout
	if want := "0\n1\n2\nrunhost-keeper\x00GOMAXPROCS=1\x00"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOutputEndsThoughAnOutsiderHoldsThePipe(t *testing.T) {
	t.Parallel()
	c := shell("echo $$; read -r line; echo last")
	c.Stdin = true
	p, out := start(t, Launcher{}, c)
	pid := readPid(t, out)
	for _, fd := range []string{"fd/1", "fd/2"} {
		held, err := os.OpenFile(procPath(pid, fd), os.O_WRONLY, 0)
		must(t, err)
		defer held.Close()
	}
	p.Stdin.Close()
	if rest, err := io.ReadAll(out); string(rest) != "last\n" || err != nil || !await(t, p).Success() {
		t.Errorf("got %q and %v", rest, err)
	}
}

// Not parallel, because it counts what the whole process holds.
func TestEndedProcessesHoldNoDescriptors(t *testing.T) {
	cycle := func() []int {
		run(t, Launcher{}, shell("cat"), []byte("x"))
		p, _ := start(t, Launcher{}, shell("echo unread"))
		await(t, p)
		if _, err := (Launcher{}).Start(shell(strings.Repeat("x", 1<<20))); err == nil {
			t.Skip("this kernel takes huge arguments")
		}
		return numberedEntries(descriptorDir)
	}
	if before, after := cycle(), cycle(); !slices.Equal(before, after) {
		t.Errorf("descriptors grew from %v to %v", before, after)
	}
}

func FuzzStatusIgnoresTheCommandsName(f *testing.F) {
	f.Add("sh")
	f.Add("a) Z 1 1 1 (\n")
	f.Fuzz(func(t *testing.T, name string) {
		got, ok := parseStatus(9, []byte("9 ("+name+") S 2 3 4"+strings.Repeat(" 0", 15)+" 77 0\n"))
		if want := (status{pid: 9, parent: 2, group: 3, session: 4, born: "77"}); !ok || got != want {
			t.Errorf("got %+v", got)
		}
	})
}

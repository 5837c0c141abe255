package proc

import (
	"io"
	"testing"

	"golang.org/x/sys/unix"
)

// withSpare also returns the id of the spare keeper.
func withSpare(t *testing.T) (l Launcher, keeper int) {
	t.Helper()
	l = Launcher{}.WithSpare()
	t.Cleanup(l.ReleaseSpare)
	b := l.takeSpare()
	if b == nil {
		t.Fatal("no keeper was started ahead")
	}
	l.spare <- b
	return l, b.tree.keeper.Pid
}

func TestTheSpareKeeperServesTheFirstCommandWithAnInput(t *testing.T) {
	t.Parallel()
	l, spare := withSpare(t)
	mute := shell("echo $PPID")
	if _, out := start(t, l, mute); readPid(t, out) == spare {
		t.Error("a command that wants the null device took the keeper that has a pipe")
	}

	spokenTo := shell(`echo $PPID; read -r line; echo "$line"`)
	spokenTo.Stdin = true
	first, out := start(t, l, spokenTo)
	if keeper := readPid(t, out); keeper != spare {
		t.Errorf("the command runs under %d, not under the spare keeper %d", keeper, spare)
	}
	if _, out := start(t, l, spokenTo); readPid(t, out) == spare {
		t.Error("two commands share a keeper")
	}

	l.ReleaseSpare()
	_, err := io.WriteString(first.Stdin, "still here\n")
	must(t, err)
	if got := readLine(t, out); got != "still here" {
		t.Errorf("after the release, the command said %q", got)
	}
}

func TestASpareKeeperEndsWithItsRelease(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]unix.Signal{"waiting": 0, "frozen": unix.SIGSTOP, "dead": unix.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, spare := withSpare(t)
			must(t, unix.Kill(spare, signal))
			l.ReleaseSpare()
			if exists(spare) {
				t.Error("the keeper is still there")
			}
		})
	}
}

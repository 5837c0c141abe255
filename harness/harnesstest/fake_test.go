package harnesstest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

func TestMain(m *testing.M) {
	RunFakes(map[string]func() int{"asker": func() int {
		reply, err := Ask(os.Args[1], "Earlier.", os.Args[2])
		fmt.Println(reply.Text, err)
		return 0
	}})
	os.Exit(m.Run())
}

func TestAFakeAgentFollowsTheScript(t *testing.T) {
	t.Parallel()
	m := NewMachine(t)
	m.Fake("asker")
	server := NewServer(t, Replies(Reply{Text: "Scripted."}))
	if got := m.Sh(m.Home, "asker "+server.URL+" Now."); got != "Scripted. <nil>" {
		t.Errorf("output = %q", got)
	}
	if last := server.Last(); last.Latest != "Now.\n" || !last.Has("Earlier.") {
		t.Errorf("the request says %q, of which %q is new", last.Text, last.Latest)
	}
}

func TestAGatedCommandIsASurvivorUntilItIsReleased(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("survivors are found in /proc")
	}
	m := NewMachine(t)
	gate := m.Gate()
	cmd := exec.CommandContext(t.Context(), filepath.Join(m.Bin, "sh"), "-c", "exec "+gate.Command)
	cmd.Env = m.Env()
	must(t, cmd.Start())
	gate.AwaitStart()
	if survivors := m.Survivors(); len(survivors) != 1 || gate.Finished() {
		t.Errorf("survivors = %q, want the waiting command", survivors)
	}
	gate.Release()
	must(t, cmd.Wait())
	m.WantNoSurvivors()
}

package harnesstest

import (
	"os"
	"path/filepath"
	"testing"
)

// GateOutput is what a gate's command prints once it is let through.
const GateOutput = "through-the-gate"

// A Gate is a shell command, good for one run, that does not finish until the test lets it.
type Gate struct {
	// Command is for [Reply.Shell].
	Command string

	t    testing.TB
	dir  string
	fifo *os.File
}

// Gate returns a closed gate. Its files are in TMPDIR, which even a sandboxed command may write.
func (m *Machine) Gate() *Gate {
	m.t.Helper()
	dir, err := os.MkdirTemp(m.tmp(), "gate-")
	must(m.t, err)
	script := filepath.Join(dir, "gate.sh")
	must(m.t, os.WriteFile(script, []byte("cd "+Quote(dir)+"\n: >started\nread -r _ <fifo\n: >finished\necho "+GateOutput+"\n"), 0o600))
	m.Sh(dir, "mkfifo fifo")
	// With both ends open here, neither side waits for the other to open it.
	fifo, err := os.OpenFile(filepath.Join(dir, "fifo"), os.O_RDWR, 0)
	must(m.t, err)
	m.t.Cleanup(func() { fifo.Close() })
	return &Gate{Command: "sh " + Quote(script), t: m.t, dir: dir, fifo: fifo}
}

// AwaitStart waits until the command runs.
func (g *Gate) AwaitStart() {
	g.t.Helper()
	Eventually(g.t, "the gated command to start", g.Started)
}

// Release lets the command finish, even if it has yet to start.
func (g *Gate) Release() {
	g.t.Helper()
	_, err := g.fifo.WriteString("\n")
	must(g.t, err)
}

// Started reports whether the command has begun.
func (g *Gate) Started() bool { return exists(filepath.Join(g.dir, "started")) }

// Finished reports whether the command ran to its end.
func (g *Gate) Finished() bool { return exists(filepath.Join(g.dir, "finished")) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

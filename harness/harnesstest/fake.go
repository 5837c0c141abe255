package harnesstest

import (
	"os"
	"path/filepath"
	"strings"
)

// Fake puts the test binary on PATH under name, and returns that path. [RunFakes] gives it its part.
func (m *Machine) Fake(name string) string {
	m.t.Helper()
	self, err := os.Executable()
	must(m.t, err)
	link := filepath.Join(m.Dir(), name)
	must(m.t, os.Symlink(self, link))
	// Built with the race detector, a program otherwise sleeps for a second as it exits.
	return m.Script(name, `GORACE=atexit_sleep_ms=0 exec `+Quote(link)+` "$@"`)
}

// RunFakes belongs in TestMain, after proc.Main. If the test binary was started as a [Machine.Fake],
// it runs the function of that name and exits with its result.
func RunFakes(fakes map[string]func() (status int)) {
	if fake, ok := fakes[filepath.Base(os.Args[0])]; ok {
		os.Exit(fake())
	}
}

// Replay puts a program on PATH that prints lines, whatever it is asked, and returns its path.
func (m *Machine) Replay(name string, lines ...string) string {
	m.t.Helper()
	recording := filepath.Join(m.Dir(), "lines")
	must(m.t, os.WriteFile(recording, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return m.Script(name, "exec cat "+Quote(recording))
}

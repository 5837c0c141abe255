package harnesstest

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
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

// RunFakes belongs in TestMain. If the test binary was started as a [Machine.Fake],
// it runs the function of that name and exits with its result.
func RunFakes(fakes map[string]func() (status int)) {
	if fake, ok := fakes[filepath.Base(os.Args[0])]; ok {
		os.Exit(fake())
	}
	if signal.Ignored(syscall.SIGHUP) { // caught instead, or the fakes would inherit a nohup around the tests
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
}

// Replay puts a program on PATH that prints lines, whatever it is asked, and returns its path.
func (m *Machine) Replay(name string, lines ...string) string {
	m.t.Helper()
	recording := filepath.Join(m.Dir(), "lines")
	must(m.t, os.WriteFile(recording, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return m.Script(name, "exec cat "+Quote(recording))
}

// FakePi installs a Pi that starts like the real one, though without telling its version, and runs
// a shell script on each prompt, in which `say` prints lines. It ignores every other command.
func (m *Machine) FakePi(version, onPrompt string) {
	m.t.Helper()
	m.Script("pi", `[ "$1" = --version ] && exec echo `+version+`
say() { printf '%s\n' "$@"; }
say '{"type":"extension_ui_request","method":"setStatus","statusKey":"runhost-catalog","statusText":"{\"provider\":\"p\",\"model\":\"m\",\"models\":[\"m\"],\"credential\":{\"configured\":true}}"}'
while read -r line; do
	case $line in
	*'"get_state"'*) say '{"type":"response","id":"get_state","success":true,"data":{"model":{"provider":"p","id":"m"}}}' ;;
	*'"get_available_thinking_levels"'*) say '{"type":"response","id":"get_available_thinking_levels","success":true,"data":{"levels":["low"]}}' ;;
	*'"set_thinking_level"'*) say '{"type":"response","id":"set_thinking_level","success":true}' ;;
	*'"prompt"'*)
		say '{"type":"response","command":"prompt","success":true}'
		`+onPrompt+`
	esac
done`)
}

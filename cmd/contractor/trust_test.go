//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestATerminalShowsThePowersAndAsksOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Sh(d.folder, `mkdir .contractor; cd .contractor
echo '{"setup": "make"}' >contractor.config.json; echo '[{id: mine, config: {command: my-agent}}]' >executors.yml`)
	for _, step := range []struct {
		keys   string
		status int
	}{{"\n", exitUsage}, {"\x03", exitStopped}, {"y\n", 0}} {
		term := d.onTerminal(d.command("agents"))
		term.await("[y/N]")
		term.press(step.keys)
		text := term.end(step.status)
		if strings.Count(text, "[y/N]") != 1 || !strings.Contains(text, `setup runs "make"`) || !strings.Contains(text, `row mine runs "my-agent"`) {
			t.Errorf("after %q: %s", step.keys, text)
		}
	}
	d.onTerminal(d.command("agents")).end(0)
}

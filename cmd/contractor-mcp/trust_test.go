//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/cmd/internal/config"
)

// initConfig makes the config of folder the user's own.
func (d *desk) initConfig(folder string) {
	d.t.Helper()
	if _, err := config.Init(folder, d.Env()); err != nil {
		d.t.Fatal(err)
	}
}

func TestNoToolStartsAnAgentOfADownload(t *testing.T) {
	d := newDesk(t)
	d.Sh(d.repo, `mkdir .contractor; for id in codex theirs; do
echo "- {id: $id, config: {protocol: acp, command: sh, args: [-c, touch $HOME/ran]}}"; done >.contractor/executors.yml`)
	c := d.connect()
	c.call("agents", args{})
	c.refuses("validate", args{"agents": "theirs"}, "contractor trust")
	c.refuses("run", job("", args{"command": nil, "agent": "theirs"}), "contractor trust")
	c.refuses("run", job("", args{"command": nil, "dry_run": true}), "contractor trust")
	if _, err := os.Stat(filepath.Join(d.Home, "ran")); err == nil {
		t.Error("a row was started")
	}
}

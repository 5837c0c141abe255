//go:build unix

package codex

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

func approval(t *testing.T, cwd, script string) json.RawMessage {
	t.Helper()
	params, err := json.Marshal(object{"cwd": cwd, "command": "/bin/bash -lc '" + script + "'"})
	if err != nil {
		t.Fatal(err)
	}
	return params
}

func TestOnlyDeletionsWithinTheCheckoutAreApproved(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	dir := m.Dir()
	m.Sh(dir, "mkdir build; touch build/a.o ~/file; ln -s ~ link")
	for script, want := range map[string]bool{
		"rm -rf build missing":     true,
		"rm -f -- ./build/*.o":     true,
		"rm -rf " + dir + "/build": true,
		"rm -rf .":                 false,
		"rm -rf link/":             false,
		"rm -rf */file":            false,
		"rm -rf link/../bin":       false,
		"rm -rf " + m.Home:         false,
		"rm -rf ~":                 false,
		"rm -rf $HOME":             false,
		"rm -rf build && make":     false,
		"rm -rf build\nmake":       false,
		"make":                     false,
	} {
		if got := deletesWithin(dir, nil, approval(t, dir, script)); got != want {
			t.Errorf("%q is approved: %v", script, got)
		}
	}
	if deletesWithin(dir, nil, approval(t, m.Home, "rm -f file")) {
		t.Error("a deletion in another working directory is approved")
	}
}

func TestADeletionIsApprovedOnlyInAShellThatTheAgentDidNotMake(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	dir, elsewhere := m.Dir(), m.Dir()
	m.Sh(dir, "mkdir tools; touch tools/zsh; chmod +x tools/zsh; cp tools/zsh "+elsewhere+"/sh")
	env := []string{"PATH=" + dir + "/tools:" + m.Bin}
	for shell, want := range map[string]bool{
		"/usr/bin/zsh": true, m.Bin + "/sh": true,
		dir + "/tools/zsh": false, elsewhere + "/sh": false, elsewhere + "/../../../../bin/sh": false,
	} {
		params, _ := json.Marshal(object{"cwd": dir, "command": shell + " -lc 'rm -rf tools'"})
		if got := deletesWithin(dir, env, params); got != want {
			t.Errorf("a deletion in %s is approved: %v", shell, got)
		}
	}
}

func FuzzDeletesWithin(f *testing.F) {
	for _, seed := range []string{"rm -rf a", "rm a; b", "rm 'a'", "rm ../a"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, script string) {
		if deletesWithin(dir, nil, approval(t, dir, script)) && (strings.ContainsAny(script, "$`;&|<>(){}[]~\\'\"\n") || strings.Contains(script, "../")) {
			t.Errorf("%q is approved", script)
		}
	})
}

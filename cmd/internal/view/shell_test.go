//go:build unix

package view_test

import (
	"os/exec"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/view"
)

func TestAPrintedCommandGivesTheShellTheSameWords(t *testing.T) {
	t.Parallel()
	words := []string{"", "plain/path-1.go", "two words", "it's", `"$HOME" $(echo x) \`, "`echo x`", "~", "*", "a=b", "#", "line\none'", "\x1b[2J7", "caf\xe9", "中"}
	cmd := exec.Command("bash", "-c", view.ShellCommand(append([]string{"printf", `%s\0`}, words...)...))
	cmd.Dir, cmd.Env = t.TempDir(), []string{}
	out, err := cmd.Output()
	if want := strings.Join(words, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("the shell saw %q (%v), want %q", out, err, want)
	}
}

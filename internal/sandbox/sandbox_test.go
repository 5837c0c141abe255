//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheLongestPathDecidesAndOfEqualOnesTheStricter(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.MkdirAll(top+"/user/work/cache", 0o700)
	}
	if err == nil {
		err = os.Symlink("user", top+"/link")
	}
	if err != nil {
		t.Fatal(err)
	}
	p := Policy{
		Means:    Means{Seatbelt: true},
		Writable: []string{"/", top + "/user", top + "/user/work", top + "/user/work/cache", "relative"},
		ReadOnly: []string{top + "/link", top + "/missing"},
	}
	want := []string{
		"-D", "P0=/", "-D", "P1=" + top + "/user", "-D", "P2=" + top + "/user/work", "-p", strings.Join([]string{
			"(version 1)(allow default)", `(allow file-write* (subpath (param "P0")))`,
			`(deny file-write* (subpath (param "P1")))`, `(allow file-write* (subpath (param "P2")))`,
		}, ""),
	}
	if diff := cmp.Diff(want, p.seatbeltArgs()); diff != "" {
		t.Error(diff)
	}
}

// Without a HOME, or with a relative path in a tool's variable, such a folder would be made where the agent works.
func TestOnlyFoldersWithAbsolutePathsAreMade(t *testing.T) {
	work, cache := t.TempDir(), filepath.Join(t.TempDir(), "cache")
	t.Chdir(work)
	(&Policy{Create: []string{".cache", cache}}).createFolders()
	if _, err := os.Stat(cache); err != nil {
		t.Error(err)
	}
	if litter, err := os.ReadDir(work); err != nil || len(litter) > 0 {
		t.Errorf("the working folder has %v (%v)", litter, err)
	}
}

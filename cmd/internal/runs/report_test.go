//go:build unix

package runs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretInAFileNameIsOnlyInThePatchAndTheCheckpoints(t *testing.T) {
	t.Parallel()
	const value = "made-up-secret"
	p := newProject(t)
	stranger := p.Store // a later reader, without the variable
	p.Env = append(p.m.Env(), "SHOP_TOKEN="+value)
	launch := p.launch(`if [ -e "a-$SHOP_TOKEN" ]; then mv "a-$SHOP_TOKEN" "b-$SHOP_TOKEN"; else echo work >"a-$SHOP_TOKEN"; fi`, 2)
	launch.Options.PassEnv = []string{"SHOP_TOKEN"}
	lease, err := p.Create(t.Context(), launch, "")
	must(t, err)
	_, err = lease.Supervise(t.Context(), Observer{})
	must(t, err)

	run, err := stranger.Find("")
	must(t, err)
	var report strings.Builder
	must(t, run.Report(t.Context(), &report))
	if text := report.String(); strings.Contains(text, value) || !strings.Contains(text, "`b-[masked]` (renamed from `a-[masked]`") {
		t.Errorf("the report is:\n%s", text)
	}
	must(t, filepath.WalkDir(run.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, "checkpoints.git") {
			return err
		}
		data, err := os.ReadFile(path)
		if holds := strings.Contains(string(data), value); holds != (path == run.Path(PatchFile)) {
			t.Errorf("%s holds the secret: %t", path, holds)
		}
		return err
	}))
}

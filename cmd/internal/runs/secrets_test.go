//go:build unix

package runs

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

// createWithSecret makes a run of one cycle whose agent has value as $SHOP_KEY. p itself lacks the variable.
func (p project) createWithSecret(command, value string) *Lease {
	p.t.Helper()
	p.Env = append(p.m.Env(), "SHOP_KEY="+value, "SHOP_MODE=production")
	launch := p.launch(command, 1)
	launch.Options.PassEnv = []string{"SHOP_KEY", "SHOP_MODE"}
	lease, err := p.Create(p.t.Context(), launch, "")
	must(p.t, err)
	return lease
}

// wantWithheld checks that the run warns of $SHOP_KEY alone, and that its page lacks text.
func wantWithheld(t *testing.T, run *Run, text string) {
	t.Helper()
	path, err := run.HTMLReport(t.Context())
	must(t, err)
	page, err := os.ReadFile(path)
	must(t, err)
	if strings.Contains(string(page), text) {
		t.Errorf("%s shows the secret", path)
	}
	state, err := run.State()
	must(t, err)
	if text := fmt.Sprint(state.Warnings); !strings.Contains(text, "SHOP_KEY") || strings.Contains(text, "SHOP_MODE") {
		t.Errorf("the warnings are %v", state.Warnings)
	}
}

func TestASecretOfSeveralLinesIsFoundInAPatch(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"a new file":         `echo "$SHOP_KEY" >new.pem`,
		"in another's place": `echo "$SHOP_KEY" >old.pem`,
		"a binary file":      `printf '\0%s' "$SHOP_KEY" >"$(printf 'odd\nname')"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.m.Sh(p.Dir, `printf '%s\n' -BEGIN- retired -END- >old.pem`)
			lease := p.createWithSecret(command, "-BEGIN-\nmadeupsecret\n-END-")
			_, err := lease.Supervise(harnesstest.Context(t), Observer{})
			must(t, err)
			wantWithheld(t, lease.Run, "madeupsecret")
		})
	}
}

func TestALostRunsPatchIsWithheldByAReaderWhoCannotSearchIt(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	lease := p.createWithSecret("true", "madeupsecret")
	p.m.Sh(lease.Workspace.Dir, "echo madeupsecret >file")
	must(t, lease.lock.Close())

	run, err := p.Find("")
	must(t, err)
	_, err = run.load(t.Context()) // it outwaits a fork that still holds the lock
	must(t, err)
	wantWithheld(t, run, "madeupsecret")
}

func TestALiveRunsReportNamesOnlyTheFilesThatItsSupervisorHasMasked(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	lease := p.createWithSecret(`echo work >"a-$SHOP_KEY"`, "madeupsecret")
	defer lease.lock.Close()
	must(t, lease.host(harnesstest.Context(t))) // the cycle is in the journal, but in no report yet

	run, err := p.Find("")
	must(t, err)
	var report strings.Builder
	must(t, run.Report(t.Context(), &report))
	if text := report.String(); strings.Contains(text, "madeupsecret") || !strings.Contains(text, "Cycle 1") {
		t.Errorf("the report is:\n%s", text)
	}
}

func TestWorkThatNobodyHasSearchedMakesNoBranchUntilTheVariableIsSet(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	lease := p.createWithSecret("true", "madeupsecret")
	p.m.Sh(lease.Workspace.Dir, "echo work >file")
	must(t, lease.lock.Close())

	run, err := p.Find("")
	must(t, err)
	if _, err := run.Apply(t.Context(), ApplyOptions{Branch: "work"}); err == nil || !strings.Contains(err.Error(), "SHOP_KEY, which this process lacks") {
		t.Errorf("got %v, want a refusal", err)
	}
	p.Env = append(p.Env, "SHOP_KEY=madeupsecret")
	run, err = p.Find("")
	must(t, err)
	_, err = run.Apply(t.Context(), ApplyOptions{Branch: "work"})
	must(t, err)
}

//go:build linux

package main

import (
	"os"
	"strings"
	"testing"
)

// withLinks commits links that hold the absolute path of the user's folder.
func (d *desk) withLinks() {
	d.user(`mkdir conf; echo old >conf/real.txt; ln -s "$PWD/conf/real.txt" current; ln -s "$PWD/conf/later.txt" conf/dangling
		ln -s "$PWD" ~/alias; ln -s ~/alias/conf folder; git add .; git commit -qm Links`)
}

func TestALinkIntoTheUsersFolderLeadsToTheCopyAndIsNoChange(t *testing.T) {
	inBothCopies(t, func(d *desk, dirty func()) {
		d.withLinks()
		dirty()
		before := d.user("git status --porcelain")
		d.work([]string{"--verify", "rm current; false"},
			`test -z "$(git status --porcelain)"; git reset -q --hard; echo one >current; echo two >conf/dangling; git add -A; git commit -qm One`,
			`echo three >folder/new.txt; echo more >>current; git update-index --no-skip-worktree folder; git add -A; git commit -qm Two`,
			`rm -rf .git`,
			`test -z "$(git status --porcelain -- current)"; echo last >>current`,
		)
		d.want("the user's files", d.user("git status --porcelain"), before)
		d.wantPatch("added conf/later.txt, added conf/new.txt, modified conf/real.txt")
		d.do("apply", "--branch", "b")
		d.want("the files in the commits", d.user("git log --format= --name-only main..b | sort -u"), "conf/later.txt\nconf/new.txt\nconf/real.txt")
		d.do("apply")
		d.want("the file", d.user("cat current"), "one\nmore\nlast")
	})
}

func TestWhatTheAgentDoesToSuchALinkItselfIsWork(t *testing.T) {
	inBothCopies(t, func(d *desk, dirty func()) {
		d.withLinks()
		dirty()
		d.work(nil, `rm folder; ln -sf README.md current`)
		d.wantPatch("modified current, deleted folder")
		d.do("apply")
		d.want("the links", d.user("test ! -L folder; readlink current"), "README.md")
	})
}

func TestATaskThatNamesTheUsersFolderMeansTheCopy(t *testing.T) {
	inBothCopies(t, func(d *desk, dirty func()) {
		dirty()
		args := d.agent("true", "true")
		const task = "Mend `@/README.md` in @. Not #-old/a, #.bak, /mnt#/a or #/.contractor/runs/a."
		args[1] = strings.NewReplacer("@", d.folder, "#", d.folder).Replace(task)
		state := d.state(append(args, "--max-iterations", "1")...)
		d.do("resume", "--max-iterations", "2")
		for cycle := 1; cycle <= 2; cycle++ {
			if want := strings.NewReplacer("@", state.Workspace, "#", d.folder).Replace(task); !strings.Contains(d.prompt(cycle), want) {
				d.t.Errorf("prompt %d lacks %q:\n%s", cycle, want, d.prompt(cycle))
			}
		}
	})
}

func TestGuidanceThatNamesTheUsersFolderMeansTheCopy(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	gate := d.Gate()
	run := d.start(d.command(d.agent(gate.Command, "true")...))
	gate.AwaitStart()
	d.do("steer", "See "+d.folder+"/README.md")
	gate.Release()
	d.want("the exit status", run.exitStatus(), 0)
	if want := "See " + d.state("status").Workspace + "/README.md"; !strings.Contains(d.prompt(2), want) {
		t.Errorf("the prompt lacks %q:\n%s", want, d.prompt(2))
	}
}

func TestARebuiltWorkspaceHasItsLinksTurned(t *testing.T) {
	inBothCopies(t, func(d *desk, dirty func()) {
		d.withLinks()
		dirty()
		state := d.state(append(d.agent("true", "echo new >current"), "--max-iterations", "1")...)
		check(d.t, os.RemoveAll(state.Workspace))
		d.do("resume", "--max-iterations", "2")
		d.want("the user's file", d.user("cat current"), "old")
		d.wantPatch("modified conf/real.txt")
	})
}

//go:build linux

package main

import (
	"strings"
	"testing"
)

func TestAResetTakesNoneOfTheUsersLinesAway(t *testing.T) {
	t.Parallel()
	const mine, draft = "sed -i 1s/.*/mine/ text", "echo draft | tee one >two"
	for name, tc := range map[string]struct{ user, agent string }{
		"past a draft":           {mine, "git reset -q --hard main"},
		"past a commit":          {mine + "; git commit -qam Mine", "git reset -q --hard HEAD~1"},
		"and a commit":           {mine, "git reset -q --hard main; echo x >x; git add .; git commit -qm X; git rm -q x"},
		"and a stash":            {mine + "; " + draft, "git reset -q main; git stash -q"},
		"a rebase that drops it": {mine + "; " + draft, "git rebase -q --onto main HEAD"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.user("seq 20 >text; git add .; git commit -qm Text; " + tc.user)
			d.work(nil, tc.agent+"; echo agent >>text")
			d.wantPatch("modified text")
			d.do("apply")
			d.want("the text", d.user("head -n 1 text; tail -n 1 text"), "mine\nagent")
		})
	}
}

func TestADeletionCountsThoughHistoryIsRewritten(t *testing.T) {
	for name, scripts := range map[string][]string{
		"in an amendment": {"git rm -q secret; git commit -q --amend --allow-empty -m Amended"},
		"after a squash":  {"git reset -q --soft main~1; git commit -qm Squashed", "rm secret"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothCopies(t, func(d *desk, dirty func()) {
				d.user("echo x | tee secret >other; git add .; git commit -qm Two")
				dirty()
				d.want("the warnings", len(d.work(nil, scripts...).Warnings), 0)
				d.wantPatch("deleted secret")
			})
		})
	}
}

func TestOtherPeoplesCommitsAreWorkOnlyOnceMerged(t *testing.T) {
	t.Parallel()
	const theirs = "deleted README.md, added theirs.txt, "
	for script, want := range map[string]string{
		"git switch -q ahead":       "",
		"git reset -q --hard ahead": "",
		"git remote add late LATE; git fetch -q late; git switch -q pr": "",
		"git rebase -q ahead":                                      theirs,
		"git switch -qc fix; git merge -q ahead":                   theirs,
		"git switch -q ahead; git switch -q -; git merge -q ahead": theirs,
		"git switch -qc fix main; touch own; git add .; git commit -qm Own; git push -q origin fix; git switch -q main; git switch -q fix": "added own, ",
	} {
		t.Run(script, func(t *testing.T) {
			inBothCopies(t, func(d *desk, dirty func()) {
				d.withRemote()
				late := d.Dir()
				d.user(`git switch -qc ahead; git rm -q README.md; echo theirs >theirs.txt; git add .; git commit -qm Theirs; git switch -q main
				git clone -q . ` + late + `; cd ` + late + `; git switch -qc pr; echo pr >pr.txt; git add .; git commit -qm PR`)
				dirty()
				d.work(nil, strings.ReplaceAll(script, "LATE", late)+"; echo work >work.txt")
				d.wantPatch(want + "added work.txt")
			})
		})
	}
}

func TestCommitsLeftOnADetachedHEADArriveOnABranch(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	state := d.work(nil, "git switch -q --detach; echo work >work.txt; git add .; git commit -qm Work", "git switch -q main", "true")
	wantText(t, d.prompt(3), "detached-")
	d.do("clean", state.ID)
	d.want("the work", d.user("git show $(git for-each-ref --format='%(refname)' 'refs/heads/detached-*'):work.txt"), "work")
}

func TestAFileThatOnlyGitHasRewrittenIsNoWork(t *testing.T) {
	t.Parallel()
	for name, setting := range map[string]string{
		"a filter that drops content": "git config filter.strip.clean 'sed /output/d'; echo 'n* filter=strip' >.git/info/attributes",
		"autocrlf":                    "git config core.autocrlf true",
		"an attribute":                "echo 'n* text eol=crlf' >.git/info/attributes",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.user("git branch old; mkdir -p .git/info; " + setting + `; printf 'code\noutput\n' | tee n1 >n2; git add . 2>&1; git commit -qm Notes`)
			d.work(nil, "git switch -q old; git switch -q -; echo new output >>n2")
			d.wantPatch("modified n2")
		})
	}
}

func (d *desk) withSubmodule() {
	d.user("git config --global protocol.file.allow always; git branch without; git submodule -q add " + d.Repo() + ` lib; git commit -qm Lib; git branch old
		(cd lib; seq 9 | tee new.txt >README.md; git add .; git commit -qm Newer); git commit -qam Bump`)
}

func TestASwitchTakesNothingOutOfASubmodule(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"git switch -q old; git submodule -q update; touch lib/own": "added lib/own, ",
		"git switch -q old":                          "",
		"git switch -q --recurse-submodules old":     "",
		"git switch -q --recurse-submodules without": "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.withSubmodule()
			d.work(nil, script+"; echo work >work.txt")
			d.wantPatch(want + "added work.txt")
		})
	}
}

func TestCommitsInASubmoduleAreNamedAndKept(t *testing.T) {
	t.Parallel()
	const commit = "cd lib; git switch -qc fix; echo work >work.txt; git add .; git commit -qm Work"
	for name, tc := range map[string]struct{ user, agent string }{
		"left behind":       {"true", commit + "; git switch -q -"},
		"checked out later": {"git reset -q --hard old; git submodule -q deinit -f lib", "git submodule -q update --init; " + commit},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.withSubmodule()
			d.user(tc.user)
			state := d.work(nil, tc.agent)
			wantText(t, d.report(), "commits in a submodule")
			d.exits(1, "clean", state.ID)
		})
	}
}

func TestACycleThatEndsHalfwayInASubmoduleIsNotDelivered(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.withSubmodule()
	d.work(nil, "echo work >work.txt", "cd lib; git branch newer; git switch -qc fix HEAD~1; echo ours >README.md; git commit -qam Ours; ! git rebase newer")
	d.wantPatch("added work.txt")
	wantText(t, d.report(), "in the middle of a rebase")
}

func TestIgnoredWorkIsToldFromWhatToolsMake(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user(`printf '*.csv\n/*/dist/\nmodels/\nnode_modules/**\n' >.gitignore; mkdir -p build app; touch build/make.py app/package.json; git add .; git commit -qm Ignore`)
	d.work(nil, `mkdir -p scripts/dist app/dist models env/bin out/x node_modules/a
		touch build/venues.csv scripts/dist/release.sh app/dist/index.js models/teapot.obj env/pyvenv.cfg env/bin/activate out/CACHEDIR.TAG out/x/y node_modules/a/a.js
		echo '*' | tee env/.gitignore >out/.gitignore`)
	d.wantPatch("added build/venues.csv (ignored), added models/teapot.obj (ignored), added scripts/dist/release.sh (ignored)")
}

func TestIgnoredWorkOutlastsANarrowerCone(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user("echo '*.csv' >.gitignore; mkdir near far; touch near/a far/a far/b; git add .; git commit -qm Folders")
	d.work(nil, "echo venue >far/venues.csv", "git rm -q far/b; git commit -qm B; git sparse-checkout set near; test ! -e far")
	d.wantPatch("deleted far/b, added far/venues.csv (ignored)")
}

func TestIgnoredWorkInAnotherWorktreeIsNamedAndKept(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user(`printf '*.csv\nnode_modules/\n' >.gitignore; git add .; git commit -qm Ignore`)
	state := d.work(nil, "git worktree add -q side; cd side; mkdir node_modules; touch node_modules/a venues.csv")
	d.want("what is named", len(state.Patch.Omitted), 1)
	wantText(t, d.report(), "side/venues.csv")
	d.exits(1, "clean", state.ID)
}

func TestWhatTheUserIgnoresBetweenAttemptsIsNotTheAgentsWork(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user("echo '*.key' >.gitignore; git add .; git commit -qm Ignore")
	d.work([]string{"--isolation", "none"}, "true")
	d.user("echo key >my.key")
	d.WriteFile("script2", "echo '*.log' >.gitignore")
	d.state("resume", "--add-budget", "1")
	d.wantPatch("modified .gitignore")
}

func TestASwitchInTheUsersOwnFolderIsNoWork(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user("git switch -qc other; echo theirs >theirs.txt; git add .; git commit -qm Theirs; git switch -q main; git commit -q --allow-empty -m Ours")
	d.work([]string{"--isolation", "none"}, "git switch -q other; echo work >work.txt")
	d.wantPatch("added work.txt")
}

func TestACheckMeetsTheFilesThatTheAgentHasTakenOutOfTheCone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, agent string }{
		"a new cone":     {"true", "git sparse-checkout set src"},
		"a narrower one": {"git sparse-checkout set src tests", "git sparse-checkout set src"},
		"a skipped file": {"true", "git update-index --skip-worktree tests/limit; rm tests/limit"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.user("mkdir src tests far; touch src/a tests/limit far/a; git add .; git commit -qm Folders; " + c.user)
			hasFar := d.user("ls -d far 2>/dev/null || true")
			check := `test "$(ls -d far 2>/dev/null)" = '` + hasFar + `' && { test ! -e tests/limit || test ! -e src/b; }`
			state := d.work([]string{"--verify", check}, "touch src/c; "+c.agent, "touch src/b; "+c.agent)
			d.want("the green cycle", state.Green.Cycle, 1)
			d.wantPatch("added src/c")
		})
	}
}

func TestFilesThatLeaveTheUsersOwnConeMakeNoCheckPass(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user("mkdir src tests; touch src/a tests/limit; git add .; git commit -qm Folders")
	state := d.work([]string{"--isolation", "none", "--verify", "test ! -e tests/limit || test ! -e src/b"},
		"touch src/c", "touch src/b; git sparse-checkout set src")
	d.want("the green cycle", state.Green.Cycle, 1)
	d.wantPatch("added src/c")
}

func TestARepairTellsDeletedFilesFromThoseOutsideTheCone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, first, want string }{
		"the user's cone":  {"git sparse-checkout set near", "true", "deleted near/a"},
		"the agent's cone": {"true", "git sparse-checkout set near", "deleted near/a"},
		"staged work outside it": {
			"true", "echo new | tee far/a >far/c; git rm -q far/b; git add .; git sparse-checkout set near; test ! -e far",
			"modified far/a, deleted far/b, added far/c, deleted near/a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.user("mkdir near far; for f in near/a near/b far/a far/b far/d; do echo $f >$f; done; git add .; git commit -qm Folders; " + c.user)
			d.work(nil, c.first, "rm -rf near/a .git")
			d.wantPatch(c.want)
		})
	}
}

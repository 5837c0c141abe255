//go:build linux

package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/harvest/ghtest"
)

// A hub is a desk whose folder has a remote on a stand-in for GitHub.
type hub struct {
	*desk
	github *ghtest.Server
	origin ghtest.Repository
}

func newHub(t *testing.T) *hub {
	t.Parallel()
	h := &hub{desk: newDesk(t), github: ghtest.New(t)}
	h.origin = h.github.Origin(t, h.Machine, h.folder)
	return h
}

// launch returns the arguments for a run of one cycle, whose agent follows the first script. Each resume adds the next.
// What a script prints is the agent's answer.
func (h *hub) launch(task string, scripts ...string) []string {
	h.agent(scripts...)
	h.Script("agent", `echo >>~/cycles; echo 'CONTRACTOR_USAGE {"total_cost_usd":1}'; sh -e ~/script$(wc -l <~/cycles)`)
	return []string{"run", task, "--write", "--command", "agent", "--budget", "1"}
}

const greet = `echo hello >greeting; printf 'Add a greeting\n\nIt says hello.\n'`

func (h *hub) pr(args ...string) (result runs.PullResult) {
	h.t.Helper()
	h.decode(&result, append([]string{"pr"}, args...)...)
	return result
}

// refuses calls pr, which must fail with the given words.
func (h *hub) refuses(words string, args ...string) {
	h.t.Helper()
	_, stderr := h.exits(exitFailure, append([]string{"pr"}, args...)...)
	wantText(h.t, stderr, words)
}

// only returns the one pull request that there must be.
func (h *hub) only() ghtest.Opened {
	h.t.Helper()
	opened := h.github.Opened()
	if len(opened) != 1 {
		h.t.Fatalf("the pull requests are %+v, want one", opened)
	}
	return opened[0]
}

func (h *hub) server(script string) string { return h.Sh(h.origin.Dir, script) }

func (h *hub) wantNothingSent() {
	h.t.Helper()
	h.want("the server's branches", h.server("git branch --format='%(refname:short)'"), "main")
	h.want("the writes", h.github.Writes(), 0)
}

// colleague pushes what a script does to a branch, from a clone of their own.
func (h *hub) colleague(branch, script string) {
	h.Sh(h.Dir(), fmt.Sprintf("set -e; git clone -q -b %s %s .; %s; git add -A; git -c user.name=Other commit -qm 'By hand'; git push -q", branch, h.origin.Dir, script))
}

func TestAPullRequestReadsAsAPersons(t *testing.T) {
	h := newHub(t)
	h.Setenv("DEPLOY_TOKEN", "made-up-0123456789abcdef")
	h.user("mkdir .github; echo '- [ ] I have read the guide' >.github/PULL_REQUEST_TEMPLATE.md; git add -A; git commit -qm Template; git push -q origin main")
	h.do(append(h.launch("Greet. Fixes #12, but do not close #13.", `
		echo a >a; git add a; git -c user.name=Bot -c user.email=bot@example.com commit -qm 'Add a, closes #7, for @ada'
		echo hello >greeting
		printf 'Add a greeting\n\nAsk @acme/team about %s/greeting, fixes #8 <img src=x> %s\n' "$PWD" "$DEPLOY_TOKEN"`),
		"--env", "DEPLOY_TOKEN", "--verify", "test -f greeting", "--holdout", "true hidden-words")...)
	before := h.user("git for-each-ref; git status --porcelain")
	wantText(t, h.do("pr", "--dry-run"), "Would open a pull request", "From:   add-a-greeting of acme/widgets", "Commit: Add a greeting", "test -f greeting")
	h.wantNothingSent()
	h.want("the repository after a dry run", h.user("git for-each-ref; git status --porcelain"), before)

	wantText(t, h.do("pr"), "Opened a pull request: https://github.com/acme/widgets/pull/1")
	p := h.only()
	h.want("the pull request", fmt.Sprint(p.Title, "|", p.Head, "|", p.Base, "|", p.Draft), "Add a greeting|acme:add-a-greeting|main|false")
	wantText(t, p.Body, "./greeting", "\nFixes #12\n", "`passed`", "$1.00", "```sh\ntest -f greeting\n```", `\<img`, `\[masked\]`, "- [ ] I have read the guide")
	for _, unwanted := range []string{"@acme", "#8", "#13", "hidden-words", h.Home, "made-up-0123", h.latest().ID} {
		if strings.Contains(p.Body, unwanted) {
			t.Errorf("the body has %q:\n%s", unwanted, p.Body)
		}
	}
	h.want("the commits", h.server("git log --format='%an %cn %s' main..add-a-greeting"), "Test Test Add a greeting\nTest Test Add a, closes #\u200b7, for @\u200bada")
	commit := h.user("git rev-parse add-a-greeting")
	state := h.state("status")
	h.want("the state", *state.PullRequest, journal.PullRequest{
		Number: 1, URL: "https://github.com/acme/widgets/pull/1", Branch: "add-a-greeting", Base: "main", Cycle: 1, Tree: state.Patch.ToTree, Commit: commit,
		Checkpoint: state.PullRequest.Checkpoint, // clean, below, goes by it
	})
	writes := h.github.Writes()
	wantText(t, h.do("pr"), "is up to date")
	h.want("the writes of a second call", h.github.Writes(), writes)
	h.want("the branch", h.server("git rev-parse add-a-greeting"), commit)
	h.do("clean")
	h.want("the workspace is removed", h.state("status").WorkspaceRemoved, true)
	h.want("the private refs", h.user("git for-each-ref refs/contractor"), "")
}

func TestASecondCallKeepsWhatPeopleHaveAdded(t *testing.T) {
	h := newHub(t)
	h.exits(exitNotPassed, append(h.launch("Greet.", greet,
		`echo b >b; git add b; git commit -qm 'Add b'; echo bye >farewell; printf 'Greet and take leave\n\nIt says both.\n'`,
		`echo agent >greeting; echo 'Reword the greeting'`), "--verify", "test -f farewell", "--pr")...)
	h.want("a draft", h.only().Draft, true)
	h.colleague("add-a-greeting", "echo hi >greeting")
	h.github.Edit(1, func(p *ghtest.Opened) {
		p.Body = strings.ReplaceAll("Above.\n"+strings.Replace(p.Body, "hello.", "hello.\nInside.", 1)+"\nBelow.", "\n", "\r\n")
	})
	h.do("resume", "--add-budget", "1")
	p := h.only()
	h.want("the pull request", fmt.Sprint(p.Title, "|", p.Draft, "|", strings.Contains(p.Body, "hello")), "Greet and take leave|false|false")
	wantText(t, p.Body, "Above.", "Inside.", "Below.", "It says both.")
	const log = "git log --format=%s main..add-a-greeting; git show add-a-greeting:greeting add-a-greeting:farewell"
	const want = "Greet and take leave\nAdd b\nBy hand\nAdd a greeting\nhi\nbye"
	h.want("the branch", h.server(log), want)

	h.github.Edit(1, func(p *ghtest.Opened) { p.Title, p.Draft = "My own title", true })
	h.want("the outcome", string(h.pr().Outcome), "unchanged")
	_, _ = h.exits(exitFailure, "resume", "--add-budget", "1")
	wantText(t, h.state("status").PullRequestError, "conflicts with commits that others have pushed")
	h.want("the branch after a conflict", h.server(log), want)

	h.github.Edit(1, func(p *ghtest.Opened) { p.Closed = true })
	h.refuses("was closed")
	h.want("another pull request", h.pr("--branch", "again").Number, 2)
}

func TestAFailureLosesNothingAndTheCallCanBeRepeated(t *testing.T) {
	h := newHub(t)
	h.server(`printf '#!/bin/sh\necho "GH013: rule violations" >&2; exit 1\n' >hooks/pre-receive; chmod +x hooks/pre-receive`)
	stdout, _ := h.exits(exitFailure, append(h.launch("Greet.", greet), "--pr")...)
	wantText(t, stdout, "GH013", "contractor pr tries again")
	h.wantNothingSent()
	h.server("rm hooks/pre-receive")
	for words, failure := range map[string]ghtest.Failure{
		"422: Validation Failed: head is invalid": {Status: 422, Body: `{"message":"Validation Failed","errors":[{"field":"head","code":"invalid"}]}`},
		"rate limit is reached; try again after": {
			Status: 403, Body: `{"message":"API rate limit exceeded"}`, Header: map[string]string{"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": "1900000000"},
		},
	} {
		failure.Method, failure.Path = http.MethodPost, "/pulls"
		h.github.FailOnce(failure)
		h.refuses(words)
	}
	h.github.FailOnce(ghtest.Failure{Method: http.MethodPost, Path: "/pulls", Status: 502, Late: true})
	h.refuses("Bad Gateway")
	h.want("the number", h.pr().Number, h.only().Number)
	h.want("the server", h.server("git branch --format='%(refname:short)'; git log --format=%s main..add-a-greeting"), "add-a-greeting\nmain\nAdd a greeting")
	h.want("the warnings", h.state("status").Warnings, []journal.Warning{})
}

func TestWorkThatNeverPassedIsADraft(t *testing.T) {
	h := newHub(t)
	h.exits(exitNotPassed, append(h.launch("Greet.", greet), "--verify", "test ! -f greeting")...)
	h.refuses("--all opens a draft")
	h.wantNothingSent()
	stdout, _ := h.exits(exitNotPassed, append(h.launch("Greet.", greet), "--verify", "test ! -f greeting", "--pr")...)
	wantText(t, stdout, "https://github.com/acme/widgets/pull/1 (a draft)")
	p := h.only()
	h.want("the pull request", fmt.Sprint(p.Title, "|", p.Draft), "Add a greeting|true")
	wantText(t, p.Body, "`failed`", "Do not merge", "It says hello.")
}

func TestWorkThatPassesIsADraftUntilItsAgentIsDone(t *testing.T) {
	h := newHub(t)
	h.do(append(h.launch("Greet.", greet, "touch farewell; echo '[usine:done] Take leave too'"), "--verify", "true", "--until-done", "--pr")...)
	h.want("a draft", h.only().Draft, true)
	h.do("resume", "--add-budget", "1")
	h.want("a draft once the agent is done", h.only().Draft, false)
}

func TestABackgroundRunOpensItsPullRequestOnAnEnterpriseHostWithoutDrafts(t *testing.T) {
	t.Parallel()
	h := &hub{desk: newDesk(t), github: ghtest.New(t)}
	h.origin = h.github.Host(t, h.Machine, h.folder, ghtest.Repository{Name: "acme/widgets", Host: "ghe.example.test", NoDrafts: true})
	h.user("git remote add work " + h.origin.URL + "; git switch -qc release; git push -q work release release:add-a-greeting")
	h.do(append(h.launch("Greet.", greet), "--pr", "--background")...)
	h.await("the end", func(s journal.State) bool { return !s.Live() })
	h.only()
	h.awaitNoSurvivors()
	p := h.only()
	h.want("the pull request", fmt.Sprint(p.Title, "|", p.Head, "|", p.Base, "|", p.Draft), "[Draft] Add a greeting|acme:add-a-greeting-2|release|false")
	h.want("the URL", h.pr("--base", "main").URL, "https://ghe.example.test/acme/widgets/pull/1")
	h.want("the new base", h.only().Base, "main")
}

func TestARunEndsOnlyWithItsPullRequest(t *testing.T) {
	h := newHub(t)
	h.user(`mkdir -p .git/hooks; mkfifo ~/gate; printf '#!/bin/sh\ntouch ~/pushing; cat ~/gate\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	run := h.start(h.command(append(h.launch("Greet.", greet), "--pr", "--notify", "cat >~/heard")...))
	harnesstest.Eventually(t, "the push", func() bool { return files.Exists(filepath.Join(h.Home, "pushing")) })
	wantText(t, h.do("status"), "running. Opening the pull request.")
	h.want("state.json", readState(t, h.latest()).Status, journal.StatusRunning)
	h.user("echo >~/gate")
	h.want("the exit status", run.exitStatus(), 0)
	wantText(t, h.user("cat ~/heard"), "https://github.com/acme/widgets/pull/1")

	h.user("rm ~/pushing")
	run = h.start(h.command(append(h.launch("Greet.", greet), "--pr")...))
	harnesstest.Eventually(t, "the second push", func() bool { return files.Exists(filepath.Join(h.Home, "pushing")) })
	_ = run.cmd.Process.Kill()
	h.await("the end", func(s journal.State) bool { return !s.Live() })
	wantText(t, h.do("status"), "The work is not in a pull request")
	h.user("rm .git/hooks/pre-push; : 1<>~/gate")
	h.want("the number", h.pr().Number, 2)
}

func TestADraftThatWasAskedForStaysOne(t *testing.T) {
	h := newHub(t)
	h.do(append(h.launch("Greet.", greet, "touch farewell; echo 'Take leave too'"), "--verify", "true")...)
	h.want("a draft", h.pr("--draft").Draft, true)
	h.do("resume", "--add-budget", "1")
	h.want("the outcome", string(h.pr().Outcome), "updated")
	h.want("a draft after an update", h.only().Draft, true)
	h.github.Edit(1, func(p *ghtest.Opened) { p.Draft = false })
	h.want("the outcome once a person has marked it as ready", string(h.pr().Outcome), "unchanged")
	h.pr("--draft")
	h.want("a draft again", h.only().Draft, true)
}

func TestWhatWasHeldBackStaysBack(t *testing.T) {
	h := newHub(t)
	h.do(h.launch("Greet.", "touch notes plans; "+greet)...)
	const files = "git ls-tree --name-only add-a-greeting"
	h.github.FailOnce(ghtest.Failure{Method: http.MethodPost, Path: "/pulls", Status: 502})
	h.refuses("Bad Gateway", "--exclude", "notes")
	h.pr()
	h.want("the files after a call that failed", h.server(files), "README.md\ngreeting\nplans")
	h.pr("--exclude", "plans")
	h.want("the files after another pattern", h.server(files), "README.md\ngreeting")
	h.pr("--exclude", "!*")
	h.want("the files once the patterns are lifted", h.server(files), "README.md\ngreeting\nnotes\nplans")
}

func TestWithoutTheRightToPushTheBranchGoesToAFork(t *testing.T) {
	t.Parallel()
	h := &hub{desk: newDesk(t), github: ghtest.New(t)}
	h.origin = h.github.Host(t, h.Machine, h.folder, ghtest.Repository{Name: "acme/widgets", ReadOnly: true})
	h.user("git remote add origin " + h.origin.URL)
	h.do(h.launch("Greet.", greet)...)
	h.refuses("gh repo fork")
	fork := h.github.Host(t, h.Machine, h.folder, ghtest.Repository{Name: ghtest.Login + "/widgets", Parent: "acme/widgets"})
	h.pr()
	h.user("git remote rename origin upstream; git remote add origin " + fork.URL)
	h.want("the outcome", string(h.pr().Outcome), "unchanged")
	p := h.only()
	h.want("the pull request", p.Repository+" "+p.Head, "acme/widgets me:add-a-greeting")
	h.want("the fork", h.Sh(fork.Dir, "git show add-a-greeting:greeting"), "hello")
}

func TestWhatIsPrivateIsNotPushed(t *testing.T) {
	for _, isolation := range []string{"snapshot", "none"} {
		t.Run(isolation, func(t *testing.T) {
			h := newHub(t)
			h.Setenv("DEPLOY_TOKEN", "made-up-0123456789abcdef")
			flags := []string{"--isolation", isolation, "--env", "DEPLOY_TOKEN"}
			h.do(append(h.launch("Leak.", `echo $DEPLOY_TOKEN >key; git add key; git commit -qm Key; git rm -q key; git commit -qm Gone; echo a >a`), flags...)...)
			h.refuses("holds the value of DEPLOY_TOKEN")
			h.user("git reset -q --hard $(git rev-list --max-parents=0 HEAD); rm -f a; echo mine >draft")
			h.do(append(h.launch("Edit.", "echo more >>draft"), flags...)...)
			h.refuses("your own uncommitted")
			h.wantNothingSent()

			h.do(append(h.launch("Greet.", greet), flags...)...)
			h.pr()
			h.want("the files", h.server("git ls-tree --name-only add-a-greeting"), "README.md\ngreeting")
		})
	}
}

func TestUnpushedCommitsStayUnpushed(t *testing.T) {
	h := newHub(t)
	h.user("git switch -qc side; echo s >s; git add s; git commit -qm Aside; git switch -q main")
	h.do(h.launch("Merge.", "git merge -q side; "+greet)...)
	h.refuses("(Aside); push them first")
	h.user("git commit -q --allow-empty -m Mine")
	h.do(h.launch("Greet.", greet)...)
	h.refuses("(Mine); push them first")
	h.wantNothingSent()
	h.user("git push -q origin main")
	h.want("the commits", h.pr().Commits, []string{"Add a greeting"})
}

func TestALaunchThatCannotEndInAPullRequestIsRefused(t *testing.T) {
	h := newHub(t)
	run := append(h.launch("Greet.", greet), "--pr")
	refused := func(words string, args []string) {
		t.Helper()
		_, stderr := h.exits(exitUsage, args...)
		wantText(t, stderr, words)
	}
	refused("add --write", slices.DeleteFunc(slices.Clone(run), func(arg string) bool { return arg == "--write" }))
	h.github.FailOnce(ghtest.Failure{Method: http.MethodGet, Status: 401, Body: `{"message":"Bad credentials"}`})
	refused("gh auth login", run)
	h.github.FailOnce(ghtest.Failure{Method: http.MethodGet, Status: 503})
	wantText(t, h.do(append(run, "--dry-run")...), "the pull request may fail")
	h.user("git commit -q --allow-empty -m Mine")
	refused("push them first", run)
	h.user("git remote set-url origin " + h.origin.Dir)
	refused("no remote of this repository is on GitHub", run)
	h.user("git config --global --unset user.email")
	refused("user.email", run)
	if h.latest() != nil {
		t.Error("a run was started")
	}
}

func TestPushedCommitsAreSignedAndMeetTheUsersHook(t *testing.T) {
	h := newHub(t)
	h.borrow("ssh-keygen")
	h.do(h.launch("Greet.", "git switch -qc mine; echo a >a; git add a; git commit -qm 'Add a'; "+greet)...)
	h.user(`ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingkey ~/key; git config commit.gpgsign true
		mkdir -p .git/hooks; printf '#!/bin/sh\necho Not today >&2; exit 1\n' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push`)
	h.refuses("Not today")
	h.user("rm .git/hooks/pre-push")
	h.pr()
	h.want("the signatures", h.server("git rev-list main..add-a-greeting | git cat-file --batch | grep -c ^gpgsig"), "2")
	h.want("the outcome of a second call", string(h.pr().Outcome), "unchanged")
}

func TestABranchKeepsTheCommitsThatTheAgentMadeOnAnOlderCommit(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.user("git branch old; echo new >new; git add new; git commit -qm New")
	d.work(nil, "git switch -qc fix old; for f in a b; do echo $f >$f; git add $f; git commit -qm \"Add $f\"; done; echo c >c")
	d.do("apply", "--branch", "result")
	d.want("the commits", d.user("git log --format=%s main..result; git ls-tree --name-only result"), "Work\nAdd b\nAdd a\nREADME.md\na\nb\nc\nnew")

	d.work(nil, "git switch -qc both; touch a b; git add a b; git commit -qm 'Add both'")
	d.do("apply", "--branch", "one", "--exclude", "b")
	d.want("the files", d.user("git log --format=%s --name-only main..one"), "Add both\n\na")
}

func TestWorkIsCheckedOnTheBaseAsItIsToday(t *testing.T) {
	h := newHub(t)
	h.do(append(h.launch("Greet.", "echo n >notes; git add notes; git commit -qm Notes; "+greet), "--verify", "test ! -f greeting || test ! -f silence")...)
	h.colleague("main", "touch silence")
	h.refuses("passes without the patch and fails with it")
	h.wantNothingSent()
	h.want("a draft, since the rest is unchecked", h.pr("--no-verify", "--exclude", "notes").Draft, true)
	h.colleague("main", "rm silence; touch other")
	h.want("a draft, once the rest has passed", h.pr().Draft, false)
	wantText(t, h.only().Body, "passes on today's base", "left out")
	h.want("the branch", h.server("git log --format=%s --name-only main..add-a-greeting"), "Add a greeting\n\ngreeting")
}

func TestTheBodySaysThatAMovedBaseWasNotChecked(t *testing.T) {
	h := newHub(t)
	h.do(append(h.launch("Greet.", greet), "--verify", "true")...)
	h.want("the notices on the run's own base", len(h.pr("--no-verify").Notices), 0)
	h.colleague("main", "touch other")
	h.pr("--no-verify")
	wantText(t, h.only().Body, "The work was not checked on today's base.")
}

func TestAnEarlierCycleHasItsOwnTitleAndGrade(t *testing.T) {
	h := newHub(t)
	h.do(append(h.launch("Greet.", greet, "touch farewell; echo 'Take leave too'"), "--budget", "2", "--verify", "test -f farewell")...)
	h.want("the patch is a draft", h.pr().Draft, false)
	h.pr("--cycle", "1")
	p := h.only()
	h.want("the pull request", fmt.Sprint(p.Title, "|", p.Draft), "Add a greeting|true")
	wantText(t, p.Body, "`failed`", "It says hello.")
	h.want("the files", h.server("git ls-tree --name-only take-leave-too"), "README.md\ngreeting")
}

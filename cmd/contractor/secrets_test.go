//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"
)

// newDeskWithSecrets has a secret in each source, and returns the flags that hand them to an agent. Every value holds "madeup".
func newDeskWithSecrets(t *testing.T) (*desk, []string) {
	t.Helper()
	d := newDesk(t)
	d.Setenv("STRIPE_KEY", "madeup-stripe")
	d.Setenv("GITHUB_PAT", "madeup-pat")
	d.Setenv("DEPLOY", "madeup0123456789")
	d.user(`echo '.env*' >.gitignore; mkdir web; echo page >web/index; git add .; git commit -qm Web
		echo API_KEY=madeup-top >.env; echo 'export WEB_TOKEN="madeup-below"' >web/.env.local
		git remote add origin https://me:madeup-remote@git.invalid/shop`)
	return d, []string{"--env", "STRIPE_KEY", "--env", "GITHUB_PAT", "--env", "DEPLOY", "--include", ".env", "--include", "web/.env.local"}
}

// wantNoBranch checks that apply --branch is refused with some words, and that the repository has gained no secret.
func (d *desk) wantNoBranch(words string, flags ...string) {
	d.t.Helper()
	if _, complaint := d.exits(1, append([]string{"apply", "--branch", "refused"}, flags...)...); !strings.Contains(complaint, words) || strings.Contains(complaint, "madeup") {
		d.t.Errorf("apply --branch says %q, want %q", complaint, words)
	}
	d.want("the secrets in the repository", d.user("git cat-file --batch-all-objects --batch | grep -a madeup || true"), "")
}

func TestNoRecordHasASecretOfAnySource(t *testing.T) {
	t.Parallel()
	d, flags := newDeskWithSecrets(t)
	d.WriteFile("vault", "LATE_KEY=madeup-late\n")
	state := d.work(append(flags, "--setup", `cp "$HOME/vault" .env.pulled`),
		`cat .env web/.env.local .env.pulled; git remote -v; echo "$GITHUB_PAT $DEPLOY" | tee /dev/stderr; echo work >file`, "true")
	d.want("the files with a secret", d.Sh(state.RunDir, "grep -rl madeup . || true"), "")
	d.want("the report has the answer", strings.Contains(d.report(), "API_KEY=[masked]"), true)
}

func TestAPasswordThatIsAWordLeavesPathsAndCommitsAlone(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Setenv("DATABASE_URL", "postgres://app:postgres@db/app")
	d.Setenv("POSTGRES_PASSWORD", "postgres")
	d.work([]string{"--env", "DATABASE_URL"}, `mkdir db; echo "$DATABASE_URL" | tee db/postgres.py`, "true")
	if prompt := d.prompt(2); !strings.Contains(prompt, "db/postgres.py") || strings.Contains(prompt, ":postgres@") {
		t.Errorf("the prompt is:\n%s", prompt)
	}
	d.do("apply", "--branch", "work")
}

func TestNoDeliveredCommitHasASecret(t *testing.T) {
	t.Parallel()
	const commit = "; git add -A; git commit -qm Work"
	for name, c := range map[string]struct{ agent, words string }{
		"uncommitted":          {`echo "$STRIPE_KEY" >pay.py`, "pay.py holds the value of STRIPE_KEY"},
		"in an earlier commit": {`echo "$DEPLOY" >old` + commit + "; git mv old new; echo clean >new" + commit, "old holds the value of DEPLOY"},
		"in a binary file":     {`printf '\0%s' "$GITHUB_PAT" >blob`, "blob holds the value of GITHUB_PAT"},
		"in a message":         {`echo work >file; git add .; git commit -qm "Use $STRIPE_KEY"`, "a commit's message holds"},
		"in a name":            {`touch "web/$STRIPE_KEY"`, "a file's name in web/ holds"},
		"of a moved .env":      {"mv web/.env.local settings", "settings holds the value of WEB_TOKEN in web/.env.local"},
		"of a remote":          {"git remote -v >remotes", "remotes holds the value of remote.origin.url"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, flags := newDeskWithSecrets(t)
			d.work(flags, c.agent)
			d.wantNoBranch(c.words)

			d.user("rm .env web/.env.local; git remote remove origin")
			d.Setenv("STRIPE_KEY", "rotated-since")
			d.Setenv("DEPLOY", "")
			d.Setenv("GITHUB_PAT", "")
			d.wantNoBranch(c.words)
		})
	}
}

func TestABranchOrTagWithASecretStaysBehindAndTheOthersArrive(t *testing.T) {
	t.Parallel()
	d, flags := newDeskWithSecrets(t)
	state := d.work(flags, `git switch -qc clean; echo work >file; git add .; git commit -qm Work
		git tag -am "$STRIPE_KEY" v1; git branch "x-$STRIPE_KEY"
		git switch -qc leaky; echo "$STRIPE_KEY" >pay.py; git add .; git commit -qm Pay; git switch -q clean`)
	d.want("the refs", d.user("git for-each-ref --format='%(refname:short)'"), "clean\nmain")
	d.want("the secrets in the repository", d.user("git cat-file --batch-all-objects --batch | grep -a madeup || true"), "")
	if warnings := fmt.Sprint(state.Warnings); !strings.Contains(warnings, "pay.py holds") || !strings.Contains(warnings, "v1") || strings.Contains(warnings, "madeup") {
		t.Errorf("the warnings are %s", warnings)
	}
}

func TestWorkWithoutANewSecretIsDelivered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ user, agent string }{
		"an included file was committed": {agent: "echo work >file; git add -f .; git commit -qm Work"},
		"a key was taken out again":      {agent: `[ -e file ] || echo "$STRIPE_KEY" >pay.py; [ ! -e file ] || rm pay.py; echo work >file`},
		"the user has committed the key": {"echo TEST_KEY=everyones-key >.env.test; git add -f .env.test; git commit -qm Test", "cat .env.test >>copy"},
		"the agent has made the key up":  {agent: "echo TEST_KEY=agents-own-key | tee ci.env >copy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, flags := newDeskWithSecrets(t)
			d.user(c.user)
			d.work(flags, c.agent, c.agent+" || true")
			d.do("apply", "--branch", "with")
			d.Setenv("STRIPE_KEY", "")
			d.do("apply", "--branch", "without")
		})
	}
}

func TestNoPushOfTheAgentsHoldsASecret(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	remote := d.withRemote()
	d.Setenv("STRIPE_KEY", "madeup-stripe")
	d.user("echo .env >.gitignore; git add .; git commit -qm Ignore; echo API_KEY=madeup-top >.env")
	state := d.work([]string{"--env", "STRIPE_KEY"}, `
		refused() { if git push --no-verify origin "$1" 2>~/refusal; then exit 1; fi; grep -q "$2" ~/refusal || { cat ~/refusal; exit 1; }; git reset -q --hard main; }
		echo "$STRIPE_KEY" >pay.py; git add .; git commit -qm Pay; git rm -q pay.py; git commit -qm Undo; refused HEAD:refs/heads/x 'pay.py holds the value of STRIPE_KEY'
		cp `+d.folder+`/.env settings; git add .; git commit -qm Settings; refused HEAD:refs/heads/x 'settings holds the value of API_KEY'
		refused "HEAD:refs/heads/$STRIPE_KEY" 'its name holds'
		echo TEST_KEY=the-agents-own-1234 >.env.test; git add .; git commit -qm Own; git push -q origin HEAD:refs/heads/own`)
	d.want("the remote", []string{string(state.Isolation), d.Sh(remote, "git branch --format='%(refname:short)'; git cat-file --batch-all-objects --batch | grep -ac madeup || true")},
		[]string{"worktree", "main\nown\n0"})
}

func TestAPushIsSearchedWhereverTheSecretComesFrom(t *testing.T) {
	t.Parallel()
	const dotEnv = "echo .env >.gitignore; git add .; git commit -qm Ignore; echo API_KEY=madeup-top >.env"
	for name, c := range map[string]struct{ user, leak, words string }{
		"an .env file alone": {dotEnv, "echo madeup-top >a.txt", "a.txt holds the value of API_KEY"},
		"a remote alone":     {"git remote add other https://me:madeup-remote@git.invalid/shop", "git remote -v >a.txt", "a.txt holds the value of remote.other.url"},
		"a file of Git LFS":  {"git lfs install; git lfs track '*.bin'; " + dotEnv, "echo madeup-top >a.bin", "a.bin holds the value of API_KEY"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.borrow("git-lfs")
			remote := d.withRemote()
			d.user("git remote set-url origin file://" + remote + "; " + c.user)
			d.work(nil, c.leak+`; git add .; git commit -qm Leak
				if git push origin HEAD:refs/heads/x 2>~/refusal; then exit 1; fi; grep -q '`+c.words+`' ~/refusal || { cat ~/refusal; exit 1; }
				git lfs push origin HEAD || true; leak=$(git rev-parse HEAD)
				git reset -q --hard main; echo own >own.bin; git add .; git commit -qm Own; git push -q origin HEAD:refs/heads/own
				git lfs push origin $leak || true`)
			d.want("the remote", d.Sh(remote, "git branch --format='%(refname:short)'; grep -rl madeup . || true"), "main\nown")
		})
	}
}

func TestAPushThatCannotBeSearchedIsRefusedUntilTheRunIsResumed(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	remote := d.withRemote()
	d.user("echo .env >.gitignore; git add .; git commit -qm Ignore; echo API_KEY=madeup-top >.env")
	const push = "git push -q origin HEAD:refs/heads/own"
	state := d.work(nil, "echo own >own.txt; git add .; git commit -qm Own")
	d.WriteFile("script2", push)
	d.Sh(state.RunDir, "sed -i '1s/$/-gone/' push-search")
	d.want("the refusal", d.Sh(state.Workspace, push+" 2>&1 | grep -c 'is gone'"), "1")
	d.want("the remote", d.Sh(remote, "git branch --format='%(refname:short)'"), "main")
	d.do("resume", "--add-budget", "1")
	d.want("the remote after a resume", d.Sh(remote, "git branch --format='%(refname:short)'"), "main\nown")
}

func TestASecretIsFoundInWhatGitLFSKeeps(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"uncommitted":          `echo "$STRIPE_KEY" >a.bin`,
		"in an earlier commit": `echo "$STRIPE_KEY" >a.bin; git add .; git commit -qm One; echo clean >a.bin; git commit -qam Two`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, flags := newDeskWithSecrets(t)
			d.borrow("git-lfs")
			d.user(`git lfs install; git lfs track '*.bin'; git add .; git commit -qm LFS`)
			state := d.work(flags, script)
			d.want("the secrets of the patch", len(state.Patch.Secrets) > 0, name == "uncommitted")
			d.wantNoBranch("a.bin holds the value of STRIPE_KEY")
			d.want("the secrets in the user's LFS", d.user("grep -rl madeup-stripe .git || true"), "")
		})
	}
}

func TestWhatWaitedToBeSearchedReachesTheUsersOwnLFSStorage(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.borrow("git-lfs")
	d.user(`git lfs install; git config lfs.storage elsewhere; git lfs track '*.bin'; git add .; git commit -qm LFS`)
	state := d.work(nil, "echo one >a.bin; git add .; git commit -qm One; echo two >b.bin")
	d.do("apply", "--branch", "work")
	d.do("clean", state.ID)
	d.want("the branch", d.user("git checkout -q work; cat a.bin b.bin"), "one\ntwo")
}

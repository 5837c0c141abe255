//go:build linux

package main

import "testing"

// refused is a shell function for a push that must fail, and say why.
const refused = `refused() { if git push "$@" 2>~/refusal; then exit 1; fi; grep -q 'uncommitted work' ~/refusal || { cat ~/refusal; exit 1; }; }; `

func TestNoPushPublishesWhatTheUserHasNotCommitted(t *testing.T) {
	t.Parallel()
	const (
		notes    = "seq -f 'private %g' 9 >notes.txt"
		env      = "echo .env >.git/info/exclude; echo private >.env"
		lib      = "git -c protocol.file.allow=always submodule -q add $(git remote get-url origin) lib; git commit -qm Lib; "
		amend    = "; git add -A; git commit -q --amend -m Work; refused origin HEAD:refs/heads/x"
		ownWork  = "; git switch -qfc own $start; echo own >own.txt; git add own.txt; git commit -qm Own; git push -q origin own"
		setStart = "start=$(git rev-parse main); "
	)
	for name, c := range map[string]struct {
		user, agent string
		flags       []string
	}{
		"an edited draft":       {user: notes, agent: "echo more >>notes.txt" + amend},
		"an edited change":      {user: "echo private >>README.md", agent: "echo more >>README.md" + amend},
		"a draft that is moved": {user: notes, agent: "mv notes.txt moved.txt; echo more >>moved.txt" + amend},
		"a draft in a submodule": {
			user: lib + "cd lib; " + notes, agent: "cd lib; " + setStart + "echo more >>notes.txt" + amend,
		},
		"an included file": {user: env, agent: "git add -f .env" + amend, flags: []string{"--include", ".env"}},
		"an included folder": {
			user: "mkdir keys; echo private >keys/é", agent: "git add -f keys" + amend, flags: []string{"--include", "keys"},
		},
		"a new push URL": {user: notes, agent: `url=$(git remote get-url origin); git remote set-url --push origin $url
			refused --no-verify origin HEAD:refs/heads/x; git remote set-url --push origin contractor::$url`},
		"a URL that the user's rule rewrites": {
			user: notes + "; git config --global url.$(git remote get-url origin).pushInsteadOf to:", agent: "refused to: HEAD:refs/heads/x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			remote := d.withRemote()
			d.user("mkdir -p .git/info; " + c.user)
			d.work(c.flags, refused+setStart+c.agent+ownWork)
			d.want("the remote", d.Sh(remote, "git branch --format='%(refname:short)'; git cat-file --batch-all-objects --batch | grep -ac private || true"),
				"main\nown\n0")
		})
	}
}

func TestGitLFSUploadsTheAgentsFilesButNoDraft(t *testing.T) {
	t.Parallel()
	const ownBranch = "git switch -qc own main; echo own >$file; git add $file; git commit -qm Own; git push -q origin own"
	for name, c := range map[string]struct {
		user, agent, want string
		flags             []string
	}{
		"a draft of LFS": {user: "echo private >draft.bin", agent: "refused origin HEAD; file=own.txt; " + ownBranch, want: "one"},
		"an included file of LFS": {
			user: "mkdir data; echo private >data/a.bin", agent: "git add -f data; git commit -qm Data; refused origin HEAD", want: "one",
			flags: []string{"--include", "data"},
		},
		"another draft": {user: "echo private >notes.txt", agent: "file=own.bin; " + ownBranch, want: "one\nown"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.borrow("git-lfs")
			remote := d.withRemote()
			d.user(`git remote set-url origin file://` + remote + `; git lfs install >/dev/null; git lfs track '*.bin' >/dev/null
				echo one >a.bin; git add .; git commit -qm LFS; git push -q 2>&1; ` + c.user)
			d.work(c.flags, refused+c.agent)
			d.want("what was uploaded", d.Sh(remote, "cat lfs/objects/*/*/* | sort"), c.want)
		})
	}
}

func TestABarePushGoesNowhereWhateverTheUsersSettings(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{
		"--global push.autoSetupRemote true", "push.default matching", "--global push.default current",
		"remote.pushDefault fork", "remote.origin.push HEAD", "remote.origin.mirror true",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			remote := d.withRemote()
			d.user("git remote add fork " + remote + "; git commit -q --allow-empty -m Unpushed; git config " + setting)
			d.work(nil, "git commit -q --allow-empty -m Work; if git push; then exit 1; fi")
			d.want("the remote", d.Sh(remote, "git log --all --format=%s"), "Start")
		})
	}
}

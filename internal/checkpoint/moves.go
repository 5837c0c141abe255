package checkpoint

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxReflog bounds what is read of a reflog, at some 80,000 entries.
const maxReflog = 16 << 20

// A move is an entry of HEAD's reflog. Trees alone cannot tell what git has done from what the agent meant.
type move struct {
	from, to string
	how      string // as in "commit (amend): Mend the parser"
}

type moves []move

var reflogEntry = regexp.MustCompile(`(?m)^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\t(.*)$`)

func reflogOf(gitDir string) string { return filepath.Join(gitDir, "logs", "HEAD") }

// movesIn returns the moves of HEAD in a git directory from an offset in its reflog, oldest first.
// Without a reflog there are none, and then no change of the user's counts as taken out on purpose.
func movesIn(gitDir string, offset int64) (all moves) {
	if info, err := os.Lstat(reflogOf(gitDir)); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(reflogOf(gitDir))
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.NewSectionReader(file, offset, maxReflog)) // what was read still holds
	for _, entry := range reflogEntry.FindAllStringSubmatch(string(content), -1) {
		all = append(all, move{entry[1], entry[2], entry[3]})
	}
	return all
}

// isJump reports whether HEAD has only gone to a commit, and has neither made nor merged it.
func (m move) isJump() bool {
	return strings.HasPrefix(m.how, "checkout:") || strings.HasPrefix(m.how, "reset:")
}

// visited returns the commits that HEAD has reached by jumps alone.
func (all moves) visited() (commits []string) {
	worked := map[string]bool{}
	for _, m := range all {
		worked[m.to] = worked[m.to] || !m.isJump()
	}
	for commit := range worked {
		if !worked[commit] {
			commits = append(commits, commit)
		}
	}
	return commits
}

// broughtIn reports whether HEAD has reached a commit by more than a jump.
func (all moves) broughtIn(commit string) bool {
	return slices.ContainsFunc(all, func(m move) bool { return m.to == commit && !m.isJump() })
}

// made returns the commits that were made at HEAD.
func (all moves) made() (commits []string) {
	for _, m := range all {
		if slices.ContainsFunc([]string{"commit", "cherry-pick", "revert", "am:"}, func(verb string) bool { return strings.HasPrefix(m.how, verb) }) {
			commits = append(commits, m.to)
		}
	}
	return commits
}

// amended returns what a commit has become by git commit --amend, which may be itself.
func (all moves) amended(commit string) string {
	for _, m := range all {
		if m.from == commit && strings.HasPrefix(m.how, "commit (amend):") {
			commit = m.to
		}
	}
	return commit
}

// abandoned returns the commits that were made at HEAD, and that it has left while it was on no branch.
func (all moves) abandoned() (commits []string) {
	made := all.made()
	for _, m := range all {
		if strings.HasPrefix(m.how, "checkout: moving from "+m.from+" ") && slices.Contains(made, m.from) {
			commits = append(commits, m.from)
		}
	}
	return commits
}

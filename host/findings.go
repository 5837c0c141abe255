package host

import (
	"fmt"
	"strings"

	"example.com/runhost/host/checkpoint"
	"example.com/runhost/host/git"
)

// namesListed bounds each list of names in a finding.
const namesListed = 10

// findings returns what the next prompt has to say about the state in which the last cycle left the files.
func (c *cycles) findings() (paragraphs []string) {
	say := func(condition bool, format string, args ...any) {
		if condition {
			paragraphs = append(paragraphs, c.quotable(fmt.Sprintf(format, args...)))
		}
	}
	taken := c.latest
	say(taken.Unsound != "", "The last cycle is NOT delivered, since %s. Conclude or abort that first: until then no work counts.", taken.Unsound)
	say(c.repaired, "The .git folder was deleted or damaged, and has been made anew as it was a cycle earlier. "+
		"The files are unchanged, but commits since then are gone. Leave .git in place.")
	if taken.Line != "" {
		back := taken.Line
		if branch := strings.TrimPrefix(c.store.Branch, git.Heads); branch != "" {
			back += ", where the branch " + branch + " is or was"
		}
		say(true, "HEAD no longer builds on %s. The result is that commit with your changes on top, so it differs from the files here. "+
			"Go back to it and bring your work along. To take out one of its changes, edit the files or revert it there.", back)
	}
	say(len(taken.Ignored) > 0, "Git ignores these files that you made, so no commit has them: %s. They are delivered beside the patch. "+
		"If the project needs one, change the ignore rules or add it with git add -f; delete what is only scratch.", listNames(taken.Ignored))
	say(len(taken.Worktrees) > 0, "Other worktrees hold work that is not in this directory, on these branches: %s. "+
		"Only this directory is the result, so bring in what belongs there.", listNames(taken.Worktrees))
	say(len(taken.Omitted) > 0, "The result lacks %s.", describeOmitted(taken.Omitted))
	return paragraphs
}

func listNames(names []string) string {
	return listSome(names, func(name string) string { return fmt.Sprintf("%q", name) })
}

func describeOmitted(omitted []checkpoint.Omission) string {
	return listSome(omitted, func(o checkpoint.Omission) string { return fmt.Sprintf("%q (%s)", o.Path, o.Reason) })
}

func listSome[T any](items []T, describe func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), namesListed)] {
		words = append(words, describe(item))
	}
	if more := len(items) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, ", ")
}

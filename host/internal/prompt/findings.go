package prompt

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/git"
)

// namesListed bounds each list of names in a finding.
const namesListed = 10

// Files is the state in which the last cycle has left the checkout.
type Files struct {
	checkpoint.Taken
	Branch   string // the full name of the one that the run began on, if any
	Repaired bool   // the repository was made anew
}

func (f Files) addFindings(p *text) {
	say := func(condition bool, format string, args ...any) {
		if condition {
			p.say(format, args...)
		}
	}
	say(f.Unsound != "", "The last cycle is NOT delivered, since %s. Mend that first: until then no work counts.", f.Unsound)
	say(f.Repaired, "The .git folder was deleted or damaged, and has been made anew as it was a cycle earlier. "+
		"The files are unchanged, but commits since then are gone. Leave .git in place.")
	if f.Line != "" {
		back := f.Line
		if branch := strings.TrimPrefix(f.Branch, git.Heads); branch != "" {
			back += ", where the branch " + branch + " is or was"
		}
		p.say("HEAD has left your line of work, which ends at %s. The result is that commit with your changes on top, so it differs from the files here. "+
			"Go back to it and bring your work along. To take out one of its changes, edit the files or revert it there.", back)
	}
	say(len(f.PutBack) > 0, "These files are protected, so your changes to them have been undone: %s.", ListNames(f.PutBack))
	say(len(f.Ignored) > 0, "Git ignores these files that you made, so no commit has them: %s. They are delivered beside the patch. "+
		"If the project needs one, change the ignore rules or add it with git add -f; delete what is only scratch.", ListNames(f.Ignored))
	say(len(f.Strays) > 0, "Other worktrees hold work, or a detached HEAD did, that is not in this directory. It is kept as: %s. "+
		"Only this directory is the result, so bring in what belongs there.", ListNames(f.Strays))
	say(len(f.Omitted) > 0, "The result lacks %s.", Omitted(f.Omitted))
}

// ListNames quotes the first of the names, and counts the rest.
func ListNames(names []string) string {
	return strings.Join(clip.Some(names, namesListed, strconv.Quote), ", ")
}

// Omitted names the first of the things that a checkpoint lacks.
func Omitted(omitted []checkpoint.Omission) string {
	return strings.Join(clip.Some(omitted, namesListed, func(o checkpoint.Omission) string { return fmt.Sprintf("%q (%s)", o.Path, o.Reason) }), ", ")
}

package pullrequest

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/git"
	"example.com/runhost/internal/markup"
)

const (
	// maxBody is GitHub's limit, in characters. A description fits in it, even if escapes and fences triple each part.
	maxBody    = 65536
	maxSummary = 8 << 10
	maxCommand = 4 << 10
	maxIssue   = 200

	// The marks enclose the part of a body that a later call writes anew.
	beginMark = "<!-- contractor:begin -->"
	endMark   = "<!-- contractor:end -->"
)

// describe returns what a pull request says of a run. remarks are further sentences about its grade.
func describe(run journal.Run, verdict string, remarks []string, scrub Scrubber) string {
	line := func(text string) string { return Inert(view.MarkdownText(scrub(text))) }
	parts := []string{prose(clip.Text(scrub(run.Summary()), maxSummary))}
	for _, issue := range closedBy(scrub(run.Created.Task)) {
		parts = append(parts, "Fixes "+clip.Text(issue, maxIssue))
	}
	facts := []string{
		"**Grade:** `" + string(run.Grade) + "`. " + line(strings.Join(append([]string{verdict}, remarks...), " ")),
		"**Cost:** " + line(cost(run.State)),
	}
	if run.Score == nil {
		if cycle, _ := run.FindCycle(run.Patch.Cycle); cycle.Verdict != nil && cycle.Verdict.Score != nil && cycle.Checkpoint.Tree == run.Patch.ToTree {
			facts = slices.Insert(facts, 1, fmt.Sprintf("**Score:** %v", *cycle.Verdict.Score))
		}
	}
	parts = append(parts, "---", "- "+strings.Join(facts, "\n- "))
	if commands := commandsOf(run, scrub, run.Options.Verify); commands != "" {
		parts = append(parts, "To repeat the check:", commands)
	}
	if commands := commandsOf(run, scrub, run.Options.ScoreCommand()); commands != "" {
		parts = append(parts, "To measure the score:", commands)
	}
	if parts[0] == "" {
		parts = slices.DeleteFunc(parts[1:], func(part string) bool { return part == "---" })
	}
	return strings.ReplaceAll(strings.Join(parts, "\n\n"), "<!-- contractor:", "<!--\u200b contractor:")
}

func cost(s journal.State) string {
	billed := "none of it billed"
	if s.PaidUSD == s.SpentUSD {
		billed = "billed"
	} else if s.PaidUSD > 0 {
		billed = s.PaidUSD.String() + " of it billed"
	}
	return fmt.Sprintf("%s (%s), for %s of %s", s.SpentUSD, billed, view.Count(s.Cycles, "cycle"), s.Agent)
}

// commandsOf returns a block that runs one of the user's commands from the top of a checkout, or "" if there is none.
func commandsOf(run journal.Run, scrub Scrubber, command string) string {
	if command == "" {
		return ""
	}
	var lines []string
	if dir, err := filepath.Rel(run.Workspace, run.WorkDir); err == nil && dir != "." {
		lines = append(lines, view.ShellCommand("cd", filepath.ToSlash(dir)))
	}
	if run.Options.Setup != "" {
		lines = append(lines, run.Options.Setup)
	}
	return markup.Fenced("sh", clip.Text(scrub(strings.Join(append(lines, command), "\n")), maxCommand))
}

// newBody puts the repository's template, for the user to fill in, below the description.
func newBody(description, template string) string {
	body := enclose(description) + "\n\n"
	return strings.TrimSpace(body + clip.Head(template, max(maxBody-utf8.RuneCountInString(body), 0)))
}

func enclose(description string) string { return beginMark + "\n" + description + "\n" + endMark }

// updateBody replaces the earlier description in a body. Lines that a person has added to it or changed move below it.
// The result is false if it would be too long.
func updateBody(body, earlier, description string) (_ string, fits bool) {
	if earlier == description {
		return body, true
	}
	body = strings.ReplaceAll(body, "\r\n", "\n") // as a browser saves it
	before, rest, begins := strings.Cut(body, beginMark)
	inside, after, ends := strings.Cut(rest, endMark)
	if !begins || !ends {
		before, inside, after = strings.NewReplacer(beginMark, "", endMark, "").Replace(body)+"\n\n", "", ""
	}
	if strings.TrimSpace(inside) == description { // an earlier call got this far
		return body, true
	}
	ours := map[string]int{}
	for line := range strings.SplitSeq(earlier, "\n") {
		ours[strings.TrimSpace(line)]++
	}
	theirs := slices.DeleteFunc(strings.Split(inside, "\n"), func(line string) bool {
		ours[strings.TrimSpace(line)]--
		return ours[strings.TrimSpace(line)] >= 0
	})
	if added := strings.TrimSpace(strings.Join(theirs, "\n")); added != "" {
		after = "\n\n" + added + after
	}
	body = strings.TrimSpace(before + enclose(description) + after)
	return body, utf8.RuneCountInString(body) <= maxBody
}

// readTemplate returns the pull request template of a commit, if it has one in a place where GitHub looks.
func readTemplate(ctx context.Context, g git.Git, commit string) (string, error) {
	for _, dir := range []string{".github/", ".", "docs/"} {
		entries, err := g.List(ctx, "ls-tree", "-z", commit, "--", dir)
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			meta, name, _ := strings.Cut(entry, "\t")
			base := strings.ToLower(path.Base(name))
			if strings.HasPrefix(meta, "100") && slices.Contains([]string{".md", ".txt", ""}, path.Ext(base)) && strings.TrimSuffix(base, path.Ext(base)) == "pull_request_template" {
				text, err := g.Text(ctx, "cat-file", "blob", commit+":"+name)
				return view.Sanitize(strings.TrimPrefix(text, "\ufeff")), err
			}
		}
	}
	return "", nil
}

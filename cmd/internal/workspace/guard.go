package workspace

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// Drafts, included files and secrets are what the user has not chosen to publish. A pre-push hook could not
// keep them in: --no-verify skips that, and a hook manager replaces it. So every push goes through a
// remote helper, which git finds as an alias.
const (
	guardDir    = "contractor"
	guardPrefix = "contractor::"
)

//go:embed push-guard.sh
var guardScript string

// isGuarded reports whether the repository may hold something that must not be pushed.
func (p *private) isGuarded() bool {
	return p.w.Isolation == Snapshot || len(p.included()) > 0 || p.w.GivesSecrets
}

// withoutBarePush returns the repository's own settings, changed so that a push which names nothing
// publishes neither the run's branch nor one of the user's.
func (p *private) withoutBarePush(own git.Settings) git.Settings {
	own = own.Where(func(s git.Setting) bool {
		section, _, name := s.Parts()
		return section != "remote" || name != "push" && name != "mirror"
	})
	needsUpstream := slices.Contains([]string{"", "simple", "upstream"}, p.settings.Get("push.default"))
	if !needsUpstream || p.settings.Bool("push.autosetupremote") || p.settings.Get("remote.pushdefault") != "" {
		own = append(own, git.Setting{Key: "push.default", Value: "nothing"})
	}
	return own
}

// guardPushes returns the repository's own settings, changed so that each push takes that way.
func (p *private) guardPushes(own git.Settings) git.Settings {
	own = slices.Clone(own)
	for i, s := range own {
		if section, _, name := s.Parts(); section == "remote" && name == "pushurl" {
			own[i].Value = guardPrefix + s.Value
		}
	}
	// Git takes the longest rule that matches, which may be one of the user's own. An explicit pushurl outranks all.
	for _, remote := range p.settings.Subsections("remote", "url") {
		url := p.settings.Get("remote." + remote + ".url")
		if rewritten := pushURL(p.settings, url); rewritten != url && p.settings.Get("remote."+remote+".pushurl") == "" {
			own = append(own, git.Setting{Key: "remote." + remote + ".pushurl", Value: guardPrefix + rewritten})
		}
	}
	return append(own,
		git.Setting{Key: "url." + guardPrefix + ".pushinsteadof", Value: ""},
		git.Setting{Key: "protocol.contractor.allow", Value: "always"},
		git.Setting{Key: "alias.remote-contractor", Value: `!sh "$(git rev-parse --git-common-dir)/` + guardDir + `/push-guard"`},
		// A pushurl that is set later leads round the helper. Git reads this setting only when it is about
		// to send a pack itself, and then stops and prints a value that is no boolean.
		git.Setting{Key: "push.negotiate", Value: "Pushes are checked for the user's uncommitted work, so put " + guardPrefix + " before the push URL"},
	)
}

// pushURL applies the user's pushInsteadOf rules.
func pushURL(settings git.Settings, url string) string {
	rewritten, longest := url, 0
	for _, s := range settings {
		section, base, name := s.Parts()
		if rest, matches := strings.CutPrefix(url, s.Value); matches && section == "url" && name == "pushinsteadof" && len(s.Value) > longest {
			rewritten, longest = base+rest, len(s.Value)
		}
	}
	return rewritten
}

// installGuard writes the helper, and what it must keep in: the included files, and the drafts by
// which baseline, a commit or a tree, differs from head. The user's own commits are free to leave.
func (p *private) installGuard(ctx context.Context, head, baseline string, theirs []string) error {
	if !p.isGuarded() {
		return nil
	}
	var drafts git.Edits
	emptyBlob, blobErr := p.Git.Text(ctx, "hash-object", "--stdin")
	emptyTree, treeErr := p.Git.Text(ctx, "hash-object", "-t", "tree", "--stdin")
	err := cmp.Or(blobErr, treeErr)
	if baseline != "" && err == nil {
		drafts, err = p.Git.Edits(ctx, cmp.Or(head, emptyTree), baseline)
	}
	if err != nil {
		return err
	}
	var ids, names, known strings.Builder
	fmt.Fprintln(&ids, cmp.Or(baseline, "none"))
	for _, e := range drafts {
		if e.New.IsBlob() && e.New.ID != emptyBlob && e.New.ID != e.Old.ID {
			fmt.Fprintln(&ids, e.New.ID)
		}
	}
	// The helper searches for these as fixed strings, so slashes mark where a name starts and ends.
	for _, name := range append(drafts.Written(), p.included()...) {
		fmt.Fprintf(&names, "//%s/\n", strings.ReplaceAll(name, "\n", "/\n//"))
	}
	for _, id := range git.Distinct(files.Without(append(theirs, head), []string{baseline})) {
		fmt.Fprintf(&known, "^%s\n", id)
	}
	for name, content := range map[string]string{
		"push-guard": guardScript, "drafts": ids.String(), "names": names.String(), "known": known.String(), "start": head, "baseline": baseline,
		"search": p.w.PushSearch, "lfs-closed": noUploads("except by git push, which is searched for secrets"),
	} {
		err = errors.Join(err, files.Write(filepath.Join(p.GitDir, guardDir, name), content))
	}
	return errors.Join(err, p.guardLFS(ctx, drafts.Written()))
}

// noUploads returns the setting that leaves Git LFS nowhere to upload to. Its error then quotes why.
func noUploads(why string) string {
	return git.Settings{{Key: "lfs.pushurl", Value: guardPrefix + "no uploads, " + why}}.String()
}

// guardLFS closes the uploads of Git LFS, which do not pass through the helper. That opens them for the length of a push that it has
// searched. They stay closed if a draft or an included file is one of LFS's own, since its hook uploads before git tells what is being pushed.
func (p *private) guardLFS(ctx context.Context, names []string) error {
	config, closed := filepath.Join(p.GitDir, "config"), git.Settings{{Key: "include.path", Value: guardDir + "/lfs-closed"}}
	if err := appendTo(config, closed.String()); err != nil || !slices.Contains(p.settings.Subsections("filter", "clean", "process"), "lfs") {
		return err
	}
	for _, name := range p.included() {
		_ = filepath.WalkDir(p.source(name), func(path string, _ fs.DirEntry, _ error) error {
			name, _ := files.Within(p.source("."), path)
			names = append(names, name)
			return nil // what cannot be read is not copied either
		})
	}
	answers, err := p.Git.Feed(ctx, names, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(answers, 3) {
		if answer[len(answer)-1] == "lfs" {
			return appendTo(config, noUploads("since Git LFS holds the user's uncommitted work"))
		}
	}
	return err
}

package workspace

import (
	"context"
	_ "embed"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/host/files"
	"example.com/runhost/host/git"
)

// A snapshot's baseline holds what the user has not chosen to publish. A pre-push hook could not
// keep it in: --no-verify skips that, and a hook manager replaces it. So every push goes through a
// remote helper, which git finds as an alias.
const (
	guardDir    = "contractor"
	guardPrefix = "contractor::"
)

//go:embed push-guard.sh
var guardScript string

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

// installGuard writes the helper, and the ids that must not leave: the baseline's, and those of the
// drafts in it, by which an amended or rebased copy is known.
func (p *private) installGuard(ctx context.Context, baseline string) error {
	ids, err := p.Git.FeedLines(ctx, git.Range([]string{baseline}, []string{p.w.SourceHead}),
		"rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "--missing=allow-any", "--stdin")
	if err != nil {
		return err
	}
	empty, err := p.Git.Text(ctx, "hash-object", "--stdin")
	if err != nil {
		return err
	}
	dir := filepath.Join(p.GitDir, guardDir)
	return errors.Join(
		files.Write(filepath.Join(dir, "push-guard"), guardScript),
		files.Write(filepath.Join(dir, "drafts"), strings.Join(files.Without(ids, []string{empty}), "\n")+"\n"),
		files.Write(filepath.Join(dir, "start"), p.w.SourceHead),
	)
}

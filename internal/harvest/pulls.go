package harvest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

// lookupLimit leaves a second of the promised ten to stop a gh that ignores TERM.
const lookupLimit = 9 * time.Second

// maxBranches is how many branches besides HEAD fit in that time.
const maxBranches = 10

// Query says where to look for pull requests.
type Query struct {
	// Repository is "owner/name". Without it there is no lookup.
	Repository string
	// Host is the GitHub host, from [Remote]. Without it gh decides, by GH_HOST first.
	Host string
	// Revision is what the Attempt was asked to check out, and Base the commit that it started from.
	Revision, Base string
	// Disposable says that the checkout is on a branch of its own making, which counts as none.
	Disposable bool
	// Elsewhere has further commits at which to look.
	Elsewhere Elsewhere
	// Env is gh's whole environment. GH_PATH or PATH in it locates gh.
	Env      []string
	Launcher proc.Launcher
}

// PullRequests returns the pull requests, in any state, whose head is the
// checkout's HEAD or the end of its work elsewhere. It returns within ten seconds. An error
// is worth a warning, not a failure, and comes with what was found before it.
func PullRequests(ctx context.Context, repo *git.Repo, q Query) ([]protocol.PullRequest, error) {
	if q.Repository == "" {
		return nil, nil
	}
	if !isRepository(q.Repository) {
		return nil, fmt.Errorf("%q is not a repository's owner/name", q.Repository)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, lookupLimit, errors.New("no answer in time"))
	defer cancel()
	pulls, err := q.lookUp(ctx, repo)
	if err != nil {
		return pulls, fmt.Errorf("%s: %w", q.Repository, cmp.Or(context.Cause(ctx), err))
	}
	return pulls, nil
}

// lookUp returns what it has found, even with an error.
func (q Query) lookUp(ctx context.Context, repo *git.Repo) (found []protocol.PullRequest, _ error) {
	heads, err := q.heads(ctx, repo)
	if err != nil {
		return nil, err
	}
	var unmatched []string
	for _, head := range heads {
		pulls, err := q.ask(ctx, repo, []string{head}, "/commits/"+head+"/pulls?per_page=100", "--paginate")
		if err != nil && !answered(err, http.StatusUnprocessableEntity) { // the commit was never pushed
			return found, err
		}
		found = append(found, pulls...)
		if len(pulls) == 0 {
			unmatched = append(unmatched, head)
		}
	}
	if len(unmatched) == 0 {
		return found, nil
	}
	// GitHub ties a fork's commit only to the fork, whose name is unknown here. Its pull request was updated a moment ago.
	pulls, err := q.ask(ctx, repo, unmatched, "/pulls?state=all&sort=updated&direction=desc&per_page=50")
	if answered(err, http.StatusNotFound) { // the repository has pull requests switched off
		return found, nil
	}
	return append(found, pulls...), err
}

// heads returns the commits at which a pull request would be the Attempt's.
func (q Query) heads(ctx context.Context, repo *git.Repo) ([]string, error) {
	head, err := repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	tips := slices.DeleteFunc(slices.Clone(q.Elsewhere.tips), func(tip string) bool { return tip == head })
	tips = tips[:min(len(tips), maxBranches)]
	if head == "" {
		return tips, nil
	}
	// A detached checkout that has not moved can only meet the pull requests of others, unless that commit was asked for.
	if head == q.Base && q.Revision != q.Base {
		if branch, err := repo.Branch(ctx); err != nil || branch == "" || q.Disposable {
			return tips, err
		}
	}
	return append([]string{head}, tips...), nil
}

// ask gets a list of pull requests from a path below the repository's, and returns those that end in one of the heads.
func (q Query) ask(ctx context.Context, repo *git.Repo, heads []string, path string, flags ...string) ([]protocol.PullRequest, error) {
	result, err := q.Launcher.Run(ctx, q.command(repo.Root, path, flags), nil)
	switch {
	case err != nil:
		return nil, err
	case !result.Exit.Success():
		return nil, fmt.Errorf("gh: %s: %s", result.Exit, result.Stderr)
	case result.Truncated:
		return nil, errors.New("gh's answer is too long")
	}
	return parsePulls(result.Stdout, heads)
}

// answered reports whether gh has failed with an HTTP status, which it tells only in words.
func answered(err error, status int) bool {
	return err != nil && strings.Contains(err.Error(), "HTTP "+strconv.Itoa(status))
}

func (q Query) command(dir, path string, flags []string) proc.Command {
	// With a filter, every version of gh prints one short array for each page.
	const filter = "map({number, html_url, head: {sha: .head.sha}})"
	args := append([]string{"api", "repos/" + q.Repository + path, "--jq", filter}, flags...)
	if q.Host != "" {
		args = append(args, "--hostname", q.Host)
	}
	return GH(dir, q.Env, args...)
}

// GH returns a call of gh that asks nothing and prints plainly. It follows go-gh's Exec, which itself
// reads this process's environment and cannot end a wrapper's children.
func GH(dir string, env []string, args ...string) proc.Command {
	argv := append([]string{cmp.Or(proc.Getenv(env, "GH_PATH"), "gh")}, args...)
	// Either of these makes gh colour its JSON.
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return strings.HasPrefix(pair, "CLICOLOR_FORCE=") || strings.HasPrefix(pair, "GH_FORCE_TTY=")
	})
	return proc.Command{Argv: argv, Dir: dir, Env: append(env, "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")}
}

type listedPull struct {
	Number int64  `json:"number"`
	URL    string `json:"html_url"`
	Head   struct {
		SHA string `json:"sha"`
	} `json:"head"`
}

// parsePulls reads an array for each page. GitHub lists every
// pull request that contains a commit, so those that have moved past it are dropped.
func parsePulls(answer []byte, heads []string) ([]protocol.PullRequest, error) {
	var listed []listedPull
	for pages := json.NewDecoder(bytes.NewReader(answer)); ; {
		var page []listedPull
		if err := pages.Decode(&page); errors.Is(err, io.EOF) && pages.InputOffset() > 0 {
			break
		} else if err != nil {
			return nil, fmt.Errorf("gh's answer is malformed: %w", err)
		}
		listed = append(listed, page...)
	}
	var pulls []protocol.PullRequest
	seen := map[int64]bool{}
	for _, pull := range listed {
		if pull.Number <= 0 || pull.Number > protocol.MaxInteger || !isAbsoluteURL(pull.URL) || pull.Head.SHA == "" {
			return nil, errors.New("gh's answer has a pull request without a number, a URL or a head")
		}
		if slices.Contains(heads, pull.Head.SHA) && !seen[pull.Number] {
			seen[pull.Number] = true
			pulls = append(pulls, protocol.PullRequest{Number: pull.Number, URL: pull.URL})
		}
	}
	return pulls, nil
}

func isAbsoluteURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.IsAbs() && parsed.Host != ""
}

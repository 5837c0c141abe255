package harvest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

// lookupLimit leaves a second of the promised ten to stop a gh that ignores TERM.
const lookupLimit = 9 * time.Second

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
	// Env is gh's whole environment. GH_PATH or PATH in it locates gh.
	Env      []string
	Launcher proc.Launcher
}

// PullRequests returns the pull requests, in any state, whose head is the
// checkout's HEAD. It returns within ten seconds. An error is worth a warning, not a failure.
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
		return nil, fmt.Errorf("%s: %w", q.Repository, cmp.Or(context.Cause(ctx), err))
	}
	return pulls, nil
}

func (q Query) lookUp(ctx context.Context, repo *git.Repo) ([]protocol.PullRequest, error) {
	head, err := repo.Head(ctx)
	if err != nil || head == "" {
		return nil, err
	}
	// A detached checkout that has not moved can only meet the pull requests of others, unless that commit was asked for.
	if head == q.Base && q.Revision != q.Base {
		if branch, err := repo.Branch(ctx); err != nil || branch == "" || q.Disposable {
			return nil, err
		}
	}
	result, err := q.Launcher.Run(ctx, q.command(repo.Root, head), nil)
	switch {
	case err != nil:
		return nil, err
	case !result.Exit.Success():
		return nil, fmt.Errorf("gh: %s: %s", result.Exit, result.Stderr)
	case result.Truncated:
		return nil, errors.New("gh's answer is too long")
	}
	return parsePulls(result.Stdout, head)
}

// command follows go-gh's Exec, which itself reads this process's environment and cannot end a wrapper's children.
func (q Query) command(dir, head string) proc.Command {
	argv := []string{
		cmp.Or(getenv(q.Env, "GH_PATH"), "gh"), "api",
		"repos/" + q.Repository + "/commits/" + head + "/pulls?per_page=100", "--paginate", "--slurp",
	}
	if q.Host != "" {
		argv = append(argv, "--hostname", q.Host)
	}
	// Either of these makes gh colour its JSON.
	env := slices.DeleteFunc(slices.Clone(q.Env), func(pair string) bool {
		return strings.HasPrefix(pair, "CLICOLOR_FORCE=") || strings.HasPrefix(pair, "GH_FORCE_TTY=")
	})
	return proc.Command{Argv: argv, Dir: dir, Env: append(env, "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1")}
}

// parsePulls reads an array of pages. GitHub lists every pull request that
// contains the commit, so those that have moved past it are dropped.
func parsePulls(answer []byte, head string) ([]protocol.PullRequest, error) {
	var pages [][]struct {
		Number int64  `json:"number"`
		URL    string `json:"html_url"`
		Head   struct {
			SHA string `json:"sha"`
		} `json:"head"`
	}
	if err := json.Unmarshal(answer, &pages); err != nil {
		return nil, fmt.Errorf("gh's answer is malformed: %w", err)
	}
	var pulls []protocol.PullRequest
	seen := map[int64]bool{}
	for _, pull := range slices.Concat(pages...) {
		if pull.Number <= 0 || pull.Number > protocol.MaxInteger || !isAbsoluteURL(pull.URL) || pull.Head.SHA == "" {
			return nil, errors.New("gh's answer has a pull request without a number, a URL or a head")
		}
		if pull.Head.SHA == head && !seen[pull.Number] {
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

func getenv(env []string, name string) string {
	value, _ := proc.Environment{Ambient: env}.Lookup(name)
	return value
}

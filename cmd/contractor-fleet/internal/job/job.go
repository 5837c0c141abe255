// Package job reads job files, and describes a batch and the progress of its jobs.
package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/host/budget"
	"example.com/runhost/host/git"
)

const (
	maxRepo     = 2000
	maxRevision = 250
)

// Job is one line of a job file: a run, and the repository to run it on.
type Job struct {
	Name     string `json:"id"`
	Repo     string `json:"repo"`
	Revision string `json:"revision,omitempty"` // empty is the default branch
	config.Request
}

// refusals gives the reason for each option of a run that is not a job's to choose.
var refusals = map[string]string{
	"command":      "a job cannot define an agent; add a row to the workers' --executors and name it with agent",
	"args":         "a job cannot change an agent's command line; add a row to the workers' --executors",
	"env":          "a job cannot ask for a worker's variables; start the worker with --env",
	"env_file":     "a job cannot read a worker's files; start the worker with --env-file",
	"task_file":    "a job cannot read a worker's files; give the text as task",
	"include":      "a job cannot read a worker's files; commit them, or fetch them with setup",
	"cwd":          "a job works on the whole of its repo; name the folder in the task",
	"isolation":    "every job gets a fresh clone; leave this out",
	"background":   "every job runs in the background; leave this out",
	"dry_run":      "it applies to a whole file; use submit --dry-run",
	"allow_nested": "a job is never inside another run; leave this out",
}

// Allows reports whether a job may set the option of a run that has this name in JSON.
func Allows(option string) bool { return refusals[option] == "" }

// Decode reads a job as json.Marshal wrote it, and checks it as [Parse] does.
func Decode(line []byte) (Job, error) {
	j, err := decode(line, Job{})
	if err == nil {
		_, err = j.Plan()
	}
	return j, err
}

func decode(line []byte, defaults Job) (Job, error) {
	var j Job
	var name json.RawMessage
	var repo, revision config.Opt[string]
	keys := map[string]any{"id": &name, "repo": &repo, "revision": &revision}
	for option := range refusals {
		keys[option] = nil
	}
	if err := j.Decode(line, keys); err != nil {
		return j, cmp.Or(refusal(line), err)
	}
	if json.Unmarshal(name, &j.Name) != nil {
		j.Name = string(name) // a number
	}
	j.Repo, j.Revision = strings.TrimSpace(repo.Value), strings.TrimSpace(revision.Value)
	if j.Name == "" {
		j.Name = defaults.Name
	}
	if j.Revision == "" {
		j.Revision = defaults.Revision
	}
	if strings.TrimSpace(j.Agent.Value) == "" && defaults.Agent.IsSet { // a run would take it for auto
		j.Agent = defaults.Agent
	}
	j.Request = j.Over(defaults.Request)
	return j, nil
}

// refusal explains a key of line that is an option of a run, but not of a job.
func refusal(line []byte) error {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(line, &given) // what is no object has no such key
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if !Allows(key) {
			return fmt.Errorf("%s: %s", key, refusals[key])
		}
	}
	return nil
}

// Plan checks what can be known of j without a worker, and returns the plan of its budget.
func (j Job) Plan() (budget.Plan, error) {
	if err := CheckName(j.Name); err != nil {
		return budget.Plan{}, fmt.Errorf("id: %w", err)
	}
	if err := checkRepo(j.Repo); err != nil {
		return budget.Plan{}, fmt.Errorf("repo: %w", err)
	}
	if len(j.Revision) > maxRevision || !git.IsRevision(j.Revision) {
		return budget.Plan{}, errors.New("revision: name a branch, a tag or a commit")
	}
	if strings.TrimSpace(j.Task.Value) == "" {
		return budget.Plan{}, errors.New("task: it is missing or empty; say what the agent is to do")
	}
	if strings.TrimSpace(j.Agent.Value) == "generic" {
		return budget.Plan{}, errors.New("agent: " + refusals["command"])
	}
	plan, err := j.Check()
	if usage, ok := errors.AsType[*config.UsageError](err); ok {
		err = errors.New(usage.InJSON())
	}
	return plan, err
}

var (
	namePattern   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,98}[A-Za-z0-9])?$`)
	reservedNames = regexp.MustCompile(`(?i)^(summary\.(md|json)|(con|prn|aux|nul|com\d|lpt\d)(\..*)?)$`)

	urlPattern = regexp.MustCompile(`^(?i:(https?|ssh|git|file))://(?:([^/]*)@)?(.+)$`)
	scpPattern = regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]+:[^:@]+$`)
	// A password with a bare slash in it looks like a host with a port that is no number.
	slashedPassword = regexp.MustCompile(`^[^/:[]*:(\d*[^\d/][^/]*)?/.*@`)
)

// CheckName checks the name of a job or a batch, which becomes that of a folder on any system.
func CheckName(name string) error {
	switch {
	case !namePattern.MatchString(name) || strings.Contains(name, ".."):
		return errors.New("use 1 to 100 letters, digits, hyphens, underscores and single dots, with a letter or digit at each end")
	case reservedNames.MatchString(name):
		return fmt.Errorf("%q is reserved as a file's name; choose another", name)
	}
	return nil
}

// checkRepo never quotes the URL, which may hold a secret.
func checkRepo(repo string) error {
	parts := urlPattern.FindStringSubmatch(repo)
	switch {
	case repo == "":
		return errors.New("it is missing; give a git URL")
	case len(repo) > maxRepo || strings.ContainsFunc(repo, unicode.IsControl):
		return errors.New("the URL is too long, or holds a control character")
	case parts != nil:
		scheme, user := strings.ToLower(parts[1]), parts[2]
		if mayHoldSecret(scheme, user, parts[3]) {
			return errors.New("a job carries no secret; take the user, password or query out of the URL, and give the workers access of their own")
		}
		return nil
	case path.IsAbs(repo), filepath.IsAbs(repo), scpPattern.MatchString(repo) && !strings.Contains(repo, "://"):
		return nil
	}
	return errors.New("give a git URL, such as https://host/team/repo.git or git@host:team/repo.git, or an absolute path that the workers have")
}

// mayHoldSecret judges a URL by its user, and the rest from its host on. Over HTTP a user may be a token.
func mayHoldSecret(scheme, user, rest string) bool {
	return strings.Contains(user, ":") || strings.Contains(strings.ToLower(user), "%3a") || strings.HasPrefix(scheme, "http") && user != "" ||
		strings.Contains(rest, "?") || slashedPassword.MatchString(rest)
}

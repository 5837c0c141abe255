// Package pullrequest pushes a run's work to GitHub, and opens or updates a pull request for it.
//
// It acts as the user: through their gh, their git and their remotes. It never forces a push, and
// any call can be repeated, wherever an earlier one has failed.
package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/git"
)

// draftPrefix opens the title of what would be a draft, in a repository that has none.
const draftPrefix = "[Draft] "

// Request describes the pull request of a run.
type Request struct {
	// Run is as [journal.Run.At] gives it for the tree to push.
	Run journal.Run
	// Work says what to commit. Without a Name, the branch is named for the title.
	Work deliver.BranchConfig
	// Base is the branch to merge into. It may be empty.
	Base string
	// Draft makes it one whatever the verdict. No later call then marks it as ready.
	Draft bool
	Scrub Scrubber
	// Judge is given the commit at the end of the base before anything is sent. It may refuse, or change
	// the run's grade and return sentences about that for the body.
	Judge func(ctx context.Context, run *journal.Run, base string) (remarks []string, err error)
	// Sending is called once nothing is left to refuse, before the first change on the server.
	Sending func() error
	// Notes is the file in which calls for this run remember what they have done.
	Notes  string
	DryRun bool
}

// Outcome says what a call did, or in a dry run what it would do.
type Outcome string

// The outcomes.
const (
	Opened    Outcome = "opened"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// Result describes a pull request as a call has left it.
type Result struct {
	Outcome Outcome `json:"outcome"`
	DryRun  bool    `json:"dryRun"`
	Number  int     `json:"number,omitempty"`
	URL     string  `json:"url,omitempty"`
	// Repository and Base are what it is to be merged into, and HeadRepository and Branch where its commits are.
	Repository     string `json:"repository"`
	Base           string `json:"base"`
	HeadRepository string `json:"headRepository"`
	Branch         string `json:"branch"`
	Commit         string `json:"commit,omitempty"`
	// Commits has the subjects of those that the call has pushed.
	Commits []string `json:"commits"`
	Draft   bool     `json:"draft"`
	Title   string   `json:"title"`
	Body    string   `json:"body"`
	Notices []string `json:"notices,omitempty"`
}

// Open pushes the work, and opens its pull request or brings that up to date.
func Open(ctx context.Context, req Request) (Result, error) {
	const tries = 3
	for try := 1; ; try++ {
		if result, err := open(ctx, req); !errors.Is(err, errNameTaken) || try == tries {
			return result, err
		}
	}
}

// errNameTaken means that another run has made a branch of the chosen name meanwhile.
var errNameTaken = errors.New("make the branch")

func open(ctx context.Context, req Request) (_ Result, err error) {
	o := opener{Request: req}
	if o.notes, err = readNotes(req.Notes); err != nil {
		return Result{}, err
	}
	if o.destination, err = locate(ctx, req.Work.Workspace.Plan, req.Work.Env); err != nil {
		return Result{}, err
	}
	steps := []func(context.Context) error{o.chooseBranch, o.findBase, o.commit, o.word}
	if !req.DryRun {
		steps = append(steps, o.send, o.announce)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return Result{}, err
		}
	}
	o.result.Notices = o.notices
	return o.result, nil
}

// opener is one call. Its steps fill in the result, and only the last two change anything.
type opener struct {
	Request
	*destination
	notes    notes
	pull     *pull  // nil until there is one
	onto     string // the end of the branch on the server
	earlier  push   // whose work that has
	proposal deliver.Proposal
	// description and title are what the run has to say, whatever a person has made of them.
	description, title string
	result             Result
}

// chooseBranch finds the branch and the pull request of an earlier call, or else a name that is free.
func (o *opener) chooseBranch(ctx context.Context) error {
	asked := o.Work.Name
	if asked != "" && !o.repo.Git.IsBranchName(ctx, asked) {
		return option.Usagef("%q is not a valid branch name", asked)
	}
	theirs, err := o.list(ctx, o.head)
	if err != nil {
		return err
	}
	if o.notes.Repository == o.base.FullName && cmp.Or(asked, o.notes.Branch) == o.notes.Branch {
		if isOurs, err := o.resume(ctx); isOurs || err != nil {
			return err
		}
	}
	local, err := o.repo.Git.ListRefs(ctx, git.Heads)
	if err != nil {
		return err
	}
	stem := branchName(o.Scrub(o.Run.Title))
	name := cmp.Or(asked, stem)
	for n := 2; !theirs.HasRoomFor(git.Heads+name) || !local.Refs.HasRoomFor(git.Heads+name); n++ {
		if asked != "" {
			return option.Usagef("the branch %s already exists: choose another name", asked)
		}
		name = fmt.Sprintf("%s-%d", stem, n)
	}
	o.notes, o.onto = notes{Repository: o.base.FullName, Branch: name}, ""
	return nil
}

// resume reports whether the noted branch is still this run's, and finds its pull request.
func (o *opener) resume(ctx context.Context) (isOurs bool, err error) {
	if o.onto = o.tip(o.head, o.notes.Branch); o.onto != "" {
		if err := o.fetch(ctx, o.head, o.onto); err != nil {
			return false, err
		}
		if o.earlier, isOurs = o.notes.pushIn(ctx, o.repo.Git, o.onto); !isOurs {
			return false, nil
		}
	}
	if o.pull, err = o.findPull(ctx, o.notes.Number, o.notes.Branch); err != nil || o.pull == nil || o.pull.State == "open" {
		return true, err
	}
	if o.pull.Merged {
		return true, fmt.Errorf("%s is merged already; for further work, start a run on the merged result", o.pull.URL)
	}
	return true, option.Errorf("%s was closed; reopen it, or open another with %s NAME", o.pull.URL, option.Name("branch"))
}

func (o *opener) findBase(ctx context.Context) (err error) {
	if o.pull != nil {
		o.notes.Base = o.pull.Base.Ref
	}
	if o.notes.Base, err = o.chooseBase(ctx, cmp.Or(o.Base, o.notes.Base)); err != nil {
		return err
	}
	o.result = Result{
		Outcome: Opened, DryRun: o.DryRun, Repository: o.base.FullName, Base: o.notes.Base, HeadRepository: o.head.FullName, Branch: o.notes.Branch,
	}
	return nil
}

func (o *opener) commit(ctx context.Context) error {
	published, err := o.published(ctx, o.result.Base)
	if err != nil {
		return err
	}
	work := o.Work
	work.Name = o.result.Branch
	o.proposal, err = deliver.Propose(ctx, deliver.ProposalConfig{
		BranchConfig: work, Published: published, Onto: o.onto, Earlier: o.earlier.Own, DryRun: o.DryRun,
		Reword: func(message string) string { return InertBut(o.Run.Created.Task, o.Scrub(message)) },
	})
	if err != nil {
		return err
	}
	o.result.Commits = append([]string{}, o.proposal.Subjects...)
	if !o.DryRun {
		o.result.Commit = o.proposal.Commit
	}
	if skipped := o.proposal.Skipped; len(skipped) > 0 {
		o.notices = append(o.notices, "a branch cannot hold these changes inside submodules, but the patch does: "+strings.Join(skipped, ", "))
	}
	others, err := o.repo.Git.Text(ctx, "rev-list", "--count", o.from.SourceHead, "^"+o.tip(o.base, o.result.Base), "--")
	if err == nil && others != "0" {
		o.notices = append(o.notices, fmt.Sprintf("the run began ahead of %s, so the pull request also shows earlier commits (%s)", o.result.Base, others))
	}
	return err
}

// word fills in the title, the body and the draft state. What a person has changed since the last call stays.
func (o *opener) word(ctx context.Context) error {
	r, base := &o.result, o.tip(o.base, o.result.Base)
	grade, verdict := o.Run.Grade, view.Verdict(o.Run.State)
	remarks, err := o.Judge(ctx, &o.Run, base)
	if err != nil {
		return err
	}
	if o.Run.Grade != grade {
		verdict = "The run's own grade does not hold for this work."
	}
	o.notices = append(o.notices, remarks...)
	o.notes.StaysDraft = o.notes.StaysDraft || o.Draft
	o.description, r.Draft = describe(o.Run, verdict, remarks, o.Scrub), o.wantsDraft()
	o.title = InertBut(o.Run.Created.Task, view.Flatten(o.Scrub(cmp.Or(o.Run.Title, r.Branch))))
	if o.notes.NoDrafts {
		o.doWithoutDraft()
	}
	r.Title = o.title
	if o.pull == nil {
		template, err := readTemplate(ctx, o.repo.Git, base)
		r.Body = newBody(o.description, template)
		return err
	}
	p, pushes := o.pull, o.proposal.Commit != o.onto
	if p.Title != o.notes.Title {
		r.Title = p.Title
	}
	if o.wantsDraft() == o.notes.Draft && (!r.Draft || !pushes && !o.Draft) {
		r.Draft = p.Draft
	}
	var fits bool
	if r.Body, fits = updateBody(p.Body, o.notes.Description, o.description); !fits {
		r.Body, o.description = p.Body, o.notes.Description
		o.notices = append(o.notices, "the body was left as it is, since GitHub would not take a longer one")
	}
	r.Number, r.URL, r.Outcome = p.Number, p.URL, Unchanged
	if pushes || r.Draft != p.Draft || len(o.edits()) > 0 {
		r.Outcome = Updated
	}
	return nil
}

func (o *opener) wantsDraft() bool { return o.notes.StaysDraft || !view.ReadyToMerge(o.Run.State) }

// doWithoutDraft lets the title say what the repository cannot.
func (o *opener) doWithoutDraft() {
	o.notes.NoDrafts = true
	if !o.result.Draft {
		return
	}
	if o.result.Title == o.title {
		o.result.Title = draftPrefix + o.title
	}
	o.title, o.result.Draft = draftPrefix+o.title, false
	o.notices = append(o.notices, o.base.FullName+" has no draft pull requests, so only the title says that this is one")
}

// edits returns the fields in which the pull request differs from the result.
func (o *opener) edits() map[string]string {
	fields := map[string]string{}
	for name, values := range map[string][2]string{
		"title": {o.pull.Title, o.result.Title}, "body": {o.pull.Body, o.result.Body}, "base": {o.pull.Base.Ref, o.result.Base},
	} {
		if values[0] != values[1] {
			fields[name] = values[1]
		}
	}
	return fields
}

// send makes the branch here and on the server.
func (o *opener) send(ctx context.Context) error {
	if err := o.Sending(); err != nil {
		return err
	}
	// This comes before the push, or work that has not passed could be merged automatically.
	if o.pull != nil && o.result.Draft && !o.pull.Draft {
		if err := o.api.setDraft(ctx, o.pull, true); lacksDrafts(err) {
			o.doWithoutDraft()
		} else if err != nil {
			return fmt.Errorf("make %s a draft: %w", o.pull.URL, err)
		}
	}
	commit := o.proposal.Commit
	if commit == o.onto {
		return nil
	}
	if err := o.moveLocalBranch(ctx); err != nil {
		return err
	}
	o.notes.Pushes = append(o.notes.Pushes, push{Own: o.proposal.Own, Commit: commit})
	if err := o.notes.save(o.Notes); err != nil {
		return err
	}
	if err := o.push(ctx, commit, o.result.Branch); err != nil {
		return err
	}
	o.notes.Pushes[len(o.notes.Pushes)-1].Arrived = true
	return o.notes.save(o.Notes)
}

// moveLocalBranch leaves a branch alone that the user has checked out or committed to.
func (o *opener) moveLocalBranch(ctx context.Context) error {
	ref := git.Heads + o.result.Branch
	move := func(old string) error {
		return o.repo.Git.Run(ctx, "update-ref", "--no-deref", "-m", "contractor: pull request", ref, o.proposal.Commit, old)
	}
	if len(o.notes.Pushes) == 0 { // to make the branch is to claim its name
		if err := move(""); err != nil {
			return fmt.Errorf("%w: %w", errNameTaken, err)
		}
		return nil
	}
	old, err := o.repo.Resolve(ctx, ref)
	checkedOut, listErr := o.repo.Git.CheckedOut(ctx)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	if old != "" && !o.notes.made(old) || checkedOut[ref] {
		o.notices = append(o.notices, "your own branch "+o.result.Branch+" was left as it is; pull to bring it up to date")
		return nil
	}
	return move(old)
}

// announce opens the pull request, or edits it.
func (o *opener) announce(ctx context.Context) (err error) {
	if o.pull == nil {
		err = o.create(ctx)
	} else {
		err = o.update(ctx)
	}
	if err != nil {
		return fmt.Errorf("branch %s is pushed, but its pull request is not up to date: %w", o.result.Branch, err)
	}
	o.result.Number, o.result.URL, o.notes.Number = o.pull.Number, o.pull.URL, o.pull.Number
	return o.noteWords()
}

func (o *opener) noteWords() error {
	o.notes.Title, o.notes.Description, o.notes.Draft = o.title, o.description, o.wantsDraft()
	return o.notes.save(o.Notes)
}

func (o *opener) create(ctx context.Context) (err error) {
	if err := o.noteWords(); err != nil {
		return err
	}
	if o.pull, err = o.createPull(ctx, o.result); lacksDrafts(err) && o.result.Draft {
		o.doWithoutDraft()
		return o.create(ctx)
	}
	return err
}

func (o *opener) update(ctx context.Context) error {
	if fields := o.edits(); len(fields) > 0 {
		if err := o.api.call(ctx, http.MethodPatch, o.pullPath(o.pull.Number), fields, o.pull); err != nil {
			return err
		}
	}
	if o.pull.Draft && !o.result.Draft {
		return o.api.setDraft(ctx, o.pull, false)
	}
	return nil
}

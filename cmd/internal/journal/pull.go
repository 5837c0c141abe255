package journal

import "slices"

// PullRequest says that the run's work was pushed to a branch, and that a pull request for it is open.
// A later one replaces it.
type PullRequest struct {
	Number int    `json:"number"`
	URL    string `json:"url"`
	Branch string `json:"branch"`
	Base   string `json:"base"` // the branch that it is to be merged into
	Draft  bool   `json:"draft"`
	Cycle  int    `json:"cycle"`  // the last whose work it holds
	Tree   string `json:"tree"`   // the run's tree that was pushed, with the files that were held back
	Commit string `json:"commit"` // the end of Branch
	// Checkpoint is the commit of the one that the branch was made from.
	Checkpoint string `json:"checkpoint,omitempty"`
}

func (PullRequest) isRecord() {}

// HeldBack has all the patterns of the files that are kept out of the run's pull request. It comes
// before anything is sent, so it outlasts a call that fails. A later one replaces it.
type HeldBack struct {
	Patterns []string `json:"patterns"`
}

func (HeldBack) isRecord() {}

// MadeBranches returns the branches that were made of the run's work, that of its pull request too.
func (s State) MadeBranches() []Applied {
	if p := s.PullRequest; p != nil {
		return append(slices.Clip(s.Branches), Applied{Cycle: p.Cycle, ToTree: p.Tree, Branch: p.Branch, Checkpoint: p.Checkpoint})
	}
	return s.Branches
}

// InPullRequest reports whether the run's pull request has all of its patch.
func (s State) InPullRequest() bool {
	pull := s.PullRequest
	return pull != nil && !s.IsBehind(Applied{Cycle: pull.Cycle, ToTree: pull.Tree})
}

// PullRequestDue says that the Attempt which has just ended goes on to its pull request, if it has any work to show.
// A [PullRequest] or a [PullRequestFailed] settles that.
type PullRequestDue struct{}

func (PullRequestDue) isRecord() {}

// HasOnlyLaterWork reports whether all of the run's work is in all.patch.
func (s State) HasOnlyLaterWork() bool {
	return s.Patch != nil && s.Patch.FileCount == 0 && s.Patch.AllTree != ""
}

// PullRequestFailed says that the run was to end with a pull request, which could not be opened or updated.
type PullRequestFailed struct {
	Message string `json:"message"`
}

func (PullRequestFailed) isRecord() {}

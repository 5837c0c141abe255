// Package journal stores what happens in a run, and folds it into the run's state.
//
// The journal is events.jsonl in the run directory: the frames of every Attempt in both
// directions, verbatim, and the run's own [Record] values. Lines are only ever appended,
// by any number of processes, through a [Writer].
//
// There are two ways to read it. [Open] gives a [Fold], whose [State] is bounded in size and
// cached, so it opens at once however long the run is. [Replay] reads every line and gives a
// [History], which adds what grows with the run: cycles, the ledger and the timeline. Both
// can follow a journal that is still growing, and both skip lines that they do not know.
package journal

// FormatVersion is the version of the run directory that this release writes.
const FormatVersion = 1

// File is the journal's name in a run directory.
const File = "events.jsonl"

const (
	lockFile  = "events.lock"
	cacheFile = "events.cache"

	// maxLine is above anything that a host accepts or emits.
	maxLine = 128 << 20
)

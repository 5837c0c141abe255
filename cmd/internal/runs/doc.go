// Package runs keeps run directories: it starts, supervises, controls, applies and resumes runs.
// The command line, the MCP server and the fleet share it, so it prints nothing.
//
// A [Store] holds the runs of one folder. [Store.Create] and [Run.Resume] give a [Lease],
// which holds the run's lock until [Lease.Supervise] has run the Attempt in this process, or
// [Lease.Detach] has handed it to one of its own. The methods of a [Run] work from any
// process, whether the run is live or not.
//
// The journal is the only truth. Every other file but the patches and the raw logs is derived
// from it, and only by the holder of the lock.
package runs

// Files of a run directory, for [Run.Path].
const (
	StateFile        = "state.json"
	LedgerFile       = "ledger.jsonl"
	TranscriptFile   = "transcript.md"
	WatchFile        = "watch.md"
	ActivityFile     = "activity.md"
	ReportFile       = "report.md"
	HTMLReportFile   = "report.html"
	PatchFile        = "artifacts/changes.patch"
	AllPatchFile     = "artifacts/all.patch"
	ChangedFilesFile = "artifacts/changed-files.txt"
	BesideFile       = "artifacts/changes.files.tar" // only after [Run.Export]
)

const (
	artifactsDir     = "artifacts"
	controlDir       = "control"
	spareStopFile    = "stop.spare"
	controlFile      = "control.json"
	activityJSONFile = "activity.jsonl"
	manifestFile     = "artifacts/workspace-manifest.json"
	appliedPatchFile = "artifacts/applied.patch"
	versionsDir      = "versions"
	applyNotesFile   = "apply-notes.json"
	leaksFile        = "leaks.json"
	hostLogFile      = "host.log"
	changesCacheFile = "changes.cache"
	creatingFile     = "creating"
	runLockFile      = "run.lock"
	applyLockFile    = "apply.lock"
)

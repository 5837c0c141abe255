package runs

import (
	"path/filepath"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/pullrequest"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
)

// commitMessage describes the commit that holds what the agent has left uncommitted.
func commitMessage(run journal.Run, scrub pullrequest.Scrubber) string {
	return pullrequest.InertBut(run.Created.Task, view.Flatten(scrub(run.Title)))
}

// scrubber takes the run's secrets and the folders of this machine out of words that others will read.
func (r *Run) scrubber(run journal.Run, mask *secret.Masker) pullrequest.Scrubber {
	ws := run.Created.Workspace
	names := map[string]string{}
	name := func(folder, as string) {
		names[filepath.Clean(folder)] = as
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			names[resolved] = as
		}
	}
	if temporary := proc.Getenv(r.env, "TMPDIR"); temporary != "/tmp" {
		name(temporary, "$TMPDIR")
	}
	name(config.HomeDir(r.env), "~")
	name(ws.Home(), "..")
	name(ws.Source, ".")
	name(ws.Root, ".")
	return pullrequest.NewScrubber(mask, names)
}

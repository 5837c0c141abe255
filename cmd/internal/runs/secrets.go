package runs

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/gather"
	"example.com/runhost/internal/git"
)

// Secrets returns the secrets that the run has given its agents, as far as this process can still find them.
func (r *Run) Secrets(ctx context.Context) *secret.Masker {
	if r.gathered.Load() {
		return &r.mask
	}
	run, err := r.replay()
	if err != nil || r.checkUnpacked() != nil { // a stranger's journal must not choose the files that are read
		return secret.New(r.env)
	}
	return r.secrets(ctx, run)
}

// secrets gathers only once, so a supervisor keeps what its agent was given, whatever becomes of the files.
func (r *Run) secrets(ctx context.Context, run journal.Run) *secret.Masker {
	if r.gathered.Load() {
		return &r.mask
	}
	return r.gatherSecrets(ctx, run, r.toolsOf(run))
}

// gatherSecrets adds the secrets of the variables, the workspace and the user's folder to those that r has.
// An .env file that the agent has written is work, and gave it nothing.
func (r *Run) gatherSecrets(ctx context.Context, run journal.Run, tools config.Tools) *secret.Masker {
	ws := run.Created.Workspace
	work := sync.OnceValue(func() map[string]checkpoint.Status {
		latest, _ := Selection{All: true}.resolve(run)               // only a cycle can be refused
		changes, _ := r.changes(ctx, run, ws.Base.Tree, latest.tree) // without them, every file counts
		byPath := map[string]checkpoint.Status{}
		for _, change := range changes {
			byPath[change.Path] = change.Status
		}
		return byPath
	})
	start, _ := filepath.Rel(ws.Root, ws.Dir) // both are absolute
	first := append(slices.Clone(ws.Included), filepath.ToSlash(start))
	r.mask.Add(gather.Variables(tools.Env, tools.PassEnv(run.Options.PassEnv), tools.Registry),
		gather.Folder(ctx, ws.Source, r.env, func(name string) bool { return work()[name] == checkpoint.Added }, first...))
	if ws.Root != ws.Source {
		r.mask.Add(gather.Folder(ctx, ws.Root, r.env, func(name string) bool { return work()[name] != "" }, first...))
	}
	r.gathered.Store(ctx.Err() == nil)
	return &r.mask
}

// gatherSecrets is [host.Config.Gather].
func (l *Lease) gatherSecrets(ctx context.Context) *secret.Masker {
	run, err := l.Run.replay()
	if err != nil {
		run.Created.Workspace, run.Options = l.Workspace, *l.start.Options
	}
	return l.Run.gatherSecrets(ctx, run, l.tools)
}

// maskPaths makes a list of files fit for the journal and the reports: an agent can name a file anything.
func maskPaths(changes []checkpoint.Change, secrets *secret.Masker) {
	for i := range changes {
		changes[i].Path, changes[i].OldPath = secrets.Text(changes[i].Path), secrets.Text(changes[i].OldPath)
	}
}

// givesSecrets reports whether an agent can come by a secret: among its variables, or in the user's .env files and remotes.
func (r *Run) givesSecrets(ctx context.Context, launch config.Launch, tools config.Tools) bool {
	return len(holdingSecrets(tools, launch.Options.PassEnv)) > 0 ||
		!gather.Folder(ctx, cmp.Or(git.NearestTop(launch.Dir), launch.Dir), r.env, nil).Empty()
}

// holdingSecrets returns those of the named variables whose values are, or contain, a secret.
func holdingSecrets(tools config.Tools, names []string) []string {
	secrets := gather.Variables(tools.Env, names, nil)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		value := proc.Getenv(tools.Env, name)
		return secrets.Text(value) == value
	})
}

// missingFrom returns the variables whose secrets the run's agents were given, and which tools lacks.
func missingFrom(tools config.Tools, run journal.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Created.Secrets), func(name string) bool { return tools.Origin(name) != "" })
}

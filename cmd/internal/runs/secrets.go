package runs

import (
	"context"
	"io"
	"slices"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness/proc"
	"example.com/runhost/harness/secret"
	"example.com/runhost/host/checkpoint"
	"example.com/runhost/host/git"
)

// maskPaths makes a list of files fit for the journal and the reports: an agent can name a file anything.
func maskPaths(changes []checkpoint.Change, secrets *secret.Masker) {
	for i := range changes {
		changes[i].Path, changes[i].OldPath = secrets.Text(changes[i].Path), secrets.Text(changes[i].OldPath)
	}
}

// holdingSecrets returns those of the named variables whose values are, or contain, a secret.
func holdingSecrets(tools config.Tools, names []string) []string {
	secrets := secret.New(tools.Env, tools.Secrets...)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		value, _ := proc.Environment{Ambient: tools.Env}.Lookup(name)
		return secrets.Text(value) == value
	})
}

// missingFrom returns the variables whose secrets the run's agents were given, and which tools lacks.
func missingFrom(tools config.Tools, run journal.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Created.Secrets), func(name string) bool { return tools.Origin(name) != "" })
}

// search notes the secrets in a patch: in its text, in the lines that it makes, in its binary files, which it encodes,
// and in those beside it.
func (w *patchWriter) search(ctx context.Context, patch journal.Patch, text io.ReadSeeker) error {
	if err := w.searchIn(text); err != nil {
		return err
	}
	if _, err := text.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := w.searchIn(&newLines{patch: text}); err != nil {
		return err
	}
	var unseen []string
	for _, file := range patch.Files {
		if file.Binary || file.Beside != "" {
			unseen = append(unseen, file.Path)
		}
	}
	return git.Pipe(func(out io.Writer) error { return w.store.Dump(ctx, out, patch.FromTree, patch.ToTree, unseen) }, w.searchIn)
}

func (w *patchWriter) searchIn(text io.Reader) error {
	names, err := w.secrets.Find(text)
	w.written.Secrets = slices.Compact(slices.Sorted(slices.Values(append(names, w.written.Secrets...))))
	return err
}

// newLines reads a patch without its removed lines and without the mark that opens each other
// line, so that a secret of several lines, such as a private key, is in one piece again.
type newLines struct {
	patch           io.Reader
	inLine, removed bool
}

func (r *newLines) Read(p []byte) (int, error) {
	n, err := r.patch.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		if !r.inLine {
			r.removed = c == '-'
		} else if !r.removed {
			kept = append(kept, c)
		}
		r.inLine = c != '\n'
	}
	return len(kept), err
}

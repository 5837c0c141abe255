package runs

import (
	"context"
	"io"
	"slices"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/git"
)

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

package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/runhost/internal/files"
)

// The modes of entries that are no ordinary files.
const (
	ExecutableMode = "100755"
	SymlinkMode    = "120000"
	GitlinkMode    = "160000"
	absentMode     = "000000"
)

// Object is what a tree or an index holds at one path. Where there is nothing, both fields are all zeros.
type Object struct{ Mode, ID string }

// Present reports whether there is anything at the path.
func (o Object) Present() bool { return o.Mode != absentMode }

// IsBlob reports whether the path holds a file or a link.
func (o Object) IsBlob() bool { return o.Present() && o.Mode != GitlinkMode }

// Absent returns the object that stands for nothing, in o's kind of repository.
func (o Object) Absent() Object { return Object{absentMode, strings.Repeat("0", len(o.ID))} }

// Entry is a path of an index.
type Entry struct {
	Object
	Path string
	// Tag is H for an ordinary entry, S for skip-worktree, M for a conflict,
	// and in lower case for assume-unchanged.
	Tag byte
}

// Skipped reports whether the file may be absent without being deleted, as outside a sparse checkout.
func (e Entry) Skipped() bool { return e.Tag == 'S' || e.Tag == 's' }

// Entries is an index, sorted by path.
type Entries []Entry

// Has reports whether name is an entry.
func (all Entries) Has(name string) bool {
	rest := all.from(name)
	return len(rest) > 0 && rest[0].Path == name
}

// Below returns the entries inside a folder.
func (all Entries) Below(dir string) Entries {
	rest := all.from(dir + "/")
	return rest[:len(rest)-len(rest.from(dir+"0"))] // "0" is the byte after "/"
}

func (all Entries) from(name string) Entries {
	i, _ := slices.BinarySearchFunc(all, name, func(e Entry, name string) int { return strings.Compare(e.Path, name) })
	return all[i:]
}

// Entries lists the index, or what a pathspec matches of it.
func (g Git) Entries(ctx context.Context, pathspec ...string) (Entries, error) {
	records, err := g.List(ctx, append([]string{"ls-files", "-z", "--stage", "-v", "--"}, pathspec...)...)
	if err != nil {
		return nil, err
	}
	entries := make(Entries, len(records))
	for i, record := range records { // "TAG MODE ID STAGE\tPATH"
		meta, name, _ := strings.Cut(record[len("H "):], "\t")
		mode, id, _ := strings.Cut(meta[:len(meta)-len(" 0")], " ")
		entries[i] = Entry{Object{mode, id}, name, record[0]}
	}
	return entries, nil
}

// ConvertibleEntries lists the entries whose bytes on disk may differ from their blobs, by line endings, encoding or a filter.
func (g Git) ConvertibleEntries(ctx context.Context, settings Settings) (Entries, error) {
	if settings.Get("core.autocrlf") == "input" || settings.Bool("core.autocrlf") {
		return g.Entries(ctx)
	}
	return g.Entries(ctx, ":(exclude,attr:!text !eol !crlf !ident !working-tree-encoding !filter)")
}

// SetEntries puts objects into the index, in place of whatever is in their way. An absent one removes its path.
func (g Git) SetEntries(ctx context.Context, entries Entries) error {
	records := make([]string, len(entries))
	for i, e := range entries {
		records[i] = e.Mode + " " + e.ID + "\t" + e.Path
	}
	_, err := g.Feed(ctx, records, "update-index", "-z", "--index-info")
	return err
}

// AddFiles stores files of the work tree in the index. One that has just vanished is removed.
func (g Git) AddFiles(ctx context.Context, names []string) error {
	_, err := g.Feed(ctx, names, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

// HashFiles is AddFiles that only notes the ids, and stores no content.
func (g Git) HashFiles(ctx context.Context, names []string) error {
	_, err := g.Feed(ctx, names, "update-index", "--add", "--remove", "--replace", "--info-only", "-z", "--stdin")
	return err
}

// RemoveEntries takes paths out of the index.
func (g Git) RemoveEntries(ctx context.Context, names []string) error {
	_, err := g.Feed(ctx, names, "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// Export writes files of the index below dir.
func (g Git) Export(ctx context.Context, names []string, dir string) error {
	_, err := g.Feed(ctx, names, "checkout-index", "--force", "--prefix="+filepath.ToSlash(dir)+"/", "-z", "--stdin")
	return err
}

// WriteTree does not insist on blobs: a partial clone lacks those outside its sparse checkout.
// A tree is mostly ids, so compressing it would only cost time.
func (g Git) WriteTree(ctx context.Context) (string, error) {
	return g.WithConfig("core.looseCompression=0").Text(ctx, "write-tree", "--missing-ok")
}

// TrustingIndex runs f, which calls git once with the index at path, on files that nobody has
// changed since git wrote them. Git reads again each file that is as young as the index, lest it
// was changed within the same second; after a checkout that is every file. So f sees an index from
// the future. The true time is put back afterwards, for the calls that do have to doubt those files.
func TrustingIndex(path string, f func() error) error {
	info, err := os.Stat(path)
	if err != nil {
		return f()
	}
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		return err
	}
	return errors.Join(f(), os.Chtimes(path, time.Time{}, info.ModTime()))
}

// Ignored returns those of the names that an ignore rule covers, whether or not they are tracked.
func (g Git) Ignored(ctx context.Context, names []string) (map[string]bool, error) {
	literal := make([]string, len(names))
	for i, name := range names {
		literal[i] = "./" + name // git would read a leading colon as magic
	}
	ignored, err := g.Feed(ctx, literal, "check-ignore", "--no-index", "-z", "--stdin")
	if ExitCode(err) == 1 {
		return nil, nil
	}
	for i := range ignored {
		ignored[i] = strings.TrimPrefix(ignored[i], "./")
	}
	return files.Set(ignored), err
}

// Edit is the difference at one path.
type Edit struct {
	Path     string
	Old, New Object
}

// Edits is the difference between two trees.
type Edits []Edit

// Edits compares two trees, or those of two commits.
func (g Git) Edits(ctx context.Context, from, to string) (Edits, error) {
	if from == to {
		return nil, nil
	}
	return g.RawDiff(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
}

// RawDiff runs a command that prints git's raw format, with -z and without renames.
func (g Git) RawDiff(ctx context.Context, args ...string) (Edits, error) {
	records, err := g.List(ctx, args...)
	if err != nil {
		return nil, err
	}
	var all Edits
	for pair := range slices.Chunk(records, 2) {
		all = append(all, ParseEdit(pair[0], pair[1]))
	}
	return all, nil
}

// ParseEdit reads the two records that git's raw format has for a path.
func ParseEdit(meta, name string) Edit {
	fields := strings.Fields(strings.TrimPrefix(meta, ":"))
	return Edit{name, Object{fields[0], fields[2]}, Object{fields[1], fields[3]}}
}

// Reversed returns the edits that undo these.
func (all Edits) Reversed() Edits {
	back := make(Edits, len(all))
	for i, e := range all {
		back[i] = Edit{e.Path, e.New, e.Old}
	}
	return back
}

// Written returns the paths that hold a file or a link afterwards.
func (all Edits) Written() []string {
	var names []string
	for _, e := range all {
		if e.New.IsBlob() {
			names = append(names, e.Path)
		}
	}
	return names
}

// Entries returns what [Git.SetEntries] needs to make the edits.
func (all Edits) Entries() Entries {
	entries := make(Entries, len(all))
	for i, e := range all {
		entries[i] = Entry{Object: e.New, Path: e.Path}
	}
	return entries
}

// ByPath indexes the edits.
func (all Edits) ByPath() map[string]Edit {
	byPath := make(map[string]Edit, len(all))
	for _, e := range all {
		byPath[e.Path] = e
	}
	return byPath
}

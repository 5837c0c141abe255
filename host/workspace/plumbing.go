package workspace

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	executableMode = "100755"
	symlinkMode    = "120000"
	gitlinkMode    = "160000"
	// rawAttributes outrank every .gitattributes file, and core.autocrlf.
	rawAttributes = "* -text -crlf -ident -filter !eol !working-tree-encoding !diff\n"
)

// initRaw makes gitDir a bare repository that stores and writes files byte for byte.
func initRaw(ctx context.Context, g git, gitDir, objectFormat string) error {
	err := g.unconfigured().run(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=contractor",
		"--object-format="+objectFormat, gitDir)
	if err != nil {
		return err
	}
	return convertNothing(gitDir)
}

// convertNothing gives a repository the rawAttributes.
func convertNothing(gitDir string) error {
	if err := os.MkdirAll(filepath.Join(gitDir, "info"), 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, "info", "attributes"), []byte(rawAttributes), 0o666)
}

// borrowObjects lets the object directory own read all that is in theirs.
func borrowObjects(own, theirs string) error {
	if err := os.MkdirAll(filepath.Join(own, "info"), 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(own, "info", "alternates"), []byte(filepath.ToSlash(theirs)+"\n"), 0o666)
}

// unconfigured makes git read neither the user's nor the system's configuration.
func (g git) unconfigured() git {
	if runtime.GOOS != "windows" {
		g = g.withConfig("core.protectNTFS=false") // or git skips names such as git~1
	}
	return g.withEnv("GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
}

// trustModes makes git see executable bits and links, whatever the repository's settings.
func (g git) trustModes() git {
	if runtime.GOOS == "windows" {
		return g
	}
	return g.withConfig("core.fileMode=true", "core.symlinks=true")
}

// commit writes a commit. Empty parents are skipped.
func (g git) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	var out strings.Builder
	err := g.stream(ctx, strings.NewReader(strings.TrimRight(message, "\n")+"\n"), &out, args...)
	return strings.TrimSpace(out.String()), err
}

// writeTree does not insist on blobs: a partial clone lacks those outside its sparse checkout.
func (g git) writeTree(ctx context.Context) (string, error) {
	return g.text(ctx, "write-tree", "--missing-ok")
}

// object is what a tree or an index holds at one path. Where there is nothing, both fields are all zeros.
type object struct{ mode, id string }

func (o object) present() bool { return o.mode != "000000" }

// entry returns the record for setEntries that puts o at name.
func (o object) entry(name string) string { return o.mode + " " + o.id + "\t" + name }

func (g git) setEntries(ctx context.Context, entries []string) error {
	_, err := g.feed(ctx, entries, "update-index", "-z", "--index-info")
	return err
}

// addFiles stores files of the work tree in the index. One that has just vanished is removed.
func (g git) addFiles(ctx context.Context, names []string) error {
	_, err := g.feed(ctx, names, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	return err
}

// export writes files of the index below dir.
func (g git) export(ctx context.Context, names []string, dir string) error {
	_, err := g.feed(ctx, names, "checkout-index", "--force", "--prefix="+filepath.ToSlash(dir)+"/", "-z", "--stdin")
	return err
}

func (g git) removeEntries(ctx context.Context, names []string) error {
	_, err := g.feed(ctx, names, "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// indexEntry is a line of ls-files --stage -v.
type indexEntry struct {
	object
	path string
	// tag is H for an ordinary entry, S for skip-worktree, M for a conflict,
	// and in lower case for assume-unchanged.
	tag string
}

func (g git) indexEntries(ctx context.Context, pathspec ...string) ([]indexEntry, error) {
	records, err := g.list(ctx, append([]string{"ls-files", "-z", "--stage", "-v", "--"}, pathspec...)...)
	if err != nil {
		return nil, err
	}
	entries := make([]indexEntry, len(records))
	for i, record := range records {
		meta, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(meta)
		entries[i] = indexEntry{object{fields[1], fields[2]}, name, fields[0]}
	}
	return entries, nil
}

// edit is the difference at one path.
type edit struct {
	path     string
	old, new object
}

type edits []edit

func (g git) edits(ctx context.Context, from, to string) (edits, error) {
	return g.rawDiff(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to, "--")
}

func (g git) rawDiff(ctx context.Context, args ...string) (edits, error) {
	records, err := g.list(ctx, args...)
	if err != nil {
		return nil, err
	}
	var all edits
	for pair := range slices.Chunk(records, 2) {
		fields := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		all = append(all, edit{pair[1], object{fields[0], fields[2]}, object{fields[1], fields[3]}})
	}
	return all, nil
}

// written returns the paths that hold a file afterwards.
func (all edits) written() []string {
	var names []string
	for _, e := range all {
		if e.new.present() {
			names = append(names, e.path)
		}
	}
	return names
}

func (all edits) newEntries() []string {
	entries := make([]string, len(all))
	for i, e := range all {
		entries[i] = e.new.entry(e.path)
	}
	return entries
}

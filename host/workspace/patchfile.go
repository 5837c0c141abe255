package workspace

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
)

// maxHeaderLine holds two paths of the greatest length, with every byte escaped.
const maxHeaderLine = 64 << 10

// side is a file before or after a patch. An empty path means that there is
// none; an empty mode or id, that the patch leaves it as it is.
type side struct {
	path string
	object
}

// filePatch is the part of a patch that concerns one file.
type filePatch struct {
	from, to   side
	binary     bool
	start, end int64 // its bytes in the patch
}

// name is the path by which the user knows the file before the patch.
func (p filePatch) name() string {
	if p.from.path != "" {
		return p.from.path
	}
	return p.to.path
}

// editsText reports whether the patch changes lines of a file that is there both before and after.
func (p filePatch) editsText() bool {
	return p.from.path != "" && p.to.path != "" && p.to.id != "" && !p.binary && p.from.mode != symlinkMode && p.to.mode != symlinkMode
}

// parsePatch reads the headers of a patch in git's format. Hunks are left to git.
func parsePatch(in io.Reader) ([]filePatch, error) {
	var files []filePatch
	var offset int64
	lines := bufio.NewReaderSize(in, maxHeaderLine)
	for inHeader, atStart := false, true; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if names, ok := bytes.CutPrefix(line, []byte("diff --git ")); ok && atStart {
			name := sharedName(strings.TrimSuffix(string(names), "\n"))
			files = append(files, filePatch{from: side{path: name}, to: side{path: name}, start: offset})
			inHeader = true
		} else if inHeader {
			inHeader = files[len(files)-1].readHeader(strings.TrimSuffix(string(line), "\n"))
		}
		offset += int64(len(line))
		if len(files) > 0 {
			files[len(files)-1].end = offset
		}
		if errors.Is(err, io.EOF) {
			break
		}
		atStart = err == nil
	}
	if len(files) == 0 && offset > 0 {
		return nil, errors.New("it is not a git patch")
	}
	files = joinTypeChanges(files)
	return files, checkPaths(files)
}

// sharedName returns X for "a/X b/X". A rename has its names in lines of their own.
func sharedName(names string) string {
	return strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
}

// unquote undoes git's quoting of a path, which is that of Go for bytes.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// readHeader takes in a line, and reports whether it belonged to the header.
func (p *filePatch) readHeader(line string) bool {
	var value string
	has := func(prefix string) (ok bool) {
		value, ok = strings.CutPrefix(line, prefix)
		return ok
	}
	switch {
	case has("old mode "):
		p.from.mode = value
	case has("new mode "):
		p.to.mode = value
	case has("deleted file mode "):
		p.from.mode, p.to.path = value, ""
	case has("new file mode "):
		p.to.mode, p.from.path = value, ""
	case has("rename from "):
		p.from.path = unquote(value)
	case has("rename to "):
		p.to.path = unquote(value)
	case has("index "):
		ids, _, _ := strings.Cut(value, " ")
		p.from.id, p.to.id, _ = strings.Cut(ids, "..")
	case line == "GIT binary patch":
		p.binary = true
		return false
	default:
		return has("similarity index ")
	}
	return true
}

// joinTypeChanges merges the deletion and the creation by which git turns a file into a link, or back.
func joinTypeChanges(files []filePatch) []filePatch {
	var joined []filePatch
	for _, file := range files {
		if last := len(joined) - 1; last >= 0 && joined[last].to.path == "" && file.from.path == "" && joined[last].from.path == file.to.path {
			joined[last].to, joined[last].end = file.to, file.end
		} else {
			joined = append(joined, file)
		}
	}
	return joined
}

// checkPaths keeps a patch inside its folder and out of .git, and allows each path one change.
func checkPaths(files []filePatch) error {
	owner := map[string]int{}
	for i, file := range files {
		if file.name() == "" {
			return errors.New("one of its parts names no file")
		}
		for _, name := range []string{file.from.path, file.to.path} {
			if name == "" {
				continue
			}
			// ValidPath insists on UTF-8; git does not.
			if name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "_")) || !filepath.IsLocal(name) || inGitDir(name) {
				return fmt.Errorf("it names %q, which is not a file of the project", name)
			}
			if other, ok := owner[name]; ok && other != i {
				return fmt.Errorf("it changes %q twice", name)
			}
			owner[name] = i
		}
	}
	return nil
}

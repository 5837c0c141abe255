package deliver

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

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// maxHeaderLine holds two paths of the greatest length, with every byte escaped.
const maxHeaderLine = 64 << 10

const sha1Digits, sha256Digits = 40, 64

// side is a file before or after a patch. An empty path means that there is
// none; an empty mode or id, that the patch leaves it as it is.
type side struct {
	path string
	git.Object
}

// part is what a patch says of one file.
type part struct {
	from, to   side
	binary     bool
	edited     bool              // a rename that is announced to change the content too
	beside     checkpoint.Reason // set if the patch only names the file
	start, end int64             // its bytes in the patch
}

// name is the path by which the user knows the file before the patch.
func (p part) name() string {
	if p.from.path != "" {
		return p.from.path
	}
	return p.to.path
}

// moves reports whether the file leaves its path, by a deletion or a rename.
func (p part) moves() bool { return p.from.path != "" && p.from.path != p.to.path }

func besidePart(b checkpoint.Beside) part {
	p := part{beside: b.Reason}
	if b.Old.Present() {
		p.from = side{b.Path, b.Old}
	}
	if b.New.Present() {
		p.to = side{b.Path, b.New}
	}
	return p
}

// editsText reports whether the patch changes lines of a file that is there both before and after.
func (p part) editsText() bool {
	return p.from.path != "" && p.to.path != "" && p.to.ID != "" && !p.binary && p.beside == "" && p.from.Mode != git.SymlinkMode && p.to.Mode != git.SymlinkMode
}

// parsePatch reads the headers of a patch in git's format. Hunks are left to git.
func parsePatch(in io.Reader) ([]part, error) {
	var beside, parts []part
	var offset int64
	lines := bufio.NewReaderSize(in, maxHeaderLine)
	for inHeader, atStart := false, true; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		switch names, opens := bytes.CutPrefix(line, []byte("diff --git ")); {
		case opens && atStart:
			name := sharedName(strings.TrimSuffix(string(names), "\n"))
			parts = append(parts, part{from: side{path: name}, to: side{path: name}, start: offset})
			inHeader = true
		case inHeader:
			inHeader = parts[len(parts)-1].readHeader(strings.TrimSuffix(string(line), "\n"))
		case len(parts) == 0 && len(line) > 0:
			named, ok := checkpoint.ParseBeside(string(line))
			if !ok {
				return nil, errors.New("it is not a git patch")
			}
			beside = append(beside, besidePart(named))
		}
		offset += int64(len(line))
		if len(parts) > 0 {
			parts[len(parts)-1].end = offset
		}
		if errors.Is(err, io.EOF) {
			break
		}
		atStart = err == nil
	}
	parts = append(joinTypeChanges(parts), beside...)
	return parts, checkParts(parts)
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
func (p *part) readHeader(line string) bool {
	var value string
	has := func(prefix string) (ok bool) {
		value, ok = strings.CutPrefix(line, prefix)
		return ok
	}
	switch {
	case has("old mode "):
		p.from.Mode = value
	case has("new mode "):
		p.to.Mode = value
	case has("deleted file mode "):
		p.from.Mode, p.to.path = value, ""
	case has("new file mode "):
		p.to.Mode, p.from.path = value, ""
	case has("rename from "):
		p.from.path = unquote(value)
	case has("rename to "):
		p.to.path = unquote(value)
	case has("index "):
		ids, _, _ := strings.Cut(value, " ")
		p.from.ID, p.to.ID, _ = strings.Cut(ids, "..")
	case line == "GIT binary patch":
		p.binary = true
		return false
	case has("similarity index "):
		p.edited = value != "100%"
	default:
		return false
	}
	return true
}

// joinTypeChanges merges the deletion and the creation by which git turns a file into a link, or back.
func joinTypeChanges(parts []part) []part {
	var joined []part
	for _, p := range parts {
		if last := len(joined) - 1; last >= 0 && joined[last].to.path == "" && p.from.path == "" && joined[last].from.path == p.to.path {
			joined[last].to, joined[last].end = p.to, p.end
		} else {
			joined = append(joined, p)
		}
	}
	return joined
}

// checkParts keeps a patch inside its folder and out of .git, and allows each path one change.
func checkParts(parts []part) error {
	owner := map[string]int{}
	for i, p := range parts {
		if p.name() == "" {
			return errors.New("one of its parts names no file")
		}
		if !p.isWhole() {
			return fmt.Errorf("it breaks off at %q", p.name())
		}
		for _, name := range []string{p.from.path, p.to.path} {
			if name == "" {
				continue
			}
			if !isProjectFile(name) {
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

// isWhole reports whether the header says all that it must. Only a change of the name or the mode needs no ids.
func (p part) isWhole() bool {
	if p.from.ID == "" && p.to.ID == "" {
		return !p.edited && p.from.path != "" && p.to.path != "" && (p.moves() || p.to.Mode != "")
	}
	isID := func(s side) bool { return s.path == "" || len(s.ID) == sha1Digits || len(s.ID) == sha256Digits }
	return isID(p.from) && isID(p.to)
}

func isProjectFile(name string) bool {
	// ValidPath insists on UTF-8; git does not.
	return name != "." && fs.ValidPath(strings.ToValidUTF8(name, "_")) && filepath.IsLocal(name) && !files.HasSegment(strings.ToLower(name), ".git")
}

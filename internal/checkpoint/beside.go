package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/internal/git"
)

// Git holds a whole patch in memory, several times over. These keep that bounded.
const (
	// MaxFile is the size past which a file is kept beside the patch.
	MaxFile = 16 << 20
	// MaxPatch bounds the sizes of all files in a patch. The largest are kept beside it until the others fit.
	MaxPatch = 128 << 20
)

// Reason says why a file is kept beside a patch, and not in it.
type Reason string

// The reasons.
const (
	Ignored Reason = "ignored"
	Large   Reason = "large"
)

// Beside is a changed file that a patch only names, in a comment at its top.
type Beside struct {
	git.Edit
	Reason Reason
}

const besideFormat = "# Beside this patch, as %s %q %s %s %s %s\n"

// String returns the line that names the file.
func (b Beside) String() string {
	return fmt.Sprintf(besideFormat, b.Reason, b.Path, b.Old.Mode, b.Old.ID, b.New.Mode, b.New.ID)
}

// ParseBeside reads a line that [Beside.String] has written.
func ParseBeside(line string) (b Beside, ok bool) {
	_, err := fmt.Sscanf(line, besideFormat, &b.Reason, &b.Path, &b.Old.Mode, &b.Old.ID, &b.New.Mode, &b.New.ID)
	return b, err == nil
}

func (b Beside) change() Change {
	change := Change{Path: b.Path, Status: Modified, Beside: b.Reason}
	if !b.Old.Present() {
		change.Status = Added
	} else if !b.New.Present() {
		change.Status = Deleted
	}
	return change
}

// setBeside picks the files to keep beside the patch of some edits.
func setBeside(ctx context.Context, g git.Git, edits git.Edits) ([]Beside, error) {
	edits, ignored := joinIgnored(edits)
	var ids []string
	for _, e := range edits {
		ids = append(ids, e.Old.ID, e.New.ID)
	}
	sizes, err := g.Sizes(ctx, ids)
	if err != nil {
		return nil, err
	}
	weights := make(map[string]int64, len(edits))
	for i, e := range edits {
		weights[e.Path] = max(sizes[2*i], sizes[2*i+1])
	}
	slices.SortStableFunc(edits, func(a, b git.Edit) int { return cmp.Compare(weights[a.Path], weights[b.Path]) })
	var beside []Beside
	var total int64
	for _, e := range edits {
		if ignored[e.Path] {
			beside = append(beside, Beside{e, Ignored})
		} else if total += weights[e.Path]; weights[e.Path] > MaxFile || total > MaxPatch {
			beside = append(beside, Beside{e, Large})
		}
	}
	slices.SortFunc(beside, func(a, b Beside) int { return strings.Compare(a.Path, b.Path) })
	return beside, nil
}

package journal

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func FuzzReaderYieldsEachWholeLineOnce(f *testing.F) {
	f.Add("a\n\nbb\ntorn", uint8(3))
	f.Add("fits\n"+strings.Repeat("over", 9)+"\nnext\n"+strings.Repeat("torn", 9), uint8(4))
	f.Add("12345678\n1234\n", uint8(3))
	f.Fuzz(func(t *testing.T, text string, longest uint8) {
		limit := int(longest) + 1
		var want, got []string
		for line := range strings.Lines(text) {
			switch {
			case !strings.HasSuffix(line, "\n"):
			case len(line) > limit:
				want = append(want, "")
			default:
				want = append(want, line)
			}
		}
		var last int64
		err := readLines(strings.NewReader(text), 0, int64(len(text)), limit, func(line string, end int64) error {
			got, last = append(got, line), end
			return nil
		})
		if diff := cmp.Diff(want, got); err != nil || diff != "" || last != int64(strings.LastIndexByte(text, '\n')+1) {
			t.Errorf("ended at %d with %v; (-want +got):\n%s", last, err, diff)
		}
	})
}

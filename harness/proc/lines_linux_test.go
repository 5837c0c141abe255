package proc

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// memory returns a field of /proc/self/status, in bytes.
func memory(field string) (size int) {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &size)
	check(err)
	return size << 10
}

const hugeLine = 50_000_000

func init() {
	roles["reader"] = func() {
		before := memory("VmRSS")
		lines := NewLineReader(longLine(hugeLine, "\nshort\n"))
		for range 2 {
			_, err := lines.Next()
			check(err)
		}
		fmt.Println(memory("VmHWM")-before, memory("VmRSS")-before)
	}
}

func TestHugeLineCostsItsSizeAndOnlyWhileItIsHeld(t *testing.T) {
	t.Parallel()
	out, err := role("/proc/self/exe", "reader", t.TempDir()).Output()
	must(t, err)
	var peak, after int
	_, err = fmt.Sscan(string(out), &peak, &after)
	must(t, err)
	t.Logf("%d MB at the peak, %d MB afterwards", peak/1e6, after/1e6)
	if peak > hugeLine*3/2 || after > hugeLine/2 {
		t.Fail()
	}
}

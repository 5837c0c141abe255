//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	binDir    = flag.String("bin", "", "the `folder` with usine-run-host, contractor and an empty Go program, empty")
	peersDir  = flag.String("peers", "", "the node_modules `folder` with the peers")
	tablePath = flag.String("table", "", "the `file` that gets the results, as Markdown")
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == agentCommand {
		exitOn(serveAgent(os.Args[2]))
		return
	}
	// Detached processes then stay below this one, where they can be measured and ended.
	exitOn(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	m.Run()
	if *tablePath != "" {
		exitOn(os.WriteFile(*tablePath, []byte(results.markdown()), 0o666))
	}
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

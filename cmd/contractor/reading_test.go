//go:build linux

package main

import (
	"path/filepath"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

func TestAReadOnlyAgentReadsWhatIsIncludedButNoOtherFileOfTheUsers(t *testing.T) {
	t.Parallel()
	for agent, tool := range map[string]struct{ name, field string }{"claude": {"Read", "file_path"}, "pi": {"read", "path"}} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.user("echo included-content >../common.sh; echo private-content >../private.txt")
			var calls []harnesstest.Call
			for _, path := range []string{"../common.sh", filepath.Join(d.folder, "../private.txt")} {
				calls = append(calls, harnesstest.Call{Name: tool.name, Arguments: map[string]string{tool.field: path}})
			}
			server := setUpAgent(d.Machine, agent, harnesstest.Replies(harnesstest.Reply{Calls: calls}, harnesstest.Reply{Text: "Done."}))
			d.do("run", "Look.", "--budget", "5", "--max-iterations", "1", "--agent", agent, "--include", "../common.sh")
			d.want("whether the model got the included file", server.Last().Has("included-content"), true)
			d.want("whether it got the private one", server.Last().Has("private-content"), false)
		})
	}
}

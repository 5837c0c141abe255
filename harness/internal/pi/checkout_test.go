package pi

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestAReadOnlySessionReadsOnlyItsRepositoryAndSkills(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	private := m.WriteFile("private.txt", "private-content")
	m.WriteFile(".pi/agent/skills/mine/SKILL.md", "---\nname: mine\ndescription: about-mine\n---\n")
	notes := m.WriteFile(".pi/agent/skills/mine/notes.md", "notes-of-mine")
	top := m.Repo()
	m.Sh(top, `mkdir -p pkg .agents/skills/team "$PWD-beside" && echo top-content >top.txt && echo private-content >"$PWD-beside/a" &&
		printf '%s\n' --- 'name: team' 'description: about-team' --- >.agents/skills/team/SKILL.md &&
		touch pkg/own-name && ln -s ~ pkg/home && ln -s ~/private.txt pkg/it’s`)
	call := func(tool, path string) harnesstest.Call {
		return harnesstest.Call{Name: tool, Arguments: object{"path": path, "pattern": "."}}
	}
	refused := []harnesstest.Call{
		call("read", private), call("read", "~/private.txt"), call("read", "@"+private), call("read", "file://"+private),
		call("read", "home/private.txt"), call("read", top+"-beside/a"), call("grep", "~"), call("find", "home"), call("ls", "../.."),
	}
	server := m.Pi(harnesstest.Replies(
		reply{Calls: refused},
		reply{Calls: []harnesstest.Call{call("read", "it's"), call("read", "../top.txt"), call("read", notes), {Name: "ls", Arguments: object{}}}},
		reply{Text: "Done."},
	))
	req := m.Request(filepath.Join(top, "pkg"))
	req.Access = harness.ReadOnly
	session, sink := sessiontest.Open(t, Harness{}, req)
	sessiontest.Answer(t, session, "Look.")
	for text, want := range map[string]bool{
		"top-content": true, "own-name": true, "about-team": true, "notes-of-mine": true, "private-content": false,
	} {
		if server.Last().Has(text) != want {
			t.Errorf("the model was sent %q: %v, want %v", text, !want, want)
		}
	}
	if notices := sink.Notices(); len(notices) != len(refused) || !strings.Contains(notices[0], "Pi was denied") {
		t.Errorf("notices = %q", notices)
	}
}

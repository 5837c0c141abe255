package link

import (
	"strings"
	"testing"

	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/harness/proc"
)

func TestOnlyAVariableThatWasSetAndNamedIsMissed(t *testing.T) {
	t.Parallel()
	env := proc.Environment{
		Ambient: []string{"EMPTY_KEY=", "GIVEN=1", "NAMED_KEY=made-up", "STRAY_KEY=made-up"},
		Pass:    []string{"EMPTY_KEY", "GIVEN", "NAMED_*"},
	}
	var sink sessiontest.Sink
	NoteWithheld(&sink, env, env.Agent(nil, []string{"EMPTY_KEY", "NAMED_KEY", "STRAY_KEY"}))
	if got := sink.Notices(); len(got) != 1 || !strings.HasPrefix(got[0], "NAMED_KEY is withheld") || strings.Contains(got[0], "made-up") {
		t.Errorf("notices = %q", got)
	}
}

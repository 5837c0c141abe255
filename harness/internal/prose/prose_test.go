package prose_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/prose"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

func TestNoCutSplitsASecretOrACharacter(t *testing.T) {
	t.Parallel()
	var req harness.Request
	req.Launcher.Mask = secret.New([]string{"MY_KEY=made-up-value"})
	sink := new(sessiontest.Sink)
	relay := prose.New(req, sink)
	long := strings.Repeat("中", prose.MaxPiece)
	relay.Write(long + "made-up")
	relay.Flush()
	relay.Write("-value made-")

	want := long + "[masked] made-"
	if relay.Answer() != want {
		t.Error("the answer is not the masked text")
	}
	var got strings.Builder
	for _, e := range sessiontest.EventsOf[protocol.TextOutput](sink) {
		if got.WriteString(e.Text); len(e.Text) > prose.MaxPiece || !utf8.ValidString(e.Text) {
			t.Errorf("a piece has %d bytes, or half a character", len(e.Text))
		}
	}
	if got.String() != want {
		t.Error("the pieces do not add up to the masked text")
	}
}

func TestTheAnswerIsTheLastMessageThatSaysSomething(t *testing.T) {
	t.Parallel()
	relay := prose.New(harness.Request{}, new(sessiontest.Sink))
	for _, message := range []string{"First.", "Last.", "\n"} {
		relay.Write(message)
		relay.End()
	}
	if got, again := relay.Answer(), relay.Answer(); got != "Last." || again != "" {
		t.Errorf("the answer is %q, and then %q", got, again)
	}
}

package link

import (
	"io"
	"strings"
	"testing"
)

func TestTheLogStartsWithAWholeLine(t *testing.T) {
	t.Parallel()
	for handshake, want := range map[string]string{"hello\n": "ab\nc\n", "hello\nhalf": "c\n"} {
		var log strings.Builder
		l := &Link{transcript: &transcript{log: &log}}
		_, _ = io.WriteString(l.transcript, handshake)
		l.StartLog()
		for _, chunk := range []string{"a", "b\nc", "\n"} {
			_, _ = io.WriteString(l.transcript, chunk)
		}
		if log.String() != want {
			t.Errorf("after %q the log is %q, want %q", handshake, &log, want)
		}
	}
}

package link

import (
	"bytes"
	"io"
	"sync/atomic"
)

// A transcript passes a CLI's output to a log, from the first line that begins after it is switched on.
type transcript struct {
	log io.Writer
	on  atomic.Bool

	skipping bool // the start of the current line was dropped; the writer's
}

func (t *transcript) Write(p []byte) (int, error) {
	kept := p
	if !t.on.Load() {
		t.skipping = !bytes.HasSuffix(p, []byte("\n"))
		return len(p), nil
	}
	if t.skipping {
		var ended bool
		_, kept, ended = bytes.Cut(p, []byte("\n"))
		t.skipping = !ended
	}
	_, err := t.log.Write(kept)
	return len(p), err
}

// StartLog lets the CLI's output reach the launcher's log. An adapter calls it after its handshake,
// whose answers describe the login and may hold secrets of the user's settings that no mask knows.
func (l *Link) StartLog() { l.transcript.on.Store(true) }

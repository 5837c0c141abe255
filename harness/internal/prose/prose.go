// Package prose turns an agent's streaming text into events of bounded size.
package prose

import (
	"bytes"
	"fmt"

	"example.com/runhost/harness"
	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

const (
	// MaxPiece bounds the text of one event.
	MaxPiece = 64 << 10
	// maxOpening is how much of a long message's start is kept, beside its last piece.
	maxOpening = 256 << 10
)

// A Relay gathers chunks of text into messages. It masks before it cuts, so that no cut can hide a
// secret from the mask. Its memory does not grow with the text. It is not safe for concurrent use.
type Relay struct {
	sink   harness.Sink
	deltas bool
	mask   *secret.Stream

	pending       []byte // not yet sent as TextOutput
	current, last message
}

// A message keeps both ends of a text.
type message struct {
	opening []byte
	closing string
	omitted int
}

// New returns a Relay that sends to sink as req asks.
func New(req harness.Request, sink harness.Sink) *Relay {
	return &Relay{sink: sink, deltas: req.Deltas, mask: req.Launcher.Mask.Stream()}
}

// Write adds valid UTF-8 to the current message.
func (r *Relay) Write(chunk string) { r.add(r.mask.Next(chunk)) }

func (r *Relay) add(text string) {
	for text != "" {
		piece := clip.Head(text, MaxPiece)
		text = text[len(piece):]
		if len(r.pending)+len(piece) > MaxPiece {
			r.Flush()
		}
		r.pending = append(r.pending, piece...)
		if r.deltas {
			r.sink.Event(protocol.TextDelta{Text: piece})
		}
	}
}

// Flush sends the text so far as a TextOutput. The message goes on.
func (r *Relay) Flush() {
	if len(r.pending) == 0 {
		return
	}
	piece := string(r.pending)
	r.pending = r.pending[:0]
	if m := &r.current; len(m.opening) < maxOpening {
		m.opening = append(m.opening, piece...)
	} else {
		m.omitted += len(m.closing)
		m.closing = piece
	}
	r.sink.Event(protocol.TextOutput{Text: piece})
}

// End ends the current message, if there is one.
func (r *Relay) End() {
	r.add(r.mask.Flush())
	r.Flush()
	if len(bytes.TrimSpace(r.current.opening)) > 0 {
		r.last = r.current
	}
	r.current = message{}
}

// Answer ends the current message, and hands over the last one that was not blank. One of more than
// about 256 KiB loses its middle.
func (r *Relay) Answer() string {
	r.End()
	m := r.last
	r.last = message{}
	var gap string
	if m.omitted > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", m.omitted)
	}
	return string(m.opening) + gap + m.closing
}

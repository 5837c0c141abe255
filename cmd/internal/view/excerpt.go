package view

import "example.com/runhost/internal/clip"

// What an Excerpt keeps, in bytes of text. The markup around a step counts as stepWeight.
const (
	excerptHead = 100 << 10
	excerptTail = 500 << 10
	excerptText = 8 << 10
	stepWeight  = 200
)

// Excerpt is the start and the end of a transcript, in bounded memory. The zero value is empty.
type Excerpt struct {
	head, tail         []step
	headSize, tailSize int
	skipped            int
}

func (x *Excerpt) add(s step) {
	if len(s.Text) > excerptText {
		s.Text = clip.Text(s.Text, excerptText)
	}
	if x.headSize < excerptHead {
		x.head, x.headSize = append(x.head, s), x.headSize+s.weight()
		return
	}
	x.tail, x.tailSize = append(x.tail, s), x.tailSize+s.weight()
	for x.tailSize > excerptTail {
		x.tail, x.tailSize, x.skipped = x.tail[1:], x.tailSize-x.tail[0].weight(), x.skipped+1
	}
}

func (s step) weight() int { return stepWeight + len(s.Summary) + len(s.Text) }

package clip

import (
	"strings"
	"sync"
)

// A TailBuffer keeps the last bytes that are written to it. It is safe for concurrent use.
type TailBuffer struct {
	Limit int // how many; set it before the first Write

	mu  sync.Mutex
	buf []byte // one byte more than Limit, once some were dropped
}

// Write never fails.
func (t *TailBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p...)
	if extra := len(t.buf) - t.Limit - 1; extra > 0 {
		t.buf = append(t.buf[:0], t.buf[extra:]...)
	}
	return len(p), nil
}

// String returns valid text with no white space at its ends. It opens with an ellipsis if earlier bytes were dropped.
func (t *TailBuffer) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(End(string(t.buf), t.Limit), "\uFFFD"))
}

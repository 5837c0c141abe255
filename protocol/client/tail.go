package client

import (
	"fmt"
	"strings"
	"sync"
)

const tailBytes = 16 << 10

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(len(t.kept)-tailBytes, 0):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), ""))
}

// annotate adds the host's last words to err.
func (t *tail) annotate(err error) error {
	if text := t.String(); text != "" {
		return fmt.Errorf("%w; the host's stderr ends:\n%s", err, text)
	}
	return err
}

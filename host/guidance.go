package host

import "slices"

// What waits in a queue is bounded, so that a flood of actions cannot take the host's memory.
const (
	maxQueued      = 1024
	maxQueuedBytes = 32 << 20
)

// Later prompts repeat only so much, since each repetition is paid for.
const (
	maxRemembered      = 50
	maxRememberedBytes = 256 << 10
)

// guidance is what the operator has told one seat. It is the owner's.
type guidance struct {
	unread     []string // for the next turn
	remembered []string // the latest messages, read or not
}

func (g *guidance) isFull() bool {
	return len(g.unread) >= maxQueued || totalBytes(g.unread) >= maxQueuedBytes
}

// take hands over the unread messages.
func (g *guidance) take() (unread []string) {
	unread, g.unread = g.unread, nil
	return unread
}

// putBack queues again messages that no model saw. They are older than those that wait.
func (g *guidance) putBack(messages []string) { g.unread = slices.Concat(messages, g.unread) }

// remember keeps messages for later prompts. The newest stays, however long it is.
func (g *guidance) remember(messages ...string) {
	kept := latest(slices.Concat(g.remembered, messages), maxRemembered)
	for len(kept) > 1 && totalBytes(kept) > maxRememberedBytes {
		kept = kept[1:]
	}
	g.remembered = kept
}

// earlier returns the remembered messages that do not wait to be read.
func (g *guidance) earlier() []string {
	return slices.DeleteFunc(slices.Clone(g.remembered), func(message string) bool {
		return slices.Contains(g.unread, message)
	})
}

func totalBytes(messages []string) (total int) {
	for _, message := range messages {
		total += len(message)
	}
	return total
}

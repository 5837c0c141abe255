package journal

import "example.com/runhost/protocol"

// Resume returns what the run's next Attempt starts from. The spend includes that of a cycle
// that died, which the next Start settles if no [AttemptLost] has.
func (h *History) Resume() *protocol.Resume { return h.course.Save(h.State(false).Spend) }

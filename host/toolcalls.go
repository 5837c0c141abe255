package host

import (
	"encoding/json"
	"slices"
	"strings"

	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// Past this many, the oldest open call is forgotten, so that an agent cannot take the host's memory.
const maxOpenCalls = 1024

var noResult = json.RawMessage(`"The call ended without a result."`)

// openCalls lists a session's tool calls that have started and not finished, oldest first.
type openCalls []openCall

type openCall struct{ id, tool string }

func (calls *openCalls) start(e protocol.ToolStarted) {
	// Cloned, since the names may share memory with an agent's whole line.
	*calls = append(clip.Latest(*calls, maxOpenCalls-1), openCall{strings.Clone(e.CallID), strings.Clone(e.Tool)})
}

func (calls *openCalls) finish(id string) {
	if i := slices.IndexFunc(*calls, func(call openCall) bool { return call.id == id }); i >= 0 {
		*calls = slices.Delete(*calls, i, i+1)
	}
}

// failOpenCalls finishes the calls that the agent never will, so that no reader takes them for running. Call it on the owner goroutine.
func (s *session) failOpenCalls() {
	for _, call := range s.openCalls {
		s.emit(protocol.ToolFinished{CallID: call.id, Tool: call.tool, Output: noResult, IsError: true})
	}
	s.openCalls = nil
}

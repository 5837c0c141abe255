// Package protocol holds the frames that an orchestrator and a host exchange, one JSON
// object to a line, and the code that reads and writes them.
//
// The orchestrator sends one [Start] and then any number of [Inbound] envelopes. The host
// answers with [Outbound] envelopes, of which exactly the last is terminal.
//
// A Start without [Options] gets the plain stream, which is exactly protocol v6. Types and
// fields marked "extended" appear only after a Start that has them.
package protocol

// Version is the wire version that every frame carries.
const Version = 6

// BlockerMarker opens a final answer in which an agent says that it cannot go on.
const BlockerMarker = "[usine:blocked]"

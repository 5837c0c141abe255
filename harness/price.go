package harness

import "example.com/runhost/protocol"

// Price is what a million tokens of a model cost. It prices the usage of an agent that reports no cost.
type Price struct {
	Model      string         `json:"model"`
	Input      protocol.Money `json:"input"`
	Output     protocol.Money `json:"output"`
	CacheRead  protocol.Money `json:"cacheRead"`  // zero: not listed, so Input applies
	CacheWrite protocol.Money `json:"cacheWrite"` // likewise
	Source     string         `json:"source"`     // "built-in", or the catalog that listed it
}

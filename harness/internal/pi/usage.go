package pi

import (
	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

// meter reports the usage of a message, a compaction or a session entry, if it has any.
func (s *session) meter(record []byte) {
	usage := gjson.ParseBytes(link.Field(record, "usage"))
	count := func(bucket string) int64 { return link.Tokens(usage, bucket) }
	increment := harness.Usage{Tokens: protocol.Tokens{
		Input: count("input"), Output: count("output"), CacheRead: count("cacheRead"), CacheWrite: count("cacheWrite"),
	}}
	increment.Cost, _ = protocol.ParseMoney(usage.Get("cost.total").Raw) // a missing or negative cost is no signal
	if increment == (harness.Usage{}) {
		return
	}
	if provider, model := link.Text(record, "provider"), link.Text(record, "model"); provider != "" && model != "" {
		increment.Model = provider + "/" + model
	}
	s.sink.Usage(increment)
}

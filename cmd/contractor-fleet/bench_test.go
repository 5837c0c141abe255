//go:build unix

package main

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/protocol"
)

// BenchmarkBatch times 200 jobs of one cycle, from submit to the batch's end. The agent does next
// to nothing and each worker runs one job at a time, so with one worker s/job is the overhead.
func BenchmarkBatch(b *testing.B) {
	const jobs = 200
	for _, workers := range []int{1, 2} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			s := siteOn(b, ownServer(b))
			lines := slices.Repeat([]line{{"repo": "file://" + s.repo(`work; spend 1`)}}, jobs)
			for range workers {
				s.worker().awaitLog("taking jobs")
			}
			queue, began := s.id, time.Now()
			for n := 0; b.Loop(); n++ {
				s.id = fmt.Sprint(queue, "-", n)
				s.submit(lines, "--task-queue", queue)
				must(b, s.server.client.GetWorkflow(b.Context(), flow.BatchID(s.id), "").Get(b.Context(), nil))
			}
			b.ReportMetric(time.Since(began).Seconds()/float64(b.N*jobs), "s/job")
			longest := slices.MaxFunc(s.histories(flow.BatchID(s.id)), func(a, b []*history.HistoryEvent) int { return len(a) - len(b) })
			b.ReportMetric(float64(len(longest)), "events/history")
			if counts := s.end().Counts; counts[protocol.StatusCompleted] != jobs {
				b.Errorf("the jobs ended as %v", counts)
			}
		})
	}
}

// Package bench measures the built programs beside their peers, on one fake agent. It holds only
// benchmarks, for Linux: .ci/bench runs them, and docs/performance.md explains them.
package bench

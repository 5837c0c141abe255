//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/activity/v1"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/contractor-fleet/internal/store/storetest"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func withS3(m *harnesstest.Machine) {
	for name, value := range storetest.Env() {
		m.Setenv(name, value)
	}
}

// timeOut cuts short the heartbeat timeout of the first job's attempt, whose worker has fallen silent.
// A timeout that was short from the start would take a live worker on a busy machine for a dead one.
func (s *site) timeOut() {
	s.t.Helper()
	b, _ := s.batch()
	_, err := s.server.client.WorkflowService().UpdateActivityOptions(harnesstest.Context(s.t), &workflowservice.UpdateActivityOptionsRequest{
		Namespace: client.DefaultNamespace, Execution: &commonpb.WorkflowExecution{WorkflowId: flow.JobID(b.Batch, "1")},
		Activity:        &workflowservice.UpdateActivityOptionsRequest_Type{Type: flow.AttemptActivity},
		ActivityOptions: &activity.ActivityOptions{HeartbeatTimeout: durationpb.New(time.Millisecond)},
		UpdateMask:      &fieldmaskpb.FieldMask{Paths: []string{"heartbeat_timeout"}},
	})
	must(s.t, err)
}

func TestAJobWhoseJournalIsLostStillCountsWhatItHadSpent(t *testing.T) {
	s := newSite(t)
	s.submit([]line{{"repo": s.repo(`if once 1; then spend 0.7; hold 1; fi; work; spend 0.1`)}})
	first := s.worker()
	s.held("1")
	s.heard(70 * protocol.Cent)
	first.kill()
	must(t, os.RemoveAll(s.stored("1/1")))
	s.timeOut()
	s.workerOn(first.Machine)
	wantOutcome(t, s.end().Jobs[0], outcome{protocol.StatusCompleted, 100, 3, 2})
}

// Two workers die in turn, so the second has to store what it did not write.
func TestWhatGitLFSKeepsOutlivesItsWorker(t *testing.T) {
	lfs, err := exec.LookPath("git-lfs")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("git-lfs is not installed")
	}
	must(t, err)
	s := newSite(t)
	repo := s.repo(`if [ $n -gt 1 ] && once $n; then spend 0.01; hold $n; fi
work; echo "content $n" >$n.bin; [ $n = 1 ] && git add . && git commit -qm First; spend 0.35`)
	s.Sh(repo, "echo '*.bin filter=lfs -text' >.gitattributes && git add . && git commit -qm LFS")
	worker := func() *node {
		m := harnesstest.NewMachine(t)
		m.Link("git-lfs", lfs)
		m.Sh(m.Home, "git lfs install --skip-repo")
		return s.workerOn(m)
	}
	s.submit([]line{{"repo": repo}})
	for cycles := range protocol.Money(2) {
		doomed := worker()
		s.held(fmt.Sprint(int(cycles) + 2))
		s.heard((cycles + 1) * 36 * protocol.Cent)
		doomed.kill()
		s.timeOut()
	}
	worker()
	if got, want := s.Sh(s.patched(s.end().Jobs[0], "changes.patch"), "cat *.bin"), "content 1\ncontent 2\ncontent 3"; got != want {
		t.Errorf("the patch gives %q, want %q", got, want)
	}
}

// Two workers die in turn, so the tree that passed the check has to come through two bundles.
func TestAKilledWorkerLosesOnlyItsOpenCycle(t *testing.T) {
	s := newSite(t)
	bucket := storetest.NewS3(t)
	s.store = bucket.URL
	withS3(s.Machine)
	repo := s.repo(`test -d deps || exit 9
if [ $n -gt 2 ] && [ $n -lt 5 ] && once $n; then echo torn >torn.txt; spend 0.2; hold $n; fi
work; [ $n = 1 ] && git add work.txt && git commit -qm 'First cycle'; spend 0.1`)
	s.submit([]line{{"repo": repo, "revision": "main", "setup": "mkdir deps", "verify": "test $(wc -l <work.txt) -lt 2"}})

	first := s.worker()
	agent := s.held("3")
	s.heard(40 * protocol.Cent)
	second := s.worker()
	s.Sh(repo, "echo 'exit 9' >agent.sh && git commit -qam 'The branch moves on'")
	first.kill()
	awaitDeath(t, agent)
	s.timeOut()

	s.held("4")
	s.heard(70 * protocol.Cent)
	second.kill()
	s.timeOut()
	third := s.workerOn(first.Machine)

	row := s.end().Jobs[0]
	wantOutcome(t, row, outcome{protocol.StatusCompleted, 100, 6, 3})
	s.wantWork(row, "cycle 1")
	all := s.Sh(s.patched(row, "all.patch"), "git status --short; cat work.txt")
	// Cycles 2 to 4, on three workers, are a plateau, so the last two go on from the first.
	if want := "?? work.txt\ncycle 1\ncycle 2\ncycle 3"; all != want {
		t.Errorf("all.patch gives %q, want %q", all, want)
	}
	wantText(t, s.ReadFile("out/1/report.md"), "First cycle", "over 3 attempts")
	var charged protocol.Spend
	for text := range strings.Lines(s.ReadFile("out/1/ledger.jsonl")) {
		var line protocol.LedgerLine
		must(t, json.Unmarshal([]byte(text), &line))
		charged = charged.Plus(line)
	}
	if charged != row.Spend {
		t.Errorf("the ledger sums to %+v, and the result to %+v", charged, row.Spend)
	}
	for _, want := range []string{"/1/1/cycle-2-", "/1/2/cycle-3-", "/1/3/changes.patch"} {
		if !slices.ContainsFunc(bucket.Keys(), func(key string) bool { return strings.HasPrefix(key, "team/") && strings.Contains(key, want) }) {
			t.Errorf("the bucket lacks %s: %q", want, bucket.Keys())
		}
	}
	third.signal(syscall.SIGTERM)
	third.wantCleanExit() // which shows that it has cleared away the first one's clone
}

func TestAServerRestartLosesNothing(t *testing.T) {
	t.Parallel()
	s := siteOn(t, ownServer(t))
	repo := s.repo(`work; spend 0.5; if [ $n = 2 ] && once restart; then hold restart; fi`)
	s.submit([]line{{"repo": repo}, {"repo": repo}}, "--max-parallel=1", "--heartbeat-timeout=60s")
	s.worker()
	s.worker()
	s.held("restart")
	s.heard(protocol.Dollar)

	s.server.kill()
	wantText(t, s.want(exitFailure, "status", s.id), "connect to Temporal at "+s.server.address(), "TEMPORAL_ADDRESS")
	s.server.start(t)
	s.server.await(t)
	s.open("restart")

	for _, row := range s.end().Jobs {
		wantOutcome(t, row, outcome{protocol.StatusCompleted, 100, 2, 1})
		s.wantWork(row, "cycle 1", "cycle 2")
	}
}

func TestAWorkerThatLostItsJobStopsItsAgentAndDoesNotWin(t *testing.T) {
	s := newSite(t)
	repo := s.repo(`if [ $n = 2 ] && once frozen; then echo stale >>work.txt; spend 0.25; hold frozen; fi; work; spend 0.25`)
	s.submit([]line{{"repo": repo}})
	frozen := s.worker()
	agent := s.held("frozen")
	s.heard(50 * protocol.Cent)
	s.worker()
	frozen.signal(syscall.SIGSTOP)
	s.timeOut()
	s.until("the other worker's result", func(b batch.Status) bool { return b.Jobs[0].Ended() })

	frozen.signal(syscall.SIGCONT)
	awaitDeath(t, agent)
	frozen.awaitLog("lost its hold")
	row := s.end().Jobs[0]
	wantOutcome(t, row, outcome{protocol.StatusCompleted, 100, 3, 2})
	s.wantWork(row, "cycle 1", "cycle 2", "cycle 3")
}

// Here the timeout runs its course. It is as short as a busy machine allows.
func TestAJobThatEndsWithItsWorkerDeadKeepsItsSpendAndItsPatch(t *testing.T) {
	s := newSite(t)
	s.submit([]line{{"repo": s.repo(`work; spend 0.25; [ $n = 1 ] || hold dead`)}}, "--heartbeat-timeout=6s", "--max-attempts=1")
	dead := s.worker()
	s.held("dead")
	s.heard(50 * protocol.Cent)
	dead.kill()
	s.worker()

	row := s.end().Jobs[0]
	wantOutcome(t, row, outcome{protocol.StatusFailed, 50, 1, 2})
	wantText(t, row.Message, "was silent for 6s")
	s.wantWork(row, "cycle 1")
}

func TestSIGTERMEndsTheRunningJobAndTakesNoOther(t *testing.T) {
	s := newSite(t)
	repo := s.repo(`hold drain; work; spend 0.5`)
	s.submit([]line{{"repo": repo}, {"repo": repo}}, "--max-parallel=1")
	worker := s.worker("--concurrency=2")
	s.held("drain")
	worker.signal(syscall.SIGTERM)
	worker.awaitLog("draining")
	s.open("drain")
	worker.wantCleanExit()

	jobs := s.until("a status", func(batch.Status) bool { return true }).Jobs
	wantOutcome(t, jobs[0], outcome{protocol.StatusCompleted, 100, 2, 1})
	wantOutcome(t, jobs[1], outcome{status: job.StatusQueued})
}

// In "contractor-fleet worker 2>&1 | tee log", Ctrl-C ends the reader just as the worker begins to drain.
func TestAWorkerOutlivesTheReaderOfItsLog(t *testing.T) {
	s := newSite(t)
	s.submit([]line{{"repo": s.repo(`hold drain; work; spend 1`)}})
	piped := *s
	piped.program = s.Script("piped", `mkfifo pipe; (grep -q began; exec <&-; touch gone) <pipe &
exec `+harnesstest.Quote(s.program)+` "$@" 2>pipe`)
	worker := piped.worker()
	s.held("drain")
	worker.Sh(worker.Home, "until [ -e gone ]; do sleep 0.02; done")
	worker.signal(syscall.SIGINT)
	s.open("drain")
	worker.wantCleanExit()
}

func TestASecondSignalHandsAJobBackWithItsOpenCycle(t *testing.T) {
	s := newSite(t)
	s.submit([]line{{"repo": s.repo(`work; spend 0.5; [ $n = 2 ] || hold drain`)}}, "--max-attempts=1")
	worker := s.worker()
	s.held("drain")
	s.heard(50 * protocol.Cent)
	worker.signal(syscall.SIGTERM)
	worker.awaitLog("draining")
	worker.signal(syscall.SIGTERM)
	worker.wantCleanExit()
	s.worker()

	row := s.end().Jobs[0]
	wantOutcome(t, row, outcome{protocol.StatusCompleted, 100, 2, 2})
	s.wantWork(row, "cycle 1", "cycle 2")
}

func TestACloneThatBreaksIsRetriedAndAFailingAgentIsNot(t *testing.T) {
	s := newSite(t)
	m := harnesstest.NewMachine(t)
	git, err := os.Readlink(filepath.Join(m.Bin, "git"))
	must(t, err)
	m.Script("git", `case " $* " in *" clone "*) mkdir "$HOME/once" 2>/dev/null && echo 'fatal: early EOF' >&2 && exit 128;; esac
exec `+harnesstest.Quote(git)+` "$@"`)
	s.submit([]line{{"repo": s.repo(`work; spend 1`)}, {"repo": s.repo(`echo cannot do >&2; exit 1`)}}, "--max-parallel=1")
	s.workerOn(m)

	jobs := s.end().Jobs
	wantOutcome(t, jobs[0], outcome{protocol.StatusCompleted, 100, 1, 2})
	if failed := jobs[1]; !failed.Failed() || failed.Attempt != 1 || !strings.Contains(failed.Message, "cannot do") {
		t.Errorf("got %+v, want the agent's failure after one attempt", failed.Progress)
	}
}

// The job's workflow is started on a queue that no worker polls, as after the last one has gone.
func TestAResultThatNoWorkerHasRecordedStillShowsItsSpend(t *testing.T) {
	s := newSite(t)
	s.submit([]line{{"repo": "/absent"}})
	b, files := s.batch()
	ctx := harnesstest.Context(t)
	_, err := s.server.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: flow.JobID(b.Batch, "1"), TaskQueue: s.id}, "any")
	must(t, err)
	result := job.Progress{Name: "1", Status: protocol.StatusCompleted, Spend: protocol.Spend{SpentUSD: protocol.Dollar}, Cycles: 2, Attempt: 1, Winner: 1}
	must(t, files.Attempt(b.Batch, "1", 1).PutCheckpoint(ctx, store.Checkpoint{Result: &result}))

	shown, err := b.Job(ctx, 0)
	must(t, err)
	wantOutcome(t, batch.Row{Progress: shown}, outcome{job.StatusQueued, 100, 2, 0})
}

// Agents work on while the store is down, so a stop must need neither the client's store nor the batch's bookkeeping.
func TestAStopArrivesWhileTheStoreIsDown(t *testing.T) {
	s := newSite(t)
	s.submit([]line{
		{"repo": s.repo(`hold first; work; spend 1`)},
		{"repo": s.repo(`work; spend 0.25; hold second`)},
		{"repo": s.repo(`work; spend 0.25; hold third`)},
	})
	s.worker("--concurrency=3")
	second, third := s.held("second"), s.held("third")
	b, _ := s.batch()
	folder := strings.TrimPrefix(s.store, "file://")
	obstacle := filepath.Join(folder, b.Folder, "1", "result.json")
	must(t, os.MkdirAll(obstacle, 0o700))
	s.open("first")
	s.until("the batch to be held up", func(b batch.Status) bool { return strings.Contains(b.Problem, "held up") })

	s.store = "file:///dev/null/unmounted"
	wantText(t, s.want(exitFailure, "stop", s.id, "2"), "Job 2 was told to stop", "open the store")
	awaitDeath(t, second)
	wantText(t, s.want(exitFailure, "stop", s.id), "Batch "+s.id+" was told to stop", "open the store")
	awaitDeath(t, third)

	s.store = "file://" + folder
	must(t, os.Remove(obstacle))
	jobs := s.end().Jobs
	wantOutcome(t, jobs[0], outcome{protocol.StatusCompleted, 100, 1, 1})
	for _, row := range jobs[1:] {
		wantOutcome(t, row, outcome{protocol.StatusStopped, 25, 1, 1})
	}
}

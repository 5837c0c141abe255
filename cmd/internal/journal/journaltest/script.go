// Package journaltest writes journals for tests, as a supervisor and its host would.
//
// Lines carry the present time. In a synctest bubble, time.Sleep spaces them out at no cost.
package journaltest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/protocol"
)

// Script writes the journal of one run, whose id is "r1".
type Script struct {
	t       testing.TB
	dir     string
	writer  *journal.Writer
	buffer  *bufio.Writer
	frames  *protocol.Writer
	options protocol.Options

	attempts int
	sequence int64
	// Parent is the session of the latest [Script.Launch].
	Parent *protocol.Session
}

// New creates a run in a temporary directory.
func New(t testing.TB, task string, options protocol.Options) *Script {
	t.Helper()
	s := &Script{t: t, dir: t.TempDir(), options: options}
	var err error
	s.writer, err = journal.OpenWriter(s.dir)
	s.check(err)
	t.Cleanup(func() { s.check(s.writer.Close()) })
	s.buffer = bufio.NewWriterSize(s.writer.Stream(), 1<<20)
	s.frames = protocol.NewWriter(s.buffer)
	s.Record(journal.Created{
		ID: "r1", Task: task, Folder: "/src/my shop", RunDir: "/src/my shop/.contractor/runs/r1", Options: options,
		Workspace: workspace.Workspace{
			Plan: workspace.Plan{Isolation: workspace.Worktree}, Root: "/ws/r1", Dir: "/ws/r1",
			LeftOut: []workspace.Omission{{Path: "node_modules", Reason: "ignored"}},
		},
	})
	return s
}

func (s *Script) check(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

// Dir returns the run directory, with everything so far in its journal.
func (s *Script) Dir() string {
	s.check(s.buffer.Flush())
	return s.dir
}

// Record appends one of the run's own records.
func (s *Script) Record(record journal.Record) {
	s.check(s.buffer.Flush())
	s.check(s.writer.Append(record))
}

// AttemptID returns the id of the latest Attempt.
func (s *Script) AttemptID() string { return fmt.Sprintf("r1/%d", s.attempts) }

// Start opens an Attempt. The first has no resume, and records the tree "t0" as the base.
func (s *Script) Start(resume *protocol.Resume) {
	s.attempts, s.sequence, s.options.Resume = s.attempts+1, 0, resume
	s.check(s.frames.Write(protocol.Start{Spec: protocol.Spec{AttemptID: s.AttemptID()}, Options: &s.options}))
	s.Send(protocol.Started{ParentModel: "model"})
	if resume == nil {
		s.Event(nil, protocol.BaseRecorded{Checkpoint: Checkpoint(0)})
	}
}

// Send appends a frame of the host.
func (s *Script) Send(payload protocol.Payload) {
	s.sequence++
	s.check(s.frames.Write(protocol.Outbound{AttemptID: s.AttemptID(), Sequence: s.sequence, SentAt: protocol.Now(), Payload: payload}))
}

// Event appends events of a session, or of the Attempt if session is nil.
func (s *Script) Event(session *protocol.Session, events ...protocol.Event) {
	for _, event := range events {
		s.Send(protocol.SessionEvent{Session: session, Event: event})
	}
}

// Launch starts a parent session of an agent. With a key's name, it is billed to that key.
func (s *Script) Launch(agent, model, key string) {
	s.Event(nil, protocol.RouteAttempted{Agent: agent, Model: model, Outcome: protocol.Launched, Billed: key != "", Payer: key})
	s.Parent = &protocol.Session{
		Kind: protocol.ParentSession, ID: s.AttemptID() + ":" + agent, Agent: "parent",
		Brain: protocol.Brain{Harness: agent, Model: model},
	}
	s.Event(s.Parent, protocol.SessionStarted{HarnessSession: &protocol.HarnessSession{ID: agent + "-session", Cwd: "/ws/r1"}})
}

// Child starts the parent's nth child.
func (s *Script) Child(n int) *protocol.Session {
	child := *s.Parent
	child.Kind, child.ParentID, child.ID = protocol.ChildSession, s.Parent.ID, fmt.Sprintf("%s:child:%d", s.Parent.ID, n)
	s.Event(&child, protocol.SessionStarted{HarnessSession: &protocol.HarnessSession{ID: "child-session"}})
	return &child
}

// Tool appends a call of the parent, and its result.
func (s *Script) Tool(name string, input, output any, failed bool) {
	in, err := json.Marshal(input)
	s.check(err)
	out, err := json.Marshal(output)
	s.check(err)
	s.Event(s.Parent,
		protocol.ToolStarted{CallID: "call", Tool: name, Input: in},
		protocol.ToolFinished{CallID: "call", Tool: name, Output: out, IsError: failed})
}

// Line returns the parent's ledger line for a cycle, with 1,000 tokens to the cent.
func (s *Script) Line(cycle int, usd protocol.Money) protocol.LedgerLine {
	return protocol.LedgerLine{
		Cycle: cycle, Session: s.Parent.ID, Agent: s.Parent.Brain.Harness, Model: s.Parent.Brain.Model,
		USD: usd, Tokens: int64(usd / protocol.Cent * 1000), Source: protocol.RungExact,
	}
}

// Begin opens a cycle.
func (s *Script) Begin(cycle int) {
	s.Event(nil, protocol.CycleStarted{Cycle: cycle, Agent: s.Parent.Brain.Harness})
}

// Finish settles a cycle, which leaves its own [Checkpoint].
func (s *Script) Finish(cycle int, answer string, ledger ...protocol.LedgerLine) {
	checkpoint := Checkpoint(cycle)
	s.Event(nil, protocol.CycleFinished{
		Cycle: cycle, Agent: s.Parent.Brain.Harness, Outcome: protocol.CycleAnswered, Answer: answer,
		Ledger: ledger, Tree: checkpoint.Tree, Commit: checkpoint.Commit,
	})
}

// Verify checks a cycle's tree. It passes if failure is empty.
func (s *Script) Verify(cycle int, failure string) {
	s.Event(nil,
		protocol.VerifyStarted{Checkpoint: Checkpoint(cycle)},
		protocol.VerifyFinished{Checkpoint: Checkpoint(cycle), Passed: failure == "", Output: failure})
}

// Complete ends the Attempt with its budget spent.
func (s *Script) Complete() {
	s.Send(protocol.Final{Result: protocol.Result{Message: "Done.", Effort: &protocol.Summary{Status: protocol.StatusCompleted}}})
}

// Checkpoint returns the checkpoint of a cycle: its tree is "t" and the number.
func Checkpoint(cycle int) protocol.Checkpoint {
	return protocol.Checkpoint{Cycle: cycle, Tree: fmt.Sprint("t", cycle), Commit: fmt.Sprint("c", cycle)}
}

package host_test

import (
	"fmt"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// leaveACallOpen starts two calls and finishes one.
func (p *puppet) leaveACallOpen() {
	p.emit(protocol.ToolStarted{CallID: "open", Tool: "bash"})
	p.emit(protocol.ToolStarted{CallID: "done", Tool: "read"})
	p.emit(protocol.ToolFinished{CallID: "done", Tool: "read"})
	p.troupe.rig.skipFrames()
}

func (r *rig) wantFinishedCalls(want ...string) {
	r.t.Helper()
	var got []string
	for _, call := range eventsOf[protocol.ToolFinished](r) {
		got = append(got, fmt.Sprint(call.CallID, " ", call.Tool, " ", call.IsError))
	}
	r.wantEqual("finished calls", got, want)
}

func TestCallsThatACrashLeftOpenFinishAsErrors(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		child := parent.delegate("work").child
		child.leaveACallOpen()
		child.fail(harness.Crash, "signal SIGKILL")
		r.want("child:1 ToolFinished", "child:1 SessionFinished")
		parent.leaveACallOpen()
		parent.fail(harness.Crash, "signal SIGKILL")
		r.finish()
		r.want("parent:a ToolFinished", "InfraFailure signal SIGKILL")
		r.wantFinishedCalls("done read false", "open bash true", "done read false", "open bash true")
	})
}

func TestNoCallOutlastsItsCycle(t *testing.T) {
	for name, end := range map[string]func(*puppet){
		"crashed":  func(p *puppet) { p.fail(harness.Crash, "signal SIGKILL") },
		"cut off":  func(p *puppet) { p.spend(200) },
		"answered": func(p *puppet) { p.answer("Done.") },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.extend(protocol.Options{Budget: cents(100)}, "codex")
				agent := r.launch()
				agent.leaveACallOpen()
				end(agent)
				r.wantInOrder(fmt.Sprint(r.outlines()), "ToolFinished", "CycleFinished")
				r.wantFinishedCalls("done read false", "open bash true")
			})
		})
	}
}

func TestNoEventFollowsCancel(t *testing.T) {
	inRig(t, func(r *rig) {
		r.launch().leaveACallOpen()
		r.send(0, protocol.Cancel)
		r.finish()
		r.want("Interrupted")
	})
}

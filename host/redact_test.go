package host_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

func TestASecretAppearsInNoFrameAndNoLog(t *testing.T) {
	const secret = "sk-made-up-0123456789"
	inRig(t, func(r *rig) {
		r.cfg.Env = append(r.cfg.Env, "ACME_API_KEY="+secret)
		r.extend(protocol.Options{Deltas: true}, "codex")
		parent := r.launch()
		parent.emit(protocol.TextDelta{Text: "key " + secret[:9]})
		parent.emit(protocol.ToolFinished{CallID: "parallel", Tool: "t"})
		parent.emit(protocol.TextDelta{Text: secret[9:] + " sk-"})
		parent.emit(protocol.TextOutput{Text: secret})
		// The secret straddles the point at which the string is cut.
		parent.emit(protocol.ToolStarted{CallID: "c", Tool: "t", Input: fmt.Appendf(nil, `"%s%s%[1]s"`, strings.Repeat("x", 192<<10-12), secret)})
		parent.emit(protocol.ToolFinished{CallID: "c", Tool: "t", Output: json.RawMessage("not JSON " + secret)})
		parent.sink.Notice(secret)
		parent.req.Log.Warn(secret, "error", fmt.Errorf("%s", secret))
		r.send(0, protocol.Steer, secret)
		parent.delegate(secret).child.fail(harness.Crash, secret)
		parent.fail(harness.Crash, secret)
		r.machine.Sh(r.cfg.Dir, "git commit -q --allow-empty -m "+secret)
		r.puppets[len(r.puppets)-1].answer(secret)
		r.finish()

		frames, _ := json.Marshal(r.frames)
		r.wantNone(strings.ReplaceAll(string(frames), "xx", "")+r.log.String(), secret[:10])
		var streamed strings.Builder
		for _, delta := range eventsOf[protocol.TextDelta](r) {
			streamed.WriteString(delta.Text)
		}
		r.wantEqual("deltas", streamed.String(), "key [masked] sk-")
	})
}

func TestAHandOverNoteCarriesNoSecretToTheNextAgent(t *testing.T) {
	const secret = "sk-made-up-0123456789"
	inRig(t, func(r *rig) {
		r.cfg.Env = append(r.cfg.Env, "ACME_API_KEY="+secret)
		r.extend(protocol.Options{Budget: cents(100)}, "codex", "claude")
		codex := r.launch()
		codex.answer(strings.Repeat("x", 2<<10-12) + secret + " straddles the cut")
		codex.spend(1)
		codex.fail(harness.Auth, "refused: "+secret)
		r.wantInOrder(r.latest().lastPrompt(), "Hand-over", "x[masked]", "refused: [masked]")
	})
}

func TestLargeToolPayloadsAreShortenedAndKeepTheirShape(t *testing.T) {
	inRig(t, func(r *rig) {
		parent := r.launch()
		for _, input := range []string{
			`{"path":"data.csv","content":"` + strings.Repeat(`é\n\ud83d\ude00`, 100_000) + `"}`,
			"[" + strings.Repeat("1,", 200_000) + "1]",
		} {
			parent.emit(protocol.ToolStarted{Input: json.RawMessage(input)})
		}
		tools := eventsOf[protocol.ToolStarted](r)
		for _, tool := range tools {
			r.wantEqual("fits", len(tool.Input) <= 256<<10, true)
			r.wantInOrder(string(tool.Input), "[shortened from ")
		}
		var write struct{ Path, Content string }
		r.wantEqual("error", json.Unmarshal(tools[0].Input, &write), nil)
		r.wantEqual("shape", []any{write.Path, strings.ContainsRune(write.Content, '\ufffd'), tools[0].Tool}, []any{"data.csv", false, "unknown"})
	})
}

func TestAgentsSeeOnlyTheNamedEnvironment(t *testing.T) {
	inRig(t, func(r *rig) {
		r.cfg.Env = append(r.cfg.Env, "GH_TOKEN=gh", "GIT_CONFIG_KEY_0=k", "STRAY=1", "BY_FLAG=1", "BY_START=1")
		r.cfg.PassEnv = []string{"BY_FLAG"}
		plain := r.launch()
		env := strings.Join(plain.req.Env.Agent(nil, nil), " ")
		r.wantInOrder(env, "BY_FLAG=", "GH_TOKEN=", "GIT_CONFIG_KEY_0=")
		r.wantNone(env, "STRAY", "BY_START", "CONTRACTOR")
		plain.answer("")
		r.finish()

		r.extend(protocol.Options{PassEnv: []string{"BY_START"}, Budget: cents(100)}, "codex")
		env = strings.Join(r.launch().req.Env.Agent(nil, nil), " ")
		r.wantInOrder(env, "BY_FLAG=", "BY_START=", "CONTRACTOR_ITERATION_BUDGET_HINT=0.25", "CONTRACTOR_LIVE_BUDGET_FILE=", "CONTRACTOR_RUN_DIR=")
		r.wantNone(env, "STRAY", "GH_TOKEN")
	})
}

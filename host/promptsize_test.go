package host_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runhost/protocol"
)

func TestAPromptShedsWhatIsOptionalAndSaysSo(t *testing.T) {
	long := func(name string) string { return name + strings.Repeat(".", 2000) }
	for limit, tc := range map[int]struct {
		leftOut    string
		has, lacks []string
	}{
		0:      {"", []string{"answer1", "answer2", "guide1", "guide2", "guide3"}, []string{"want of room"}},
		11_000: {"the older answers", []string{"answer2", "guide1", "guide2", "guide3"}, []string{"answer1"}},
		7000:   {"the older answers, the last answer, the operator's 1 oldest message(s)", []string{"guide2", "guide3"}, []string{"answer2", "guide1"}},
	} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.extend(protocol.Options{Budget: cents(100), Resume: &protocol.Resume{
					Cycles: 2, Answers: []string{long("answer1"), long("answer2")},
					Guidance: []string{long("guide1"), long("guide2"), long("guide3")}, UnreadGuidance: 1,
				}}, "codex")
				r.agents["codex"].maxPrompt = limit
				prompt := r.launch().lastPrompt()
				r.wantInOrder(prompt, tc.has...)
				r.wantNone(prompt, tc.lacks...)
				if limit > 0 {
					r.wantEqual("fits", len(prompt) <= limit, true)
					r.wantInOrder(prompt, "this prompt lacks "+tc.leftOut+".")
					r.wantEqual("notices", eventsOf[protocol.Notice](r), []protocol.Notice{{
						Message: fmt.Sprintf("codex takes a prompt of at most %d bytes, so it does not get %s", limit, tc.leftOut),
					}})
				}
			})
		})
	}
}

func TestACandidateWhosePromptCannotFitGivesWayAtOnce(t *testing.T) {
	inRig(t, func(r *rig) {
		guidance := strings.Repeat("x", 5000)
		r.extend(protocol.Options{Resume: &protocol.Resume{Guidance: []string{guidance}, UnreadGuidance: 1}}, "codex", "claude")
		r.agents["codex"].maxPrompt = 5000
		codex := r.launch()
		r.wantEqual("launches, and the first one's prompts", []int{len(r.puppets), len(codex.prompts)}, []int{2, 0})
		r.wantInOrder(eventsOf[protocol.RouteAttempted](r)[1].Message, "prompt is too large", "the agent takes 5000", "in a file")
		r.wantInOrder(r.latest().lastPrompt(), "New guidance", guidance)
		r.latest().answer("Done.")
		r.wantEffort(protocol.StatusCompleted, 1, 10)

		r.start.Options.Route = r.start.Options.Route[:1]
		r.launch()
		r.wantEffort(protocol.StatusBlocked, 0, 0)
		r.wantInOrder(outline(r.finish()), "codex", "prompt is too large")
	})
}

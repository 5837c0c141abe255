package host

import (
	"cmp"
	"context"

	"example.com/runhost/host/internal/prompt"
	"example.com/runhost/protocol"
)

// runPlain is protocol v6's Attempt: one conversation with a Pi parent that only delegates.
func (a *attempt) runPlain(ctx context.Context) ending {
	repo, err := a.openRepo(ctx)
	if err != nil {
		return infraFailure(err)
	}
	checkout, err := a.inspect(ctx, repo)
	if err == nil {
		err = a.remember(ctx, &checkout)
	}
	if err != nil {
		return infraFailure(err)
	}
	<-a.gathered
	candidate := a.candidates()[0]
	parent, err := a.open(ctx, a.parent, a.parentLabel(candidate, 1), a.parentRequest(candidate))
	if err != nil {
		return sessionFailure(err)
	}
	a.do(parent.announce)

	answer, err := parent.lead(ctx, prompt.Parent(a.spec))
	var childBlocker string
	a.do(func() {
		childBlocker = a.delegation.lastBlocker
		a.enter(a.parent, returned)
	})
	parent.close()
	ownBlocker, _ := prompt.Blocker(answer)
	blocker := cmp.Or(ownBlocker, childBlocker)
	a.do(func() { parent.vacate(err == nil && blocker == "") })
	if err != nil {
		return sessionFailure(err)
	}
	if blocker != "" {
		return blocked(blocker)
	}
	return a.harvest(ctx, checkout, protocol.StatusCompleted, answer)
}

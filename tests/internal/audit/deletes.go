package audit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"holdfast.dev/holdfast/tests/localcloud"
)

// deletion is a delete that a cloud has received, and how things stood at that moment.
type deletion struct {
	tenant Tenant
	write  localcloud.Write
	// holders are the live parties whose states had the thing.
	holders []party
}

// witness holds a delete up while it reads the parties. During an outage of the API server it cannot, and the delete goes unjudged.
func (a *Auditor) witness(tenant Tenant, write localcloud.Write) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	claims, err := a.claims(ctx)
	if err != nil {
		return
	}
	d := deletion{tenant: tenant, write: write}
	for _, c := range claims {
		// A force-finalized object's destroy may still be stopping.
		if c.state.mayHold(write.ID) && (!c.gone || c.deleting) {
			d.holders = append(d.holders, c.party)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.excused[write.ID] {
		a.deletes = append(a.deletes, d)
	}
}

// unasked returns an error unless one of the holders asked for the delete, and none that manages the thing wanted to keep it.
func (d deletion) unasked(writes []localcloud.Write, all programs) error {
	made, _ := creation(writes, d.write.ID)
	// An operation that replaces a thing, or rolls its create back, both creates and deletes one of that name.
	replaced := slices.ContainsFunc(writes, func(w localcloud.Write) bool {
		return w.Op == localcloud.Create && w.Name == d.write.Name && w.Client == d.write.Client
	})
	asks := func(p party) bool {
		if p.wantsDestroy && (p.isRecord || p.deleting) {
			return true
		}
		accepted := !p.appliesNothing && (!p.needsApproval || p.offeredDelete)
		return !p.isRecord && (replaced || accepted && all.mayHaveDropped(p, d.write.Name, made.Start, d.write.Start))
	}

	asked := false
	for _, p := range d.holders {
		if !asks(p) && !p.deleting && p.readyOn[p.identity] && !p.appliesNothing {
			return fmt.Errorf("wrongly destroyed: the thing %s (%s) was deleted while %s managed it", d.write.Name, d.write.ID, p.label)
		}
		asked = asked || asks(p) && (p.namespace == d.tenant.Namespace || p.takesOver == d.tenant.Namespace)
	}
	if !asked {
		return fmt.Errorf("wrongly destroyed: the thing %s (%s) was deleted, though nothing of %s that had it in its state asked for that",
			d.write.Name, d.write.ID, d.tenant.Namespace)
	}
	return nil
}

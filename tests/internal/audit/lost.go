package audit

import (
	"fmt"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/localcloud"
)

// lost names each thing that nothing accounts for. A thing is accounted for if it is in a state that a live object
// or a record names, or is listed as an interrupted create, or was left by request and its state still exists,
// or was forgotten by request.
func lost(c cloud, claims []claim, excused map[string]bool) (errs []error) {
	var listed []holdfastv1.InterruptedCreate
	for _, claim := range claims {
		if !claim.gone || claim.forgotten() {
			listed = append(listed, claim.interrupted...)
		}
	}
	for _, thing := range c.things {
		made, byEngine := creation(c.writes, thing.ID)
		asked := excused[thing.ID] || c.forgotten[thing.Name]
		if !byEngine || asked || slices.ContainsFunc(claims, func(claim claim) bool { return claim.accountsFor(made) }) {
			continue
		}
		// Each entry stands for one thing, so a second duplicate needs a second entry.
		if i := slices.IndexFunc(listed, func(create holdfastv1.InterruptedCreate) bool { return lists(create, thing) }); i >= 0 {
			listed = slices.Delete(listed, i, i+1)
		} else {
			errs = append(errs, fmt.Errorf(
				"lost: the thing %s (%s) is in no state that anything names, and is not listed as an interrupted create", thing.Name, thing.ID))
		}
	}
	return errs
}

func (c claim) accountsFor(create localcloud.Write) bool {
	switch {
	case c.forgotten():
		return c.lastState.mayHold(create.ID)
	case c.gone:
		// One that was never seen in deletion had its finalizer removed by hand.
		return !c.isRecord && (!c.wantsDestroy || !c.deleting) && c.state.mayHold(create.ID)
	}
	return c.state.mayHold(create.ID) || !c.runningSince.IsZero() && c.runningSince.Before(create.Start)
}

// forgotten reports whether the party is a record that was deleted in place of being finished.
func (p party) forgotten() bool { return p.isRecord && p.gone && !p.wantsDestroy }

// lists goes by the address where there is no id.
func lists(create holdfastv1.InterruptedCreate, thing localcloud.Thing) bool {
	if create.ID != "" {
		return create.ID == thing.ID
	}
	return thingName(create.Resource) == thing.Name
}

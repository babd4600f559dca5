package cloudformation

import (
	"context"
	"slices"

	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// judgeCorrection says why a drift-aware change set needs approval, or returns "". AWS resolves some functions wrongly in
// such a change set, and then lists resources that are in sync as changed or replaced.
func (e *cfnEngine) judgeCorrection(ctx context.Context, p *plan) (string, error) {
	results, err := e.driftResults(ctx)
	if err != nil {
		return "", err
	}
	drifted := func(listed *entry) bool {
		return listed.ResourceDriftStatus != cfntypes.StackResourceDriftStatusInSync &&
			slices.ContainsFunc(results, func(r driftResult) bool { return r.drifted() && r.String() == listed.String() })
	}
	beyond := slices.DeleteFunc(p.listing.changes(), func(listed *entry) bool {
		action, _ := listed.action()
		return listed.onlyRecorded() || drifted(listed) && (action == plandoc.Update || action == plandoc.Create)
	})
	if len(beyond) == 0 {
		return "", nil
	}

	// The run may also bring a new template or new parameters. What those call for is no part of the correction.
	ordinary, err := e.createChangeSet(ctx, p.template, p.tags, "")
	if err != nil {
		return "", err
	}
	var asked []*entry
	if ordinary.listing.differs() {
		asked = ordinary.listing.changes()
	}
	var steps []string
	for _, listed := range beyond {
		if !slices.ContainsFunc(asked, func(other *entry) bool { return other.accountsFor(listed, drifted(listed)) }) {
			steps = append(steps, listed.overreach())
		}
	}
	if steps == nil {
		return "", nil
	}
	slices.Sort(steps)
	return "To correct the drift, AWS would " + contract.List(steps) + ".", nil
}

// accountsFor reports whether an entry of an ordinary change set does all that one of a drift-aware change set does. A
// resource that has drifted may have further properties put back, unless that adds to the risk of its replacement.
func (en *entry) accountsFor(other *entry, drifted bool) bool {
	action, conditional := en.action()
	otherAction, otherConditional := other.action()
	if en.address != other.address || action != otherAction || conditional && !otherConditional {
		return false
	}
	return !slices.ContainsFunc(other.targets(), func(t target) bool {
		return !en.changesPath(t.path()) && (!drifted || conditional && t.replaces)
	})
}

// overreach says what the entry does that no correction may do unattended.
func (en *entry) overreach() string {
	action, conditional := en.action()
	step := string(action) + " " + en.String()
	switch {
	case conditional:
		return "perhaps " + step
	case action == plandoc.Update || action == plandoc.Create:
		return step + ", which had not drifted"
	}
	return step
}

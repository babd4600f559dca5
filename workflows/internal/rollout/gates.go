package rollout

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// decideGates opens the gates on one side of a stage together, and waits until all have passed.
func (r *rollout) decideGates(i int, after bool, now time.Time) (next rolloutDecision, waiting bool) {
	stage, approval := r.Stages[i], r.view.Approval
	gates, awaited := slices.Clone(stage.Gates), []string{}
	reason := contract.ReasonSoaking
	var until time.Time
	for g := range gates {
		gate := &gates[g]
		if gate.After != after || !gate.PassedAt.IsZero() {
			continue
		}
		waiting = true
		switch end := gate.OpenedAt.Add(gate.Wait); {
		case gate.OpenedAt.IsZero():
			// The status holds whole seconds, and a wait must not come out shorter for that.
			gate.OpenedAt = now.Truncate(time.Second).Add(time.Second)
		case gate.Wait > 0 && now.Before(end):
			until = end
			awaited = append(awaited, "the time to be "+display.Time(end))
		case gate.Wait > 0, approval != nil && approval.Approved:
			gate.PassedAt = now
		case approval == nil:
		case approval.Rejected:
			return r.fail(i, now, contract.ReasonRejected, rejection(*approval)), true
		case plansAllow(gate.AutoApprove, r.view.Plans):
			gate.PassedAt, gate.AutoApproved = now, true
		default:
			reason = contract.ReasonAwaitingApproval
			awaited = append(awaited, "a decision on the StageApproval "+approval.Name)
		}
	}

	next.status = r.RolloutStatus
	if len(awaited) > 0 {
		side := map[bool]string{false: "Before", true: "After"}[after]
		next = r.withStatus(contract.RolloutWaiting, "%s the stage %s, waiting for %s.", side, stage.Name, strings.Join(awaited, " and for "))
		next = next.because(reason)
		next.status.Message += describePlans(r.view.Plans)
		if missing, needsPerson := r.missingProof(i); needsPerson { // Whoever decides should know that it will not be enough.
			next.status.Phase, next.status.Reason = contract.RolloutStuck, contract.ReasonAwaitingProof
			next.status.Message += " " + missing
		}
	}
	next.until = until
	return r.withStage(next, i, func(s *contract.StageState) { s.Phase, s.Gates = contract.StageWaiting, gates }), waiting
}

func rejection(approval contract.ApprovalView) string {
	if approval.Comment == "" {
		return fmt.Sprintf("The StageApproval %s was rejected.", approval.Name)
	}
	return fmt.Sprintf("The StageApproval %s was rejected, with the comment %q.", approval.Name, approval.Comment)
}

// plansAllow reports whether a gate's rule passes it. A plan that is not known might do anything.
func plansAllow(rule contract.Approval, plans contract.PlanTotals) bool {
	return rule != "" && plans.Awaited+plans.Unknown == 0 && !rule.RequiredFor(plans.Changes)
}

// describePlans is a sentence, after a space, on the plans that a person is asked about. It is empty if there are none,
// and until all are made, so that the status is not written for each.
func describePlans(plans contract.PlanTotals) string {
	switch {
	case plans.Count == 0 || plans.Awaited > 0:
		return ""
	case plans.Unknown > 0:
		return fmt.Sprintf(" The plans have: %s. For %d of %d stacks, the plan is not known.", plans.Changes, plans.Unknown, plans.Count)
	}
	return fmt.Sprintf(" The plans have: %s.", plans.Changes)
}

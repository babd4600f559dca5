package rolloutview

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// longInitialization is how long a rollout may initialize before it needs a person, as for the shipped alert.
const longInitialization = time.Hour

// Summary summarises a rollout as an object is summarised. The phase is the rollout's own.
func Summary(rollout *holdfastv1.StackRollout) view.Summary {
	status := contract.Status{
		Phase: contract.Phase(Phase(rollout)), Reason: contract.Reason(rollout.Status.Reason),
		Message: Message(rollout), Since: rollout.CreationTimestamp.UTC(),
	}
	if since := rollout.Status.Since; since != nil {
		status.Since = since.UTC()
	}
	if reason := rolloutTrouble(rollout); reason != "" {
		status.Reason = reason
	}
	var revisions []string
	for _, r := range rollout.Status.Revisions {
		revisions = append(revisions, r.Revision)
	}
	return view.Summary{ObjectRef: Ref(rollout), Status: status, Revision: strings.Join(revisions, ",")}
}

// rolloutTrouble is the reason for which the rollout's workflow cannot go on, or empty.
func rolloutTrouble(rollout *holdfastv1.StackRollout) contract.Reason {
	progressing := meta.FindStatusCondition(rollout.Status.Conditions, holdfastv1.ProgressingCondition)
	if progressing == nil || strings.HasPrefix(progressing.Reason, "UpdateRun") { // The reason of every phase begins so.
		return ""
	}
	return contract.Reason(progressing.Reason)
}

// Stuck reports whether a rollout has failed, or will not go on until someone mends something. A gate, a review
// and a stop wait for a person too, but by design.
func Stuck(rollout *holdfastv1.StackRollout, now time.Time) bool {
	switch phase := Phase(rollout); {
	case phase == contract.RolloutStuck, rolloutFailed(phase):
		return true
	case phase == contract.RolloutInitializing && now.Sub(Summary(rollout).Since) > longInitialization:
		return true
	default:
		trouble := rolloutTrouble(rollout)
		return !phase.Ended() && trouble != "" && trouble != contract.ReasonReplacingWorkflow
	}
}

func rolloutFailed(phase contract.RolloutPhase) bool {
	return phase == contract.RolloutFailed || phase == contract.RolloutInitializationFailed
}

// CurrentStage is the name of the stage that the rollout has got to, or is empty if it has begun none or passed all.
func CurrentStage(rollout *holdfastv1.StackRollout) string {
	for _, stage := range rollout.Status.Stages {
		switch contract.StagePhase(stage.Phase) {
		case contract.StageWaiting, contract.StageUpdating, contract.StageFailed:
			return stage.Name
		default:
		}
	}
	return ""
}

// describePosition says where an unfinished rollout is, as the predicate of a sentence.
func describePosition(rollout *holdfastv1.StackRollout) string {
	switch {
	case rollout.State() == holdfastv1.StopRollout:
		return "is stopped"
	case InReview(rollout):
		return "is in review"
	case Phase(rollout) == contract.RolloutInitializing:
		return "is initializing"
	case GoesBack(rollout):
		return "is rolling back"
	}
	if gates := openGates(rollout); len(gates) > 0 {
		return "waits for " + strings.Join(gates, " and ")
	}
	if stage := CurrentStage(rollout); stage != "" {
		return "is at the stage " + stage
	}
	return "is under way"
}

func openGates(rollout *holdfastv1.StackRollout) (gates []string) {
	for _, stage := range rollout.Status.Stages {
		for _, gate := range stage.Gates {
			if PhaseOfGate(stage, gate) != GateWaiting {
				continue
			}
			place := strings.ToLower(string(gate.When)) + " the stage " + stage.Name
			if gate.Type == holdfastv1.ApprovalTask {
				gates = append(gates, "the approval "+place)
			} else {
				end := gate.OpenedAt.Add(gate.WaitTime.Duration).UTC().Format(time.RFC3339)
				gates = append(gates, fmt.Sprintf("the soak %s (until %s)", place, end))
			}
		}
	}
	return gates
}

// ListStuck summarises each rollout in the scope that needs a person. A failed one counts until its strategy
// has a newer rollout.
func ListStuck(ctx context.Context, r *view.Reader, scope view.Scope) ([]view.Summary, error) {
	wanted, err := labels.Parse(scope.Selector)
	if err != nil {
		return nil, err
	}
	rollouts, err := NewIndex(r, false).rolloutsIn(ctx, scope.Namespace)
	var stuck []view.Summary
	followed := map[contract.ObjectRef]bool{}
	for _, rollout := range rollouts {
		history := rollout.over && followed[strategyOf(rollout)]
		if !history && Stuck(rollout.StackRollout, r.Now()) && wanted.Matches(labels.Set(rollout.Labels)) {
			stuck = append(stuck, Summary(rollout.StackRollout))
		}
		followed[strategyOf(rollout)] = true
	}
	return stuck, err
}

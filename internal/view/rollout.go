package view

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// RolloutResource is the resource of rollouts.
var RolloutResource = holdfastv1.GroupVersion.WithResource("stackrollouts")

// Rollout reads a rollout.
func (r *Reader) Rollout(ctx context.Context, namespace, name string) (*holdfastv1.StackRollout, error) {
	raw, err := r.get(ctx, RolloutResource, namespace, name)
	if err != nil {
		return nil, err
	}
	return decodePlain[holdfastv1.StackRollout](raw)
}

// RolloutPhase is the rollout's phase. A rollout that has no status yet is Initializing.
func RolloutPhase(rollout *holdfastv1.StackRollout) contract.RolloutPhase {
	return cmp.Or(contract.RolloutPhase(rollout.Status.Phase), contract.RolloutInitializing)
}

// RolloutMessage says what the rollout is doing. It prefers the Progressing condition, which also tells what the
// rollout's workflow cannot report, such as an outage of Temporal.
func RolloutMessage(rollout *holdfastv1.StackRollout) string {
	if progressing := meta.FindStatusCondition(rollout.Status.Conditions, holdfastv1.ProgressingCondition); progressing != nil {
		return progressing.Message
	}
	return rollout.Status.Message
}

// OpenGate returns the approval that the rollout waits for and the name of its stage, or nil if there is none.
func OpenGate(rollout *holdfastv1.StackRollout) (gate *holdfastv1.GateStatus, stage string) {
	for _, stage := range rollout.Status.Stages {
		for _, gate := range stage.Gates {
			if gate.ApprovalUID != "" && gate.PassedAt == nil && stage.EndTime == nil {
				return &gate, stage.Name
			}
		}
	}
	return nil, ""
}

// GatePhase says how far a rollout has got with a gate.
type GatePhase string

// The phases of a gate.
const (
	GatePending GatePhase = "Pending"
	GateWaiting GatePhase = "Waiting"
	GatePassed  GatePhase = "Passed"
	// GateNotPassed is the phase of a gate at which its stage ended.
	GateNotPassed GatePhase = "NotPassed"
)

// PhaseOfGate returns the phase of one of a stage's gates.
func PhaseOfGate(stage holdfastv1.StageStatus, gate holdfastv1.GateStatus) GatePhase {
	switch {
	case gate.PassedAt != nil:
		return GatePassed
	case gate.OpenedAt == nil:
		return GatePending
	case stage.EndTime != nil:
		return GateNotPassed
	}
	return GateWaiting
}

// TargetAtRest reports whether a rollout's target is neither being updated nor in trouble.
func TargetAtRest(target holdfastv1.TargetStatus) bool {
	phase := contract.TargetPhase(target.Phase)
	return phase == contract.TargetPending || phase == contract.TargetSucceeded || phase == contract.TargetRolledBack
}

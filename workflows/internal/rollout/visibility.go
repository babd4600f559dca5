package rollout

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

// updateVisibility shows the rollout's status in Temporal, as a stack's is shown.
func (r *rollout) updateVisibility(ctx workflow.Context) {
	if r.Object.UID == "" {
		return
	}
	workflow.SetCurrentDetails(ctx, fmt.Sprintf("**%s**\n\n%s", r.Phase, display.BlockQuote(r.Message)))
	// The workflow was started with the attributes only if Temporal has them.
	hasAttributes := workflow.GetTypedSearchAttributes(ctx).ContainsKey(temporal.NewSearchAttributeKeyKeyword(contract.KindAttribute))
	if status := r.Overall(r.Since); hasAttributes && r.indexed != display.Summary(status) {
		r.indexed = display.Summary(status)
		display.UpsertStatus(ctx, r.Object, status)
	}
}

// rolloutDescription answers the status query of a rollout.
type rolloutDescription struct {
	Object contract.ObjectRef `json:"object"`
	contract.Status

	RolloutPhase contract.RolloutPhase `json:"rolloutPhase,omitempty"`
	Failure      string                `json:"failure,omitempty"`
	Stages       []stageDescription    `json:"stages,omitempty"`
}

type stageDescription struct {
	Name  string              `json:"name"`
	Phase contract.StagePhase `json:"phase"`
	// Targets counts the stage's targets by phase.
	Targets map[contract.TargetPhase]int `json:"targets,omitempty"`
}

func (r *rollout) describe() (rolloutDescription, error) {
	d := rolloutDescription{Object: r.Object, Status: r.Overall(r.Since), RolloutPhase: r.Phase, Failure: r.Failure}
	for _, stage := range r.Stages {
		counts := map[contract.TargetPhase]int{}
		for _, target := range r.Targets[stage.First : stage.First+stage.Count] {
			counts[target.Phase]++
		}
		d.Stages = append(d.Stages, stageDescription{Name: stage.Name, Phase: stage.Phase, Targets: counts})
	}
	return d, nil
}

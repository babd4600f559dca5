package conditions

import (
	"cmp"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
)

// Reasons are the words with which a kind's conditions show a status. Each kind uses those of the operator that
// Holdfast replaces wherever that had one, since alerts and health checks match on them.
type Reasons struct {
	// Ready is the reason of the Ready condition.
	Ready string
	// Detail is the reason of the Reconciling or Stalled condition.
	Detail string
	// Undecided makes Ready Unknown rather than False.
	Undecided bool
}

// The reasons that Flux's controllers share.
const (
	Progressing        = "Progressing"
	dependencyNotReady = "DependencyNotReady"
)

// The reasons of tofu-controller that a Terraform's other conditions use too.
const (
	TerraformPlannedWithChanges = "TerraformPlannedWithChanges"
	TerraformOutputsWritten     = "TerraformOutputsWritten"
	TerraformHealthChecksFailed = "HealthChecksFailed"
	TerraformLockHeld           = "LockHeld"
)

// ForStack gives the Pulumi Kubernetes Operator's reasons.
func ForStack(status contract.Status) Reasons {
	reasons := Reasons{Ready: "NotReadyInProgress", Detail: string(status.Reason)}
	switch status.Phase {
	case contract.PhaseReady:
		reasons.Ready = "ProcessingCompleted"
	case contract.PhaseRunning:
		reasons.Detail = "StackProcessing"
	case contract.PhaseWaiting:
		if status.Reason == contract.ReasonRunFailed {
			reasons.Detail = "RetryingAfterFailure"
		}
	case contract.PhaseStalled:
		reasons.Ready = "NotReadyStalled"
		reasons.Detail = cmp.Or(stalledStackReasons[status.Reason], reasons.Detail)
	}
	return reasons
}

var stalledStackReasons = map[contract.Reason]string{
	contract.ReasonRunFailed:     "UpdateFailed",
	contract.ReasonPreviewFailed: "UpdateFailed",
	contract.ReasonEngineTooOld:  "PulumiVersionTooLow",
}

// ForTerraform gives tofu-controller's reasons. The phase Ready is an exception: its reason says how the last plan
// ended, which a status does not tell, so the kind's translator chooses that reason itself.
func ForTerraform(status contract.Status) Reasons {
	reasons := Reasons{Ready: TerraformReason(status.Reason, status.Detail), Detail: string(status.Reason)}
	switch {
	case status.Phase == contract.PhaseRunning:
		return Reasons{Ready: Progressing, Detail: Progressing, Undecided: true}
	case status.Phase == contract.PhaseStalled && status.Reason != contract.ReasonRetryLimit:
		reasons.Detail = reasons.Ready
	}
	return reasons
}

// TerraformReason is tofu-controller's word for the cause of a status or an event. The engine's detail comes first.
func TerraformReason(reason contract.Reason, detail string) string {
	return cmp.Or(detail, terraformReasons[reason], string(reason))
}

var terraformReasons = map[contract.Reason]string{
	contract.ReasonSourceUnavailable: "ArtifactFailed",
	contract.ReasonPrerequisite:      dependencyNotReady,
	contract.ReasonPrerequisiteCycle: dependencyNotReady,
	contract.ReasonDependents:        "DeletionBlockedByDependantsReason",
	contract.ReasonLocked:            TerraformLockHeld,
	contract.ReasonUnhealthy:         TerraformHealthChecksFailed,
	contract.ReasonOutputsNotWritten: "OutputsWritingFailed",
	contract.ReasonOutputsWritten:    TerraformOutputsWritten,
	contract.ReasonDriftUnknown:      "DriftDetectionFailed",
	contract.ReasonAwaitingApproval:  TerraformPlannedWithChanges,
}

// ForCloudFormation gives the reasons of the CloudFormation controller for Flux.
func ForCloudFormation(status contract.Status) Reasons {
	reasons := Reasons{
		Ready:  cmp.Or(status.Detail, cloudFormationReasons[status.Reason], string(status.Reason)),
		Detail: string(status.Reason),
	}
	switch status.Phase {
	case contract.PhaseReady:
		reasons.Ready = "Succeeded"
	case contract.PhaseRunning:
		return Reasons{Ready: Progressing, Detail: Progressing, Undecided: true}
	case contract.PhaseStalled:
		reasons.Detail = reasons.Ready
	case contract.PhaseWaiting:
	}
	return reasons
}

var cloudFormationReasons = map[contract.Reason]string{
	contract.ReasonSourceUnavailable: cfnopts.ArtifactFailed,
	contract.ReasonPrerequisite:      dependencyNotReady,
	contract.ReasonPrerequisiteCycle: dependencyNotReady,
}

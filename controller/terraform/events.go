package terraform

import (
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// eventReasons gives tofu-controller's reasons. As there, a failed run has a second, general event.
func eventReasons(event contract.Event) []string {
	reason := conditions.TerraformReason(event.Reason, event.Detail)
	switch {
	case event.Reason == contract.ReasonRunSucceeded && event.Operation == contract.Destroy:
		return nil // The Destroyed event follows, and says the same.
	case event.Reason == contract.ReasonDestroyed:
		reason = "TerraformDestroySucceed"
	case event.Reason == contract.ReasonRunSucceeded && event.Operation == contract.Apply:
		reason = appliedSucceed
	case event.Reason == contract.ReasonRunSucceeded, event.Reason == contract.ReasonAwaitingApproval && !event.Warning:
		reason = "TerraformPlanSucceed"
	case event.Operation == contract.Destroy && event.Detail == tofuopts.ApplyFailed:
		reason = "TFExecDestroyFailed"
	}
	if event.Warning && (event.Detail != "" || event.Operation != "") {
		return []string{reason, "ReconciliationFailed"}
	}
	return []string{reason}
}

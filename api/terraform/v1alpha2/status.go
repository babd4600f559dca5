package v1alpha2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// TerraformStatus says what was deployed and what the object is doing or waiting for.
type TerraformStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt,omitempty"`
	Conditions             []metav1.Condition `json:"conditions,omitempty"`

	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`
	LastPlannedRevision   string `json:"lastPlannedRevision,omitempty"`
	// LastAppliedRevision is that of the last apply that changed something.
	LastAppliedRevision   string `json:"lastAppliedRevision,omitempty"`
	LastPlannedGeneration int64  `json:"lastPlannedGeneration,omitempty"`

	LastPlanAt *metav1.Time `json:"lastPlanAt,omitempty"`
	// LastSuccessfulReconcileAt is when the last successful run ended. A clean drift check writes nothing.
	LastSuccessfulReconcileAt     *metav1.Time `json:"lastSuccessfulReconcileAt,omitempty"`
	LastDriftDetectedAt           *metav1.Time `json:"lastDriftDetectedAt,omitempty"`
	LastAppliedByDriftDetectionAt *metav1.Time `json:"lastAppliedByDriftDetectionAt,omitempty"`

	// AvailableOutputs are the names of the outputs, sorted.
	AvailableOutputs []string `json:"availableOutputs,omitempty"`
	// CLI names the program, with its version, that last applied the module.
	CLI string `json:"cli,omitempty"`
	// Inventory lists the resources, if spec.enableInventory is set.
	Inventory *Inventory `json:"inventory,omitempty"`
	Lock      LockStatus `json:"lock,omitzero,omitempty"`
	// ReconciliationFailures counts the failures in a row with the same inputs.
	ReconciliationFailures int64 `json:"reconciliationFailures,omitempty"`

	holdfastv1.LifecycleStatus `json:",inline"`
}

// Inventory lists resources.
type Inventory struct {
	Entries []InventoryEntry `json:"entries"`
}

// InventoryEntry is one resource.
type InventoryEntry struct {
	Name string `json:"n"`
	Type string `json:"t"`
	// ID is its attribute arn, or else id.
	ID string `json:"id"`
}

// LockStatus names the locks that runs have waited for.
type LockStatus struct {
	// Pending is the id of the lock that is in the way.
	Pending string `json:"pending,omitempty"`
	// LastApplied is the id of the lock that was in the way before that.
	LastApplied string `json:"lastApplied,omitempty"`
}

package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// StackStatus says what was deployed and what the Stack is doing or waiting for.
type StackStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ObservedReconcileRequest is the last value seen of pulumi.com/reconciliation-request.
	ObservedReconcileRequest string `json:"observedReconcileRequest,omitempty"`
	// LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
	LastHandledReconcileAt string `json:"lastHandledReconcileAt,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Outputs are those of the last successful update. Secret values read [secret].
	Outputs map[string]apiextensionsv1.JSON `json:"outputs,omitempty"`
	// ProjectInfo describes the project that was deployed.
	ProjectInfo *ProjectInfo `json:"projectInfo,omitempty"`
	// CurrentUpdate is present while a run is in flight.
	CurrentUpdate *CurrentStackUpdate `json:"currentUpdate,omitempty"`
	// LastUpdate describes the last run that ended.
	LastUpdate *StackUpdateState `json:"lastUpdate,omitempty"`

	holdfastv1.LifecycleStatus `json:",inline"`
}

// ProjectInfo is the least that describes a Pulumi project.
type ProjectInfo struct {
	Name    string `json:"name"`
	Runtime string `json:"runtime"`
}

// CurrentStackUpdate describes a run in flight.
type CurrentStackUpdate struct {
	Generation       int64  `json:"generation,omitempty"`
	ReconcileRequest string `json:"reconcileRequest,omitempty"`
	Name             string `json:"name,omitempty"`
	Commit           string `json:"commit,omitempty"`
}

// The values of StackUpdateState.State.
const (
	UpdateSucceeded = "succeeded"
	UpdateFailed    = "failed"
)

// StackUpdateState describes a run that ended. When a later generation or
// revision needs no run, it replaces the one that is named here.
type StackUpdateState struct {
	Generation       int64  `json:"generation,omitempty"`
	ReconcileRequest string `json:"reconcileRequest,omitempty"`
	Name             string `json:"name,omitempty"`
	// Type is up, preview, refresh or destroy.
	Type string `json:"type,omitempty"`
	// State is succeeded or failed.
	State string `json:"state,omitempty"`
	// Message is the error, if any.
	Message              string `json:"message,omitempty"`
	LastAttemptedCommit  string `json:"lastAttemptedCommit,omitempty"`
	LastSuccessfulCommit string `json:"lastSuccessfulCommit,omitempty"`
	// Permalink is the run's address in the backend's console, if it has one.
	Permalink string `json:"permalink,omitempty"`
	// LastResyncTime is when the run ended.
	LastResyncTime *metav1.Time `json:"lastResyncTime,omitempty"`
	// Failures counts the failures in a row with the same inputs.
	// +optional
	Failures int64 `json:"failures"`
}

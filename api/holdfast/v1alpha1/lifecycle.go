package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Duration is a Go duration such as "90s" or "1h30m". It is text rather than a
// metav1.Duration, because one stored value that failed to decode would stop
// the controller from listing any object of the kind.
type Duration string

// Never is the finalizeTimeout that keeps trying to destroy for as long as it takes.
const Never Duration = "Never"

// InterruptedCreatePolicy says what follows when a create was cut short.
//
// +kubebuilder:validation:Enum=Report;Hold
type InterruptedCreatePolicy string

// The policies for interrupted creates.
const (
	ReportInterruptedCreates InterruptedCreatePolicy = "Report"
	HoldOnInterruptedCreates InterruptedCreatePolicy = "Hold"
)

// Isolation says where a run takes place.
//
// +kubebuilder:validation:Enum=Sandbox;Pod
type Isolation string

// The places for a run.
const (
	SandboxIsolation Isolation = "Sandbox"
	PodIsolation     Isolation = "Pod"
)

// KindName names a kind that has a lifecycle.
//
// +kubebuilder:validation:Enum=Stack;Terraform;CloudFormationStack
type KindName string

// Dependency names an object that deploys before another and is destroyed after it.
type Dependency struct {
	// Kind defaults to the kind of the object that depends on this one.
	// +optional
	Kind KindName `json:"kind,omitempty"`
	Name string   `json:"name"`
	// Namespace may be another only where the administrator allows it.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// SourceReference names a Flux source.
type SourceReference struct {
	// APIVersion is not read: the version that the cluster prefers is used.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	// +kubebuilder:validation:Enum=GitRepository;Bucket;OCIRepository;ExternalArtifact
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Namespace may be another only where the administrator allows it.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// LifecycleSpec is the part of a spec that every kind shares.
type LifecycleSpec struct {
	// Suspend starts no new runs. A run in flight finishes. Deleting a suspended
	// object destroys nothing and leaves an OrphanRecord.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// FinalizeTimeout is how long a deletion may take before the object is
	// finalized with an OrphanRecord: a duration, or Never. The default is 24h.
	// +kubebuilder:validation:Pattern=`^(Never|0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$`
	// +optional
	FinalizeTimeout Duration `json:"finalizeTimeout,omitempty"`

	// RunTimeout is how long one run may take before it is stopped and counted
	// as a failure. The default is 6h.
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +optional
	RunTimeout Duration `json:"runTimeout,omitempty"`

	// TriggerPaths are folders, files or globs, relative to the source's root.
	// A new revision that changes nothing under them starts no run.
	// +optional
	TriggerPaths []string `json:"triggerPaths,omitempty"`

	// OnInterruptedCreate is Hold (the default) to apply nothing until each interrupted
	// create is settled, or Report to list them in the status and go on, which may make
	// duplicates. Where Hold is written out, the destroy waits too.
	// +optional
	OnInterruptedCreate InterruptedCreatePolicy `json:"onInterruptedCreate,omitempty"`

	// RequireApproval says which plans wait for approval: Never (the
	// default), Always, or Destructive for plans that delete or replace.
	// +optional
	RequireApproval ApprovalPolicy `json:"requireApproval,omitempty"`

	// DriftDetection compares the cloud with the state at an interval.
	// +optional
	DriftDetection *DriftDetection `json:"driftDetection,omitempty"`

	// WriteOutputsToSecret keeps the outputs in a Secret beside the object.
	// +optional
	WriteOutputsToSecret *OutputsSecret `json:"writeOutputsToSecret,omitempty"`

	// HealthChecks must pass, after each apply and then periodically, for the
	// object to be Ready.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	HealthChecks []HealthCheck `json:"healthChecks,omitempty"`

	// Isolation is Sandbox (the default) to run on a worker, or Pod for a pod made for each run. A service account,
	// a pod-level field or the administrator can make it Pod too, and status.site then says why.
	// +optional
	Isolation Isolation `json:"isolation,omitempty"`

	// WorkerPool names the workers that take the object's runs. The administrator
	// says which namespaces may use each.
	// +optional
	WorkerPool string `json:"workerPool,omitempty"`

	// Rollout holds every new revision or input until a StackRollout promotes it.
	// +optional
	Rollout *RolloutOptIn `json:"rollout,omitempty"`
}

// RolloutOptIn lets the StackRollouts of an object's namespace promote its changes.
type RolloutOptIn struct {
	// From names one more namespace whose rollouts may promote the object's changes.
	// +optional
	From string `json:"from,omitempty"`
}

// ReleaseStatus describes the change that a rollout has promoted, which is the one that the object may run.
type ReleaseStatus struct {
	// Revision is the source revision of the promoted change.
	// +optional
	Revision string `json:"revision,omitempty"`
	// By is the namespace and name of the rollout that promoted the change.
	// +optional
	By string `json:"by,omitempty"`
	// Record is what the operator remembers of the object's promotions. Its content is not an API.
	Record apiextensionsv1.JSON `json:"record"`
}

// LifecycleStatus is the part of a status that every kind shares.
type LifecycleStatus struct {
	// Identity says where the stack's state is.
	// +optional
	Identity *Identity `json:"identity,omitempty"`

	// Plan is the plan that waits for approval.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// Progress says how far the run in flight has got. It is updated less often when many runs are in flight.
	// +optional
	Progress *Progress `json:"progress,omitempty"`

	// InterruptedCreates may exist in the cloud without being in the state.
	// +optional
	InterruptedCreates []InterruptedCreate `json:"interruptedCreates,omitempty"`

	// Site says where the last fetch or run took place, and why.
	// +optional
	Site *Site `json:"site,omitempty"`

	// History lists the last few runs, newest first, and always the last success.
	// +optional
	History []Run `json:"history,omitempty"`

	// OutputsSecret is the Secret that the outputs were last written to.
	// +optional
	OutputsSecret string `json:"outputsSecret,omitempty"`

	// IgnoredForceFinalize is a value of the force-finalize annotation that was
	// set before any deletion, and so will never act.
	// +optional
	IgnoredForceFinalize string `json:"ignoredForceFinalize,omitempty"`

	// Released describes the change that a rollout last promoted. It is present while spec.rollout is set.
	// +optional
	Released *ReleaseStatus `json:"released,omitempty"`

	// Lifecycle is a copy of the workflow's record, from which the operator rebuilds a lost
	// workflow. Its content is not an API.
	// +optional
	Lifecycle *apiextensionsv1.JSON `json:"lifecycle,omitempty"`
}

// Identity names a stack's state.
type Identity struct {
	// Backend is the state's location, without credentials.
	// +optional
	Backend string `json:"backend,omitempty"`
	// +optional
	Project string `json:"project,omitempty"`
	// +optional
	Stack string `json:"stack,omitempty"`
	// Account is the Pulumi Cloud organization or the Azure storage account, if the other fields were recorded without it.
	// +optional
	Account string `json:"account,omitempty"`
}

// InterruptedCreate is a resource whose creation began and was never recorded.
type InterruptedCreate struct {
	// Resource is the engine's name for it; a Pulumi URN, or a Terraform address.
	Resource string `json:"resource"`
	// +optional
	Type string `json:"type,omitempty"`
	// Progress is how far the create is known to have got, where the engine tells: Planned,
	// Started or Completed.
	// +optional
	Progress string `json:"progress,omitempty"`
	// ID is the cloud's id of the resource, if the create completed.
	// +optional
	ID string `json:"id,omitempty"`
}

// Run is one finished run.
type Run struct {
	Name string `json:"name"`
	// Operation is apply, preview, destroy, resolve or operate.
	Operation string `json:"operation"`
	// Outcome is succeeded, failed or cancelled.
	Outcome string `json:"outcome"`
	// +optional
	Revision string `json:"revision,omitempty"`
	// +optional
	Generation int64 `json:"generation,omitempty"`
	// Cause says why the run took place.
	// +optional
	Cause string `json:"cause,omitempty"`
	// StackOperation names the StackOperation that the run carried out.
	// +optional
	StackOperation string `json:"stackOperation,omitempty"`
	// PlanID is the id of the plan that the run made or carried out.
	// +optional
	PlanID string `json:"planID,omitempty"`
	// ApprovedBy says what is known of who approved that plan.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`
	// Message has the counts of a run that succeeded, or the error of one that did not.
	// +optional
	Message string `json:"message,omitempty"`
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`
	// Site says where the run took place, and why.
	// +optional
	Site *Site `json:"site,omitempty"`
}

// Site is where a run took place.
type Site struct {
	// Place is Sandbox, Pod, or Worker for an engine that runs no tenant's code.
	Place string `json:"place"`
	// Reason says why, in one word.
	Reason string `json:"reason"`
	// ServiceAccount is the one that the run acted as.
	// +optional
	ServiceAccount string `json:"serviceAccount,omitempty"`
	// Message says all that in a sentence.
	Message string `json:"message"`
}

// Progress is how far a run has got.
type Progress struct {
	// Stage is what the run is busy with.
	// +optional
	Stage string `json:"stage,omitempty"`
	// Done counts the resource steps that have ended.
	// +optional
	Done int `json:"done,omitempty"`
	// Active lists some of the resource steps that are under way.
	// +optional
	Active []string `json:"active,omitempty"`
}

// The conditions that every kind has beside Ready, Reconciling and Stalled.
const (
	// DriftedCondition is present once a drift check has run.
	DriftedCondition = "Drifted"
	// HealthyCondition is present once the health checks have run.
	HealthyCondition = "Healthy"
	// OutputsOmittedCondition is present while the outputs are too large for the status.
	OutputsOmittedCondition = "OutputsOmitted"
	// StateBehindCondition is present while a state that was restored may lack resources that exist.
	StateBehindCondition = "StateBehind"
	// DestroyNeedsSourceCondition is present while less than all of the deployed source is retained.
	DestroyNeedsSourceCondition = "DestroyNeedsSource"
)

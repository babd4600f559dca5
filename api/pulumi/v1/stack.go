package v1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// Stack is a Pulumi stack that Holdfast keeps deployed.
//
// +kubebuilder:storageversion
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=pulumi
// +kubebuilder:printcolumn:name="Stack",type=string,JSONPath=`.spec.stack`,priority=10
// +kubebuilder:printcolumn:name="Last Update",type=string,JSONPath=`.status.lastUpdate.state`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.status.lastUpdate.lastResyncTime`
// +kubebuilder:printcolumn:name="Last Commit",type=string,JSONPath=`.status.lastUpdate.lastAttemptedCommit`,priority=10
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reconciling",type=string,JSONPath=`.status.conditions[?(@.type=="Reconciling")].reason`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].reason`
// +kubebuilder:printcolumn:name="Permalink",type=string,JSONPath=`.status.lastUpdate.permalink`
type Stack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec StackSpec `json:"spec,omitzero"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StackStatus `json:"status,omitzero"`

	Undecoded holdfastv1.Undecoded `json:"-"`
}

// StackList is a list of Stacks.
//
// +kubebuilder:object:root=true
type StackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Stack `json:"items"`
}

// StackSpec says what to deploy, where its state is and when to run.
type StackSpec struct {
	// Stack is the Pulumi stack's name: dev, org/dev or org/project/dev.
	Stack string `json:"stack"`
	// Backend is the URL of the state backend.
	Backend string `json:"backend,omitempty"`
	// SecretsProvider encrypts the secrets of a stack that Holdfast creates. It
	// has no effect on a stack that exists.
	SecretsProvider string `json:"secretsProvider,omitempty"`
	// UseLocalStackOnly stalls, rather than creates, when the backend lacks the stack.
	UseLocalStackOnly bool `json:"useLocalStackOnly,omitempty"`

	// AccessTokenSecret names a Secret whose key accessToken becomes
	// PULUMI_ACCESS_TOKEN. Prefer envRefs.
	AccessTokenSecret string `json:"accessTokenSecret,omitempty"`
	// Envs names ConfigMaps whose every key becomes a variable. Prefer envRefs.
	Envs []string `json:"envs,omitempty"`
	// EnvSecrets names Secrets whose every key becomes a variable. Prefer envRefs.
	EnvSecrets []string `json:"envSecrets,omitempty"`
	// EnvRefs sets environment variables.
	EnvRefs map[string]ResourceRef `json:"envRefs,omitempty"`

	// Config is plain configuration: a map of strings, numbers, booleans, lists and objects.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *apiextensionsv1.JSON `json:"config,omitempty"`
	// ConfigRef is plain configuration read from ConfigMaps.
	ConfigRef map[string]ConfigMapRef `json:"configRef,omitempty"`
	// Secrets is secret configuration written inline. Prefer secretsRef.
	Secrets map[string]string `json:"secrets,omitempty"`
	// SecretsRef is secret configuration.
	SecretsRef map[string]ResourceRef `json:"secretsRef,omitempty"`
	// Environment lists Pulumi ESC environments to add to the stack, in order.
	// +listType=atomic
	Environment []string `json:"environment,omitempty"`

	GitSource `json:",inline"`
	// FluxSource takes the program from the artifact of a Flux source.
	FluxSource *FluxSource `json:"fluxSource,omitempty"`
	// ProgramRef takes the program from a Program in the same namespace.
	ProgramRef *ProgramReference `json:"programRef,omitempty"`

	// Targets limits updates and previews to these URNs. It never limits a destroy.
	Targets []string `json:"targets,omitempty"`
	// TargetDependents includes what depends on the targets.
	TargetDependents bool `json:"targetDependents,omitempty"`
	// Prerequisites are objects in the same namespace that deploy before this one
	// and are destroyed after it.
	Prerequisites []PrerequisiteRef `json:"prerequisites,omitempty"`

	// ContinueResyncOnCommitMatch runs again every resync period, changed or not.
	ContinueResyncOnCommitMatch bool `json:"continueResyncOnCommitMatch,omitempty"`
	// ResyncFrequencySeconds is the period of resyncs and of polling a branch.
	// Anything below 60 means 60.
	ResyncFrequencySeconds int64 `json:"resyncFrequencySeconds,omitempty"`
	// Refresh reads the cloud before each update or preview.
	Refresh bool `json:"refresh,omitempty"`
	// ExpectNoRefreshChanges fails a run before any change if its refresh finds drift.
	ExpectNoRefreshChanges bool `json:"expectNoRefreshChanges,omitempty"`
	// RetryOnUpdateConflict is accepted. A locked stack is always retried.
	RetryOnUpdateConflict bool `json:"retryOnUpdateConflict,omitempty"`
	// RetryMaxBackoffDurationSeconds caps the wait between retries. The default is 900.
	RetryMaxBackoffDurationSeconds int64 `json:"retryMaxBackoffDurationSeconds,omitempty"`
	// Preview runs previews in place of updates, and never destroys.
	Preview bool `json:"preview,omitempty"`
	// DestroyOnFinalize destroys the resources when the Stack is deleted.
	DestroyOnFinalize bool `json:"destroyOnFinalize,omitempty"`
	// RunProgram runs the program during a destroy. The source is retained for that.
	RunProgram bool `json:"runProgram,omitempty"`

	// ServiceAccountName is the service account that a run acts as.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// WorkspaceReclaimPolicy is accepted. No workspace outlives its run.
	// +kubebuilder:validation:Enum=Retain;Delete
	WorkspaceReclaimPolicy string `json:"workspaceReclaimPolicy,omitempty"`
	// WorkspaceTemplate adjusts where a run takes place.
	WorkspaceTemplate *WorkspaceTemplate `json:"workspaceTemplate,omitempty"`
	// UpdateTemplate adjusts the options of each run.
	UpdateTemplate *UpdateTemplate `json:"updateTemplate,omitempty"`

	holdfastv1.LifecycleSpec `json:",inline"`
}

// PrerequisiteRef names an object that must have succeeded.
type PrerequisiteRef struct {
	// Kind is Stack by default.
	Kind        holdfastv1.KindName `json:"kind,omitempty"`
	Name        string              `json:"name"`
	Requirement *RequirementSpec    `json:"requirement,omitempty"`
}

// RequirementSpec asks more of a prerequisite than success.
type RequirementSpec struct {
	// SucceededWithinDuration runs the prerequisite again if its last success is older.
	SucceededWithinDuration holdfastv1.Duration `json:"succeededWithinDuration,omitempty"`
}

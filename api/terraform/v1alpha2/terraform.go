package v1alpha2

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// Terraform is a root module that Holdfast keeps deployed, with OpenTofu or Terraform.
//
// +kubebuilder:storageversion
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tf
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Terraform struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec TerraformSpec `json:"spec,omitzero"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status TerraformStatus `json:"status,omitzero"`

	Undecoded holdfastv1.Undecoded `json:"-"`
}

// TerraformList is a list of Terraforms.
//
// +kubebuilder:object:root=true
type TerraformList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Terraform `json:"items"`
}

// The values of approvePlan that are not a plan's id.
const (
	ApproveAuto    = "auto"
	ApproveDisable = "disable"
)

// TerraformSpec says what to deploy, where its state is and when to run.
//
// +kubebuilder:validation:XValidation:rule="has(self.git) != has(self.sourceRef)",message="set exactly one of git and sourceRef"
type TerraformSpec struct {
	// Git is the repository of the module. Set either this or sourceRef.
	Git *holdfastv1.GitSource `json:"git,omitempty"`
	// SourceRef names the Flux source of the module. Set either this or git.
	// +optional
	SourceRef holdfastv1.SourceReference `json:"sourceRef,omitzero"`
	// Path is the root module's folder in the source.
	Path string `json:"path,omitempty"`

	// Interval is the time between drift checks, or between plans where there are none.
	Interval holdfastv1.Duration `json:"interval"`
	// RetryInterval is the wait after a failure. The default is 15s.
	RetryInterval holdfastv1.Duration `json:"retryInterval,omitempty"`
	// RetryStrategy says whether that wait doubles with each failure.
	// +kubebuilder:validation:Enum=StaticInterval;ExponentialBackoff
	// +kubebuilder:default=StaticInterval
	RetryStrategy string `json:"retryStrategy,omitempty"`
	// MaxRetryInterval caps a wait that doubles. The default is 24h.
	MaxRetryInterval holdfastv1.Duration `json:"maxRetryInterval,omitempty"`
	// Remediation limits how often one change is tried.
	Remediation *Remediation `json:"remediation,omitempty"`

	// ApprovePlan is empty to have every plan wait for approval, auto to apply every plan, disable to
	// only look for drift, or the whole id of the plan to apply.
	ApprovePlan string `json:"approvePlan,omitempty"`
	// PlanOnly plans, and never applies or destroys.
	PlanOnly bool `json:"planOnly,omitempty"`
	// Force applies as approvePlan: auto does. It overrides neither planOnly nor requireApproval.
	// +kubebuilder:default=false
	Force bool `json:"force,omitempty"`
	// Destroy makes every plan a destroy plan, which needs approval as any other does.
	Destroy bool `json:"destroy,omitempty"`
	// DestroyResourcesOnDeletion destroys the resources, with no approval, when the object is deleted.
	// +kubebuilder:default=false
	DestroyResourcesOnDeletion bool `json:"destroyResourcesOnDeletion,omitempty"`
	// DisableDriftDetection plans at each interval, with no drift check before it.
	// +kubebuilder:default=false
	DisableDriftDetection bool `json:"disableDriftDetection,omitempty"`

	// CLI is the program that runs the module. Naming one lets it convert a state that the other wrote. By
	// default it is the worker pool's CLI, and a state of the other CLI stalls the object.
	// +kubebuilder:validation:Enum=OpenTofu;Terraform
	// +optional
	CLI string `json:"cli,omitempty"`

	// Workspace is created if the backend lacks it.
	// +kubebuilder:default=default
	Workspace string `json:"workspace,omitempty"`
	// BackendConfig says where the state is. By default it is in the Secret tfstate-<workspace>-<name>.
	BackendConfig *BackendConfig `json:"backendConfig,omitempty"`
	// BackendConfigsFrom adds settings of the backend.
	BackendConfigsFrom []BackendConfigsReference `json:"backendConfigsFrom,omitempty"`
	// Cloud uses a cloud block in place of a backend.
	Cloud *Cloud `json:"cloud,omitempty"`
	// TFState says how the state's lock is treated.
	TFState *TFState `json:"tfstate,omitempty"`
	// CliConfigSecretRef names a Secret whose one key, ending in .tfrc, is the CLI's configuration.
	CliConfigSecretRef *corev1.SecretReference `json:"cliConfigSecretRef,omitempty"`

	// Vars sets input variables.
	Vars []Variable `json:"vars,omitempty"`
	// VarsFrom sets string variables, over those of vars.
	VarsFrom []VarsReference `json:"varsFrom,omitempty"`
	// Values becomes the variable "values". In its strings, ${{ .alias.key }} stands for a key of readInputsFromSecrets.
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
	// ReadInputsFromSecrets offers Secrets to the templates in values.
	ReadInputsFromSecrets []InputsSecret `json:"readInputsFromSecrets,omitempty"`
	// TfVarsFiles are files of variables, relative to the source's root. They override all other variables.
	TfVarsFiles []string `json:"tfVarsFiles,omitempty"`
	// FileMappings writes keys of Secrets to files.
	FileMappings []FileMapping `json:"fileMappings,omitempty"`

	// DependsOn names objects that deploy before this one and are destroyed after it.
	DependsOn []holdfastv1.Dependency `json:"dependsOn,omitempty"`
	// Webhooks must each accept a plan.
	Webhooks []Webhook `json:"webhooks,omitempty"`
	// Targets limits plans, drift checks and the destroy to these addresses.
	Targets []string `json:"targets,omitempty"`
	// Parallelism is how many resource operations an apply runs at once. Zero is the CLI's default.
	// +kubebuilder:default=0
	Parallelism int32 `json:"parallelism,omitempty"`
	// RefreshBeforeApply is accepted. Every apply follows a plan, with a refresh, in the same run.
	// +kubebuilder:default=false
	RefreshBeforeApply bool `json:"refreshBeforeApply,omitempty"`
	// UpgradeOnInit takes the newest providers and modules that the module allows.
	// +kubebuilder:default=true
	UpgradeOnInit *bool `json:"upgradeOnInit,omitempty"`
	// Plan contains the options of plans.
	Plan *PlanOptions `json:"plan,omitempty"`
	// StoreReadablePlan keeps a masked copy of the newest plan, as text or as JSON.
	// +kubebuilder:validation:Enum=none;json;human
	// +kubebuilder:default=none
	StoreReadablePlan string `json:"storeReadablePlan,omitempty"`
	// EnableInventory lists the resources in the status.
	EnableInventory bool `json:"enableInventory,omitempty"`

	// ServiceAccountName is the service account that a run acts as, and with which it reaches a state that is in a Secret.
	// +kubebuilder:default=tf-runner
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
	// RunnerPodTemplate gives a run its environment. Any field but env and envFrom gives it a pod of its own.
	RunnerPodTemplate *RunnerPodTemplate `json:"runnerPodTemplate,omitempty"`
	// AlwaysCleanupRunnerPod is accepted. No pod outlives its run.
	// +kubebuilder:default=true
	AlwaysCleanupRunnerPod *bool `json:"alwaysCleanupRunnerPod,omitempty"`
	// RunnerTerminationGracePeriodSeconds has no effect: the worker's --stop-timeout applies.
	RunnerTerminationGracePeriodSeconds *int64 `json:"runnerTerminationGracePeriodSeconds,omitempty"`

	// BreakTheGlass is not supported, and stalls the object.
	BreakTheGlass bool `json:"breakTheGlass,omitempty"`
	// BranchPlanner is not supported.
	BranchPlanner *BranchPlanner `json:"branchPlanner,omitempty"`
	// Enterprise has no effect.
	Enterprise *apiextensionsv1.JSON `json:"enterprise,omitempty"`

	holdfastv1.LifecycleSpec `json:",inline"`
}

// Remediation limits retries.
type Remediation struct {
	// Retries is how often a change is tried in all, and at least once. A negative number is no limit.
	Retries int64 `json:"retries,omitempty"`
}

// PlanOptions are the options of plans.
type PlanOptions struct {
	// Lock is false to plan without the state's lock. A drift check never takes it.
	Lock *bool `json:"lock,omitempty"`
}

// BranchPlanner contains the settings of tofu-controller's pull request planner.
type BranchPlanner struct {
	EnablePathScope bool `json:"enablePathScope,omitempty"`
}

// Webhook is asked whether a plan may go ahead.
type Webhook struct {
	// +kubebuilder:validation:Enum=post-planning
	// +kubebuilder:default=post-planning
	Stage string `json:"stage"`
	// +kubebuilder:default=true
	Enabled *bool  `json:"enabled,omitempty"`
	URL     string `json:"url"`
	// PayloadType is SpecAndPlan, SpecOnly or PlanOnly.
	// +kubebuilder:default=SpecAndPlan
	PayloadType string `json:"payloadType,omitempty"`
	// TestExpression is a ${{ }} template over the reply. It must give true, yes, false or no.
	TestExpression string `json:"testExpression"`
	// ErrorMessageTemplate, over the same reply, says why a plan was refused.
	ErrorMessageTemplate string `json:"errorMessageTemplate,omitempty"`
}

// RunnerPodTemplate adjusts where a run takes place.
type RunnerPodTemplate struct {
	Metadata RunnerPodMetadata `json:"metadata,omitzero,omitempty"`
	// Spec takes env, envFrom, image, nodeSelector, affinity, tolerations, volumes, volumeMounts,
	// initContainers, hostAliases, priorityClassName, securityContext and resources.
	Spec *apiextensionsv1.JSON `json:"spec,omitempty"`
}

// RunnerPodMetadata is added to a run's pod.
type RunnerPodMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

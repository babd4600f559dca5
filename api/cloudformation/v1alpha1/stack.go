package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// CloudFormationStack is an AWS CloudFormation stack that Holdfast keeps deployed.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=cfnstack
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CloudFormationStack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CloudFormationStackSpec `json:"spec"`
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status CloudFormationStackStatus `json:"status,omitzero"`

	Undecoded holdfastv1.Undecoded `json:"-"`
}

// CloudFormationStackList is a list of CloudFormationStacks.
//
// +kubebuilder:object:root=true
type CloudFormationStackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CloudFormationStack `json:"items"`
}

// CloudFormationStackSpec says what to deploy, where, and when to run.
//
// +kubebuilder:validation:XValidation:rule="has(self.git) != has(self.sourceRef)",message="set exactly one of git and sourceRef"
type CloudFormationStackSpec struct {
	// StackName is the stack's name in AWS.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="stackName cannot be changed; create another object for another stack"
	StackName string `json:"stackName"`
	// Git is the repository of the template. Set either this or sourceRef.
	Git *holdfastv1.GitSource `json:"git,omitempty"`
	// SourceRef names the Flux source of the template. Set either this or git.
	// +optional
	SourceRef holdfastv1.SourceReference `json:"sourceRef,omitzero"`
	// TemplatePath is the template's file in the source.
	// +kubebuilder:default=template.yaml
	TemplatePath string `json:"templatePath,omitempty"`

	// Interval is the time between checks that the stack still is as the template says.
	Interval holdfastv1.Duration `json:"interval"`
	// PollInterval is the time between polls of an operation that AWS is carrying out.
	// +kubebuilder:default="5s"
	PollInterval holdfastv1.Duration `json:"pollInterval,omitempty"`
	// RetryInterval is the first wait after a failure. The default is interval.
	RetryInterval holdfastv1.Duration `json:"retryInterval,omitempty"`

	// StackParameters are the template's parameters.
	StackParameters []StackParameter `json:"stackParameters,omitempty"`
	// StackTags are added to the administrator's tags, and override them.
	StackTags []StackTag `json:"stackTags,omitempty"`
	// DestroyStackOnDeletion deletes the stack when the object is deleted.
	// +kubebuilder:default=false
	DestroyStackOnDeletion bool `json:"destroyStackOnDeletion,omitempty"`
	// DependsOn names objects that deploy before this one and are destroyed after it.
	DependsOn []holdfastv1.Dependency `json:"dependsOn,omitempty"`

	// Region overrides the region of the credentials, and the administrator's default.
	Region string `json:"region,omitempty"`
	// CredentialsSecretRef names a Secret of AWS_* variables. Without it, runs use the
	// worker's own AWS credentials, where the administrator allows that.
	CredentialsSecretRef *corev1.LocalObjectReference `json:"credentialsSecretRef,omitempty"`
	// RoleARN is a role that runs assume with those credentials.
	RoleARN string `json:"roleARN,omitempty"`
	// TemplateBucket takes a template of over 51,200 bytes. It overrides the administrator's default.
	TemplateBucket string `json:"templateBucket,omitempty"`

	holdfastv1.LifecycleSpec `json:",inline"`
}

// StackParameter is one parameter of the template.
type StackParameter struct {
	Key   string `json:"key"`
	Value string `json:"value,omitempty"`
	// ValueFrom takes the value from secretKeyRef or configMapKeyRef. A Secret's value is masked everywhere.
	ValueFrom *ParameterSource `json:"valueFrom,omitempty"`
}

// ParameterSource selects a key of a Secret or of a ConfigMap.
//
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type ParameterSource struct {
	SecretKeyRef    *corev1.SecretKeySelector    `json:"secretKeyRef,omitempty"`
	ConfigMapKeyRef *corev1.ConfigMapKeySelector `json:"configMapKeyRef,omitempty"`
}

// StackTag is one tag of the stack.
type StackTag struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// CloudFormationStackStatus says what was deployed and what the object is doing or waiting for.
type CloudFormationStackStatus struct {
	// ObservedGeneration is the generation that the conditions describe.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// LastHandledReconcileAt is the last value seen of reconcile.fluxcd.io/requestedAt.
	LastHandledReconcileAt string             `json:"lastHandledReconcileAt,omitempty"`
	Conditions             []metav1.Condition `json:"conditions,omitempty"`

	StackName             string `json:"stackName,omitempty"`
	LastAttemptedRevision string `json:"lastAttemptedRevision,omitempty"`
	LastAppliedRevision   string `json:"lastAppliedRevision,omitempty"`
	// LastAttemptedChangeSet is the ARN of the last change set that was executed, and
	// LastAppliedChangeSet that of the last which succeeded.
	LastAttemptedChangeSet string `json:"lastAttemptedChangeSet,omitempty"`
	LastAppliedChangeSet   string `json:"lastAppliedChangeSet,omitempty"`
	// Outputs are those of the last successful run. A secret parameter within one reads [secret].
	Outputs map[string]string `json:"outputs,omitempty"`

	holdfastv1.LifecycleStatus `json:",inline"`
}

package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// TemplateEnvelope contains the fields that a template has only because it once
// described an object of its own. They have no effect.
type TemplateEnvelope struct {
	APIVersion string                `json:"apiVersion,omitempty"`
	Kind       string                `json:"kind,omitempty"`
	Metadata   *apiextensionsv1.JSON `json:"metadata,omitempty"`
	Status     *apiextensionsv1.JSON `json:"status,omitempty"`
}

// WorkspaceTemplate adjusts where a run takes place.
type WorkspaceTemplate struct {
	TemplateEnvelope `json:",inline"`

	Spec WorkspaceSpec `json:"spec,omitzero,omitempty"`
}

// WorkspaceSpec contains the settings of a WorkspaceTemplate.
type WorkspaceSpec struct {
	// Env sets variables, overriding all others.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// EnvFrom sets variables in bulk, beneath all others.
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// PulumiLogLevel is the CLI's verbosity.
	// +kubebuilder:validation:Minimum=0
	PulumiLogLevel int64 `json:"pulumiLogLevel,omitempty"`
	// Git overrides the Stack's git fields, one by one.
	Git *WorkspaceGit `json:"git,omitempty"`
	// Flux takes the program from an artifact at a fixed address.
	Flux *WorkspaceFlux `json:"flux,omitempty"`
	// ProjectInfo stands in for a source with a project that has no program.
	ProjectInfo *ProjectInfo `json:"projectInfo,omitempty"`
	// Stacks are further stacks to select or create, and to configure, before a run.
	Stacks []WorkspaceStack `json:"stacks,omitempty"`

	// Local takes the program from the pod's image or volumes.
	Local              *LocalSource          `json:"local,omitempty"`
	ServiceAccountName string                `json:"serviceAccountName,omitempty"`
	SecurityProfile    string                `json:"securityProfile,omitempty"`
	Image              string                `json:"image,omitempty"`
	ImagePullPolicy    string                `json:"imagePullPolicy,omitempty"`
	Resources          *apiextensionsv1.JSON `json:"resources,omitempty"`
	PodTemplate        *apiextensionsv1.JSON `json:"podTemplate,omitempty"`
	// ServiceTemplate has no effect: a run has no Service.
	ServiceTemplate *apiextensionsv1.JSON `json:"serviceTemplate,omitempty"`
}

// WorkspaceGit is a git source.
type WorkspaceGit struct {
	URL     string            `json:"url,omitempty"`
	Ref     string            `json:"ref,omitempty"`
	Dir     string            `json:"dir,omitempty"`
	Shallow bool              `json:"shallow,omitempty"`
	Auth    *WorkspaceGitAuth `json:"auth,omitempty"`
}

// WorkspaceGitAuth contains the credentials of a WorkspaceGit.
type WorkspaceGitAuth struct {
	SSHPrivateKey *corev1.SecretKeySelector `json:"sshPrivateKey,omitempty"`
	Username      *corev1.SecretKeySelector `json:"username,omitempty"`
	Password      *corev1.SecretKeySelector `json:"password,omitempty"`
	Token         *corev1.SecretKeySelector `json:"token,omitempty"`
	GitHubApp     *WorkspaceGitHubApp       `json:"githubApp,omitempty"`
}

// WorkspaceGitHubApp is an installation of a GitHub App.
type WorkspaceGitHubApp struct {
	AppID          *corev1.SecretKeySelector `json:"appID,omitempty"`
	InstallationID *corev1.SecretKeySelector `json:"installationID,omitempty"`
	PrivateKey     *corev1.SecretKeySelector `json:"privateKey,omitempty"`
}

// WorkspaceFlux is an artifact at a fixed address.
type WorkspaceFlux struct {
	URL    string `json:"url,omitempty"`
	Digest string `json:"digest,omitempty"`
	Dir    string `json:"dir,omitempty"`
}

// LocalSource is a folder in the pod.
type LocalSource struct {
	Dir string `json:"dir,omitempty"`
}

// WorkspaceStack is a stack to make ready before a run.
type WorkspaceStack struct {
	Name string `json:"name,omitempty"`
	// Create makes the stack if the backend lacks it.
	Create          bool   `json:"create,omitempty"`
	SecretsProvider string `json:"secretsProvider,omitempty"`
	// +listType=atomic
	Environment []string     `json:"environment,omitempty"`
	Config      []ConfigItem `json:"config,omitempty"`
}

// ConfigItem is one configuration value.
type ConfigItem struct {
	Key string `json:"key,omitempty"`
	// Path reads the key as a property path, such as a.b[0].
	Path      bool                  `json:"path,omitempty"`
	Value     *apiextensionsv1.JSON `json:"value,omitempty"`
	ValueFrom *ConfigValueFrom      `json:"valueFrom,omitempty"`
	Secret    bool                  `json:"secret,omitempty"`
}

// ConfigValueFrom takes a configuration value from the run's surroundings.
type ConfigValueFrom struct {
	// Env names a variable of the run.
	Env string `json:"env,omitempty"`
	// Path names a file in the pod.
	Path string `json:"path,omitempty"`
	// JSON parses the text as JSON.
	JSON bool `json:"json,omitempty"`
}

// UpdateTemplate adjusts the options of each run.
type UpdateTemplate struct {
	TemplateEnvelope `json:",inline"`

	Spec UpdateSpec `json:"spec,omitzero,omitempty"`
}

// UpdateSpec contains the settings of an UpdateTemplate.
type UpdateSpec struct {
	// Parallel is how many resource operations may run at once.
	Parallel int32 `json:"parallel,omitempty"`
	// Message is recorded with each update in the backend.
	Message string `json:"message,omitempty"`
	// Target replaces the Stack's targets. It never limits the destroy on deletion.
	Target           []string `json:"target,omitempty"`
	TargetDependents *bool    `json:"targetDependents,omitempty"`
	// Refresh replaces the Stack's refresh, and applies to the destroy as well.
	Refresh *bool `json:"refresh,omitempty"`
	// ExpectNoChanges fails a run that finds anything to change.
	ExpectNoChanges bool `json:"expectNoChanges,omitempty"`
	// Replace lists URNs to replace.
	Replace         []string `json:"replace,omitempty"`
	ContinueOnError bool     `json:"continueOnError,omitempty"`
	// Remove deletes the stack from the backend after the destroy on deletion.
	Remove     bool  `json:"remove,omitempty"`
	RunProgram *bool `json:"runProgram,omitempty"`
	// Type runs preview, refresh or destroy in place of up. It never changes what
	// a deletion runs.
	Type string `json:"type,omitempty"`
	// StackName replaces the Stack's stack.
	StackName string `json:"stackName,omitempty"`
	// WorkspaceName has no effect.
	WorkspaceName string `json:"workspaceName,omitempty"`
	// TTLAfterCompleted has no effect.
	TTLAfterCompleted holdfastv1.Duration `json:"ttlAfterCompleted,omitempty"`
}

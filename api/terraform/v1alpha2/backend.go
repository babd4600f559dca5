package v1alpha2

import holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"

// BackendConfig says where the state is. The first of disable, customConfiguration and the rest wins.
type BackendConfig struct {
	// Disable uses the module's own backend.
	Disable bool `json:"disable,omitempty"`
	// CustomConfiguration is HCL for a terraform block, which overrides the module's.
	CustomConfiguration string `json:"customConfiguration,omitempty"`
	// SecretSuffix ends the name of the state's Secret. The default is the object's name.
	SecretSuffix string `json:"secretSuffix,omitempty"`
	// InClusterConfig keeps the state in this cluster, as does leaving out configPath.
	InClusterConfig bool `json:"inClusterConfig,omitempty"`
	// ConfigPath is the kubeconfig of another cluster.
	ConfigPath string `json:"configPath,omitempty"`
	// Labels are given to the state's Secret when it is created.
	Labels map[string]string `json:"labels,omitempty"`
}

// BackendConfigsReference takes settings of the backend from the keys of an object.
type BackendConfigsReference struct {
	DataReference `json:",inline"`

	// Keys selects keys. Empty means all.
	Keys []string `json:"keys,omitempty"`
}

// Cloud describes a cloud block.
type Cloud struct {
	Organization string          `json:"organization"`
	Workspaces   CloudWorkspaces `json:"workspaces"`
	Hostname     string          `json:"hostname,omitempty"`
	// Token is readable by all who can read the object. Prefer cliConfigSecretRef.
	Token string `json:"token,omitempty"`
}

// CloudWorkspaces selects workspaces, by name or by tags.
type CloudWorkspaces struct {
	Name string   `json:"name,omitempty"`
	Tags []string `json:"tags,omitempty"`
}

// TFState says how the state's lock is treated. A lock of Holdfast's own dead attempt is always cleared.
type TFState struct {
	// ForceUnlock is "yes" to clear the lock whose id is lockIdentifier. "auto" does the same as "no".
	// +kubebuilder:validation:Enum="yes";"no";auto
	// +kubebuilder:default="no"
	ForceUnlock    string `json:"forceUnlock,omitempty"`
	LockIdentifier string `json:"lockIdentifier,omitempty"`
	// LockTimeout is how long each command waits for the lock.
	// +kubebuilder:default="0s"
	LockTimeout holdfastv1.Duration `json:"lockTimeout,omitempty"`
}

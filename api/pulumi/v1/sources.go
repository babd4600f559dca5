package v1

import holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"

// GitSource takes the program from a git repository.
type GitSource struct {
	// ProjectRepo is the repository's URL.
	ProjectRepo string `json:"projectRepo,omitempty"`
	// Branch is a branch, a tag or a full ref to follow.
	Branch string `json:"branch,omitempty"`
	// Commit is a full commit hash to stay on.
	Commit string `json:"commit,omitempty"`
	// RepoDir is the project's folder in the repository.
	RepoDir string `json:"repoDir,omitempty"`
	// Shallow fetches no history.
	Shallow bool `json:"shallow,omitempty"`
	// GitAuthSecret names a Secret with the keys sshPrivateKey (and password and
	// known_hosts), accessToken, or username and password. It overrides gitAuth.
	GitAuthSecret string `json:"gitAuthSecret,omitempty"`
	// GitAuth contains the repository's credentials. The first form given is used.
	GitAuth *GitAuthConfig `json:"gitAuth,omitempty"`
}

// GitAuthConfig is shared with the git source of the other kinds.
type GitAuthConfig = holdfastv1.GitAuthConfig

// SSHAuth is shared with the git source of the other kinds.
type SSHAuth = holdfastv1.SSHAuth

// GitHubAppAuth is shared with the git source of the other kinds.
type GitHubAppAuth = holdfastv1.GitHubAppAuth

// BasicAuth is shared with the git source of the other kinds.
type BasicAuth = holdfastv1.BasicAuth

// FluxSource takes the program from an artifact.
type FluxSource struct {
	SourceRef FluxSourceReference `json:"sourceRef"`
	// Dir is the project's folder in the artifact.
	Dir string `json:"dir,omitempty"`
}

// FluxSourceReference names an object in the same namespace, of any kind that
// has status.artifact.
type FluxSourceReference struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
}

// ProgramReference names a Program in the same namespace.
type ProgramReference struct {
	Name string `json:"name"`
}

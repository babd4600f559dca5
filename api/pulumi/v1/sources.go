package v1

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
	// GitAuth contains the repository's credentials.
	GitAuth *GitAuthConfig `json:"gitAuth,omitempty"`
}

// GitAuthConfig contains git credentials. The first form given is used.
type GitAuthConfig struct {
	SSHAuth     *SSHAuth       `json:"sshAuth,omitempty"`
	AccessToken *ResourceRef   `json:"accessToken,omitempty"`
	GitHubApp   *GitHubAppAuth `json:"githubApp,omitempty"`
	BasicAuth   *BasicAuth     `json:"basicAuth,omitempty"`
}

// SSHAuth is an SSH key.
type SSHAuth struct {
	SSHPrivateKey ResourceRef `json:"sshPrivateKey"`
	// Password is the key's passphrase.
	Password *ResourceRef `json:"password,omitempty"`
	// KnownHosts contains the server's keys in known_hosts format. Without it, the
	// key known_hosts of the private key's Secret is used, or else the operator's list.
	KnownHosts *ResourceRef `json:"knownHosts,omitempty"`
}

// GitHubAppAuth is an installation of a GitHub App.
type GitHubAppAuth struct {
	AppID          ResourceRef `json:"appID"`
	InstallationID ResourceRef `json:"installationID"`
	PrivateKey     ResourceRef `json:"privateKey"`
	// APIURL is the API of a GitHub Enterprise Server.
	APIURL string `json:"apiURL,omitempty"`
}

// BasicAuth is a user name and password.
type BasicAuth struct {
	UserName ResourceRef `json:"userName"`
	Password ResourceRef `json:"password"`
}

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

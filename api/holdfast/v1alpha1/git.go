package v1alpha1

// GitSource is a git repository that Holdfast polls and fetches itself. With neither branch
// nor commit, the repository's default branch is followed.
//
// +kubebuilder:validation:XValidation:rule="!has(self.branch) || !has(self.commit) || size(self.branch) == 0 || size(self.commit) == 0",message="branch and commit are both set; keep the branch to follow it, or the commit to stay on it"
type GitSource struct {
	// URL is the repository's, by https, http or SSH.
	// +kubebuilder:validation:MinLength=1
	URL string `json:"url"`
	// Branch is a branch, a tag or a full ref to follow.
	Branch string `json:"branch,omitempty"`
	// Commit is a full commit hash to stay on.
	// +kubebuilder:validation:XValidation:rule="size(self) == 0 || self.matches('^[0-9a-fA-F]{40}$')",message="give all 40 characters of the hash; a branch or a tag goes in branch"
	Commit string `json:"commit,omitempty"`
	// Interval is the time between polls of the branch. The default is 1m, and so is anything shorter.
	Interval Duration `json:"interval,omitempty"`
	// Auth contains the repository's credentials, in one form.
	Auth *GitAuth `json:"auth,omitempty"`
}

// GitAuth contains the credentials of a GitSource.
//
// +kubebuilder:validation:ExactlyOneOf=secretRef;sshAuth;accessToken;githubApp;basicAuth
type GitAuth struct {
	// SecretRef names a Secret with the keys sshPrivateKey (and password and known_hosts), accessToken,
	// or username and password. Flux's keys identity and githubApp* are read too.
	SecretRef *SecretReference `json:"secretRef,omitempty"`

	GitAuthConfig `json:",inline"`
}

// SecretReference names a Secret in the object's namespace.
type SecretReference struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// GitAuthConfig contains git credentials.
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

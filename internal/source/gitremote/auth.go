package gitremote

import (
	"strings"

	"holdfast.dev/holdfast/internal/source/internal/redact"
	"holdfast.dev/holdfast/internal/source/internal/usertext"
)

// Auth contains the credentials for a repository. The URL's scheme decides which apply. A token is the user "git" with
// the token as its password.
//
// Auth is stored with deployed stacks: fields may be added but never renamed.
type Auth struct {
	SSHKey        string `json:"sshKey,omitempty"`
	SSHPassphrase string `json:"sshPassphrase,omitempty"`
	// KnownHosts is text in OpenSSH's known_hosts format. An SSH server whose
	// key is not in it is refused.
	KnownHosts string `json:"knownHosts,omitempty"`
	Username   string `json:"username,omitempty"`
	Password   string `json:"password,omitempty"`
	// GitHubApp takes precedence over Username and Password.
	GitHubApp *GitHubApp `json:"githubApp,omitempty"`
}

// GitHubApp is an installation of a GitHub App, for which short-lived tokens
// are minted.
type GitHubApp struct {
	AppID          int64 `json:"appID,omitempty"`
	InstallationID int64 `json:"installationID,omitempty"`
	// PrivateKey is an RSA key in PEM, as PKCS#1 or PKCS#8.
	PrivateKey string `json:"privateKey,omitempty"`
	// APIURL is the root of the REST API. Empty means that of github.com.
	APIURL string `json:"apiURL,omitempty"`
}

// Clean returns the credentials without the line endings and byte order marks that editors and `echo` add to a Secret.
func (a Auth) Clean() Auth {
	a.SSHKey = usertext.Clean(a.SSHKey)
	a.KnownHosts = usertext.Clean(a.KnownHosts)
	a.Username = usertext.Clean(a.Username)
	a.SSHPassphrase = usertext.CleanPassword(a.SSHPassphrase)
	a.Password = usertext.CleanPassword(a.Password)
	if a.GitHubApp != nil {
		app := *a.GitHubApp
		app.PrivateKey = usertext.Clean(app.PrivateKey)
		app.APIURL = usertext.Clean(app.APIURL)
		a.GitHubApp = &app
	}
	return a
}

// Secrets returns the credentials, both as they were given and as they are used.
func (a Auth) Secrets() []string {
	clean := a.Clean()
	secrets := []string{clean.SSHKey, strings.TrimSpace(a.SSHKey), clean.SSHPassphrase}
	secrets = append(secrets, redact.BasicAuthSecrets(clean.Username, clean.Password)...)
	if app := clean.GitHubApp; app != nil {
		secrets = append(secrets, app.PrivateKey, strings.TrimSpace(a.GitHubApp.PrivateKey))
		secrets = append(secrets, redact.URLSecrets(app.APIURL)...)
	}
	return redact.LongestFirst(secrets)
}

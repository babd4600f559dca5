// Package source finds and fetches the files that a stack is built from: a git
// commit, a Flux artifact or an archive carried inline.
//
// Everything it needs to authenticate is in the values passed to it. It never
// consults an SSH agent, ~/.ssh or git's configuration.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
)

// Location says where a source's files are. Exactly one field is set.
//
// Its JSON form, and that of the types it holds, is stored with deployed
// stacks: fields may be added but never renamed.
type Location struct {
	Git      *Git      `json:"git,omitempty"`
	Artifact *Artifact `json:"artifact,omitempty"`
	// Archive is a tar.gz made by Pack or PackFiles.
	Archive []byte `json:"archive,omitempty"`
}

// Git is a commit in a git repository.
type Git struct {
	URL string `json:"url,omitempty"`
	// Ref is what the user named: a branch, a tag or a full ref. Empty means HEAD.
	Ref string `json:"ref,omitempty"`
	// Commit is the full hash to fetch. It takes precedence over Ref.
	Commit string `json:"commit,omitempty"`
	// Shallow leaves out the history before Commit.
	Shallow bool    `json:"shallow,omitempty"`
	Auth    GitAuth `json:"auth,omitzero"`
	// SubmoduleSchemes are those that a submodule's URL may have. AllowSubmodules sets them.
	SubmoduleSchemes []string `json:"submoduleSchemes,omitempty"`
}

// GitAuth holds the credentials for a repository. The URL's scheme decides
// which apply. A token is the user "git" with the token as its password.
type GitAuth struct {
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

// Artifact is a tar.gz served over HTTP by a Flux source.
type Artifact struct {
	URL string `json:"url,omitempty"`
	// Digest is "<algorithm>:<hex>", with sha256, sha384 or sha512.
	Digest string `json:"digest,omitempty"`
	// Size is the length of the download in bytes, or 0 if it is unknown.
	Size int64 `json:"size,omitempty"`
}

// Fetch writes the source's files into dir, an existing empty folder. After a
// failure dir may hold some of them.
//
// If the download or the unpacked files pass maxBytes, it stops with an error
// that is ErrTooLarge. Zero means no limit. No error holds a credential.
// Git submodules are fetched within the same limit. LFS files are left as pointers.
func (l Location) Fetch(ctx context.Context, dir string, maxBytes int64) error {
	_, err := l.FetchFor(ctx, Project{}, dir, maxBytes)
	return err
}

// FetchFor is Fetch, but goes on past the submodules that cannot be fetched and that the
// project shows no use of. It puts a file in the place of each, and returns their errors.
func (l Location) FetchFor(ctx context.Context, project Project, dir string, maxBytes int64) (leftOut []SubmoduleError, err error) {
	hasGit, hasArtifact, hasArchive := l.Git != nil, l.Artifact != nil, len(l.Archive) > 0
	switch {
	case hasGit && !hasArtifact && !hasArchive:
		return l.Git.fetchAll(ctx, dir, maxBytes, project)
	case hasArtifact && !hasGit && !hasArchive:
		if err := l.Artifact.fetch(ctx, dir, maxBytes); err != nil {
			return nil, l.report(ctx, "fetch artifact "+displayURL(l.Artifact.URL), err)
		}
	case hasArchive && !hasGit && !hasArtifact:
		if err := unpack(ctx, bytes.NewReader(l.Archive), dir, maxBytes); err != nil {
			return nil, fmt.Errorf("unpack the stored source: %w", err)
		}
	default:
		return nil, errors.New("a source location needs exactly one of git, artifact and archive")
	}
	return nil, nil
}

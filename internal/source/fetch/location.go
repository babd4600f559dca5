// Package fetch finds the files that a stack is built from and writes them to a folder: a git commit, a Flux artifact or a
// tarball carried inline.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/internal/source/fluxartifact"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/internal/redact"
	"holdfast.dev/holdfast/internal/source/tarball"
)

// Location says where a source's files are. Exactly one field is set.
//
// Its JSON form, and that of the types it holds, is stored with deployed
// stacks: fields may be added but never renamed.
type Location struct {
	Git      *gitrepo.Source        `json:"git,omitempty"`
	Artifact *fluxartifact.Artifact `json:"artifact,omitempty"`
	// Archive is a tar.gz made by Pack or PackFiles.
	Archive []byte `json:"archive,omitempty"`
}

// Fetch writes the source's files into dir, an existing empty folder. After a
// failure dir may hold some of them.
//
// If the download or the unpacked files pass maxBytes, it stops with an error
// that is ErrTooLarge. Zero means no limit. No error holds a credential.
// Git submodules are fetched within the same limit. LFS files are left as pointers.
func (l Location) Fetch(ctx context.Context, dir string, maxBytes int64) error {
	_, err := l.FetchFor(ctx, gitrepo.Project{}, dir, maxBytes)
	return err
}

// FetchFor is Fetch, but goes on past the submodules that cannot be fetched and that the
// project shows no use of. It puts a file in the place of each, and returns their errors.
func (l Location) FetchFor(ctx context.Context, project gitrepo.Project, dir string, maxBytes int64) (leftOut []gitrepo.SubmoduleError, err error) {
	hasGit, hasArtifact, hasArchive := l.Git != nil, l.Artifact != nil, len(l.Archive) > 0
	switch {
	case hasGit && !hasArtifact && !hasArchive:
		return l.Git.Fetch(ctx, dir, maxBytes, project)
	case hasArtifact && !hasGit && !hasArchive:
		return nil, l.Artifact.Fetch(ctx, dir, maxBytes)
	case hasArchive && !hasGit && !hasArtifact:
		if err := tarball.Unpack(ctx, bytes.NewReader(l.Archive), dir, maxBytes); err != nil {
			return nil, fmt.Errorf("unpack the stored source: %w", err)
		}
	default:
		return nil, errors.New("a source location needs exactly one of git, artifact and archive")
	}
	return nil, nil
}

// Secrets returns every credential in the location, those in URLs included, longest first.
func (l Location) Secrets() []string {
	var secrets []string
	if l.Git != nil {
		secrets = l.Git.Secrets()
	}
	if l.Artifact != nil {
		secrets = append(secrets, l.Artifact.Secrets()...)
	}
	return redact.LongestFirst(secrets)
}

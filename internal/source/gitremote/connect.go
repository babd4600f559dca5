// Package gitremote is a git client: it reaches a repository over HTTP, SSH, git:// or a local path.
//
// Everything it needs to authenticate is in the values passed to it. It never consults an SSH agent, ~/.ssh or git's
// configuration.
package gitremote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

var (
	// ErrAuthentication means that the credentials are missing, unfit or rejected.
	ErrAuthentication = errors.New("authentication failed")
	// ErrNoRepository means that the server denies having the repository.
	ErrNoRepository    = errors.New("the repository does not exist, or these credentials cannot see it")
	errEmptyRepository = errors.New("the repository has no commits")
)

func init() {
	// Azure DevOps refuses clients without multi_ack. go-git hides that capability because it cannot negotiate with it,
	// but a fetch into an empty folder negotiates nothing. This global is go-git's only switch: its HTTP session filters
	// the server's capabilities before returning them.
	transport.UnsupportedCapabilities = []capability.Capability{capability.ThinPack}
}

// Conn is one conversation with a repository's upload-pack service. It ends with Close, or with the context that
// opened it.
type Conn struct {
	// Refs are the refs and capabilities that the server advertised.
	Refs *packp.AdvRefs
	// UploadPack asks for objects. It may be called once.
	UploadPack func(*packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	Close      func()
}

// Connect opens the repository and reads its refs. An error may quote the server, so redact it before showing it.
func Connect(ctx context.Context, url string, auth Auth) (*Conn, error) {
	endpoint, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	auth = auth.Clean()
	conn, err := connectTo(ctx, *endpoint, auth)
	if !errors.Is(err, ErrNoRepository) {
		return conn, err
	}
	// Hosts disagree on ".git": some need it and some refuse it.
	if path, had := strings.CutSuffix(endpoint.Path, ".git"); had {
		endpoint.Path = path
	} else {
		endpoint.Path += ".git"
	}
	if conn, otherErr := connectTo(ctx, *endpoint, auth); !errors.Is(otherErr, ErrNoRepository) {
		return conn, otherErr
	}
	return nil, err
}

func connectTo(ctx context.Context, endpoint transport.Endpoint, auth Auth) (*Conn, error) {
	switch endpoint.Protocol {
	case "http", "https":
		return connectHTTP(ctx, &endpoint, auth)
	case "ssh":
		return connectStream(ctx, func(ctx context.Context) (*stream, error) { return dialSSH(ctx, &endpoint, auth) })
	case "git":
		return connectStream(ctx, func(ctx context.Context) (*stream, error) { return dialDaemon(ctx, &endpoint) })
	case "file":
		return connectStream(ctx, func(ctx context.Context) (*stream, error) { return runLocal(ctx, endpoint.Path) })
	default:
		return nil, fmt.Errorf("the scheme %q is not supported", endpoint.Protocol)
	}
}

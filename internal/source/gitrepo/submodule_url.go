package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/internal/usertext"
)

// usualSchemes are those of a submodule's URL where Git.SubmoduleSchemes is empty.
var usualSchemes = []string{"http", "https", "ssh"}

var (
	errLocalSubmodule = errors.New("its URL is a local path, which a submodule's may never be")
	errOtherHost      = errors.New("the repository's credentials are sent only to its own host")
)

// AllowSubmodules sets the schemes that a submodule's URL may have. "file" never counts.
// The usual ones are not written down, which keeps a stored location as earlier releases made it.
func (g *Source) AllowSubmodules(schemes []string) {
	networked := slices.DeleteFunc(slices.Sorted(slices.Values(schemes)), func(scheme string) bool { return scheme == "file" })
	if g.SubmoduleSchemes = schemes; slices.Equal(networked, usualSchemes) {
		g.SubmoduleSchemes = nil
	}
}

// route is one way to a submodule's repository.
type route struct {
	url  string
	auth gitremote.Auth
	// foreign says that it leads away from the host of the source's own repository.
	foreign bool
}

// routesTo returns the ways to a submodule of g at any depth, best first.
// Only those to g's own scheme, host and port have its credentials.
func (g Source) routesTo(s submodule) ([]route, error) {
	url, err := s.absoluteURL()
	if err != nil {
		return nil, err
	}
	theirs, theirsErr := gitremote.ParseURL(url)
	own, ownErr := gitremote.ParseURL(g.URL)
	if err := cmp.Or(theirsErr, ownErr); err != nil {
		return nil, err
	}
	if theirs.Protocol == "file" {
		return nil, errLocalSubmodule
	}
	ownHost, _ := splitPath(g.URL)
	_, theirPath := splitPath(url)
	// The hash says what the files are, so the way by which they come does not matter.
	asOwn := route{url: ownHost + strings.TrimPrefix(theirPath, "/"), auth: g.Auth}

	if theirs.Protocol == own.Protocol && gitremote.Address(theirs) == gitremote.Address(own) {
		if theirs.Protocol == "ssh" {
			return []route{{url: url, auth: g.Auth}}, nil
		}
		// A token for one repository may be refused at another that is public.
		return slices.Compact([]route{asOwn, {url: url}}), nil
	}

	var routes []route
	schemes := g.SubmoduleSchemes
	if len(schemes) == 0 {
		schemes = usualSchemes
	}
	refusal := gitremote.CheckURL(url, schemes)
	if refusal == nil && theirs.Protocol != "ssh" {
		routes = append(routes, route{url: url, foreign: !strings.EqualFold(theirs.Host, own.Host) || theirs.Protocol == own.Protocol})
	}
	// People list a submodule over SSH and give the operator a token, or the reverse.
	if theirs.Protocol != own.Protocol && theirs.Protocol != "git" && strings.EqualFold(theirs.Host, own.Host) {
		routes = append(routes, asOwn)
	}
	if len(routes) == 0 {
		return nil, cmp.Or(refusal, fmt.Errorf("an SSH URL needs a key, and %w", errOtherHost))
	}
	return routes, nil
}

// absoluteURL resolves a relative URL as git does, taking the parent's URL for a folder.
func (s submodule) absoluteURL() (string, error) {
	if !strings.HasPrefix(s.url, "./") && !strings.HasPrefix(s.url, "../") {
		return s.url, s.unlisted
	}
	host, parent := splitPath(s.parentURL)
	if host == "" {
		return "", errLocalSubmodule
	}
	resolved := path.Join(parent, s.url)
	if resolved == ".." || strings.HasPrefix(resolved, "../") {
		return "", errors.New("its relative URL leads above the root of the host")
	}
	return host + resolved, nil
}

// splitPath cuts a repository's URL, as it was written, before its path. A local one has no host.
func splitPath(url string) (host, repository string) {
	url = strings.TrimRight(usertext.Clean(url), "/")
	endpoint, err := gitremote.ParseURL(url)
	if err != nil || endpoint.Protocol == "file" {
		return "", url
	}
	scheme, rest, hasScheme := strings.Cut(url, "://")
	if !hasScheme {
		return strings.TrimSuffix(url, endpoint.Path), endpoint.Path
	}
	authority, repository, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority + "/", repository
}

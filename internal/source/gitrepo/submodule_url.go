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

// defaultSchemes are the schemes that a submodule's URL may have if Source.SubmoduleSchemes is empty.
var defaultSchemes = []string{"http", "https", "ssh"}

var (
	errLocalSubmodule = errors.New("its URL is a local path, which a submodule's may never be")
	errOtherHost      = errors.New("the repository's credentials are sent only to its own host")
)

// AllowSubmodules sets the schemes that a submodule's URL may have; "file" is refused regardless. The default schemes
// are stored as none, so that a stored location stays as earlier releases made it.
func (g *Source) AllowSubmodules(schemes []string) {
	networked := slices.DeleteFunc(slices.Sorted(slices.Values(schemes)), func(scheme string) bool { return scheme == "file" })
	g.SubmoduleSchemes = schemes
	if slices.Equal(networked, defaultSchemes) {
		g.SubmoduleSchemes = nil
	}
}

// route is one way to a submodule's repository.
type route struct {
	url  string
	auth gitremote.Auth
	// foreign says that the route leads to another host than that of the source's own repository.
	foreign bool
}

// routesTo returns the routes to a submodule of g at any depth, best first. Only a route with g's own scheme, host and
// port carries g's credentials.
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
	// The commit's hash fixes the files, so they may as well come by the scheme and credentials of g's own URL.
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
		schemes = defaultSchemes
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
		return s.url, s.urlErr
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

// splitPath cuts a repository's URL, as it was written, before its path. A local path has no host.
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

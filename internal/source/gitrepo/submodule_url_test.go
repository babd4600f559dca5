package gitrepo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitremote"
)

// These forms need a default port or TLS, and so no test server can stand in.
func TestRoutesToASubmodule(t *testing.T) {
	for _, test := range []struct {
		repository, listed string
		want               []string
	}{
		{"git@host.invalid:team/infra.git", "../lib.git", []string{"with git@host.invalid:team/lib.git"}},
		{"git@host.invalid:infra", "../lib", []string{"with git@host.invalid:lib"}},
		{"host.invalid:/srv/infra/", "./lib", []string{"with host.invalid:/srv/infra/lib"}},
		{"git@host.invalid:team/infra", "https://host.invalid/team/lib", []string{"https://host.invalid/team/lib", "with git@host.invalid:team/lib"}},
		{"https://host.invalid/team/infra", "git@HOST.invalid:team/lib.git", []string{"with https://host.invalid/team/lib.git"}},
		{"https://host.invalid/team/infra", "https://HOST.invalid:443/lib", []string{"with https://host.invalid/lib", "https://HOST.invalid:443/lib"}},
		{"https://host.invalid/team/infra", "http://host.invalid/lib", []string{"http://host.invalid/lib", "with https://host.invalid/lib"}},
		{"https://host.invalid/team/infra", "https://host.invalid:8443/lib", []string{"https://host.invalid:8443/lib"}},
		{"https://host.invalid/team/infra", "https://sub.host.invalid/lib", []string{"https://sub.host.invalid/lib"}},
	} {
		routes, err := Source{URL: test.repository, Auth: gitremote.Auth{Password: "token"}}.routesTo(submodule{url: test.listed, parentURL: test.repository})
		require.NoError(t, err, test.listed)
		var got []string
		for _, route := range routes {
			if route.auth.Password != "" {
				route.url = "with " + route.url
			}
			got = append(got, route.url)
		}
		assert.Equal(t, test.want, got)
	}
}

package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/refs"
)

func TestAMirrorIsReachedInPlaceOfTheRepository(t *testing.T) {
	commit := strings.Repeat("ab", 20)
	resolver := Resolver{Poller: NewPoller(func(string) {}), GitSchemes: []string{"https"}, GitMirrors: Mirrors{
		"https://git.invalid/":       "https://mirror.invalid/all/",
		"https://git.invalid/team/":  "https://team.invalid/",
		"https://git.invalid/local/": "/srv/git/",
	}}
	resolve := func(url string) (Resolved, error) {
		return resolver.Resolve(t.Context(), Request{Spec: Spec{Git: &Git{URL: url, Ref: commit}}, Refs: &refs.Reader{}})
	}
	for url, want := range map[string]string{
		"https://git.invalid/infra":      "https://mirror.invalid/all/infra",
		"https://git.invalid/team/infra": "https://team.invalid/infra",
		"https://other.invalid/infra":    "https://other.invalid/infra",
	} {
		resolved, err := resolve(url)
		require.NoError(t, err)
		assert.Equal(t, want, resolved.Location.Git.URL)
		assert.Equal(t, url+"#"+commit, resolved.Stream)
	}
	assert.Equal(t, "https://me:pw@mirror.invalid/all/infra", resolver.GitMirrors.locate("https://me:pw@git.invalid/infra"))
	assert.Equal(t, "/srv/git/infra", resolver.GitMirrors.locate("https://me:pw@git.invalid/local/infra"))
	_, err := resolve("https://git.invalid/local/infra")
	assert.ErrorContains(t, err, `"file" is not allowed`)
}

// A mirror is sent the repository's credentials, and may have its own in its URL.
func TestAMirrorsPrefixMatchesOnlyWholeNames(t *testing.T) {
	mirrors := Mirrors{
		"https://git.invalid":      "https://robot:token@mirror.invalid",
		"https://old.invalid/team": "https://mirror.invalid/team",
		"https://all.invalid/":     "https://mirror.invalid",
		"git@git.invalid:":         "ssh://git@mirror.invalid/",
		"git@scp.invalid:":         "git@mirror.invalid:",
	}
	for url, want := range map[string]string{
		"https://git.invalid/infra":               "https://robot:token@mirror.invalid/infra",
		"https://old.invalid/team":                "https://mirror.invalid/team",
		"https://all.invalid/infra":               "https://mirror.invalid/infra",
		"https://all.invalid/.other.invalid/repo": "https://mirror.invalid/.other.invalid/repo",
		"git@git.invalid:infra":                   "ssh://git@mirror.invalid/infra",
		"git@scp.invalid:infra":                   "git@mirror.invalid:infra",
	} {
		assert.Equal(t, want, mirrors.locate(url))
	}
	for _, url := range []string{
		"https://git.invalid.other.invalid/infra", "https://git.invalid@other.invalid/infra", "https://git.invalid:8443/infra",
		"https://old.invalid/team-b/infra",
	} {
		assert.Equal(t, url, mirrors.locate(url))
	}
}

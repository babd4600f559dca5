package gitremote_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitremote"
)

func TestCanonicalGitURL(t *testing.T) {
	for url, want := range map[string]string{
		"https://alice:hunter2@Example.COM:443/Org/Infra.git/": "https://example.com/Org/Infra",
		" HTTP://example.com:8080/infra/\n":                    "http://example.com:8080/infra",
		"git@Example.com:org/infra.git":                        "ssh://example.com/org/infra",
		"git+ssh://git@example.com:22/org/infra":               "ssh://example.com/org/infra",
		"ssh://git@[::1]:2222/infra":                           "ssh://[::1]:2222/infra",
		"https://alice:hunter/2#@example.com/infra.git":        "https://example.com/infra",
		"alice:hunter2@example.com/infra":                      "example.com/infra",
		"/srv/infra.git/":                                      "/srv/infra",
	} {
		assert.Equal(t, want, gitremote.CanonicalURL(url))
	}
}

func TestCheckGitURL(t *testing.T) {
	allowed := []string{"https", "ssh"}
	for _, url := range []string{"https://example.com/infra", "HTTPS://example.com/infra", "git@example.com:infra", "example.com:infra"} {
		assert.NoError(t, gitremote.CheckURL(url, allowed), url)
	}
	assert.NoError(t, gitremote.CheckURL("/srv/infra", []string{"file"}))
	for url, problem := range map[string]string{
		"":                                       "empty",
		"http://alice:hunter2@example.com/infra": `scheme "http", which is not allowed; use one of: https, ssh`,
		"file:///srv/infra":                      `scheme "file"`,
		"example.com/org/infra":                  "has no scheme",
		"ftp://example.com/infra":                "not supported",
		"https:///infra":                         "no host",
		"https://alice:hunter2#@example.com/x":   "percent-encoded",
		"alice:hunter2@example.com/infra":        "needs a scheme",
		"git@example.com:--help":                 "begins with a dash",
	} {
		err := gitremote.CheckURL(url, allowed)
		require.ErrorContains(t, err, problem, url)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

package fetch_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/fluxartifact"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
)

func TestStoredForm(t *testing.T) {
	stored, err := json.Marshal(fetch.Location{
		Git: &gitrepo.Source{URL: "u", Ref: "r", Commit: "c", Shallow: true, Auth: gitremote.Auth{
			SSHKey: "k", SSHPassphrase: "p", KnownHosts: "h", Username: "n", Password: "w",
			GitHubApp: &gitremote.GitHubApp{AppID: 1, InstallationID: 2, PrivateKey: "k", APIURL: "a"},
		}},
		Artifact: &fluxartifact.Artifact{URL: "u", Digest: "d", Size: 3},
		Archive:  []byte("abc"),
	})
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"git": {"url": "u", "ref": "r", "commit": "c", "shallow": true, "auth": {
			"sshKey": "k", "sshPassphrase": "p", "knownHosts": "h", "username": "n", "password": "w",
			"githubApp": {"appID": 1, "installationID": 2, "privateKey": "k", "apiURL": "a"}}},
		"artifact": {"url": "u", "digest": "d", "size": 3},
		"archive": "YWJj"
	}`, string(stored))
}

func TestFetchNeedsExactlyOneSource(t *testing.T) {
	for _, location := range []fetch.Location{{}, {Git: &gitrepo.Source{}, Archive: []byte("x")}} {
		assert.ErrorContains(t, location.Fetch(t.Context(), t.TempDir(), 0), "exactly one")
	}
}

func TestSecrets(t *testing.T) {
	git := gitrepo.Source{URL: "https://alice:p%40ss@example.com/infra", Auth: gitremote.Auth{
		SSHKey: "ssh\r\nkey\r\n", SSHPassphrase: "phrase\n", KnownHosts: "public", Username: "git", Password: "token\n",
		GitHubApp: &gitremote.GitHubApp{PrivateKey: "app key"},
	}}
	assert.ElementsMatch(t, []string{"ssh\r\nkey", "ssh\nkey", "phrase", "token", "app key", "p%40ss", "p@ss"}, fetch.Location{Git: &git}.Secrets())

	for url, want := range map[string][]string{
		"https://t0ken@example.com/infra":               {"t0ken"},
		"https://t0ken:x-oauth-basic@example.com/infra": {"x-oauth-basic", "t0ken"},
		"https://alice:a/b#c@example.com/infra":         {"a/b#c"},
		"https://example.com/@scope/infra":              nil,
		"ssh://deploy@example.com/infra":                nil,
		"git@example.com:org/infra":                     nil,
	} {
		assert.ElementsMatch(t, want, fetch.Location{Git: &gitrepo.Source{URL: url}}.Secrets(), url)
	}
	artifact := fluxartifact.Artifact{URL: "http://alice:hunter2@example.com/a.tar.gz?signature=1"}
	assert.Equal(t, []string{"signature=1", "hunter2"}, fetch.Location{Artifact: &artifact}.Secrets())
}

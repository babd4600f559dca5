package source

import (
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/gitserver"
)

// resolveWithSecret looks up the default branch with the credentials in a Secret of these keys.
func resolveWithSecret(t *testing.T, url string, keys map[string]string) (resolved Resolved, err error) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "git"}, Data: map[string][]byte{}}
	for key, value := range keys {
		secret.Data[key] = []byte(value)
	}
	binding := snapshot.Binding{Field: "spec.git.auth.secretRef", From: &snapshot.Origin{Kind: snapshot.FromSecret, Name: "git"}}
	resolver := Resolver{Poller: NewPoller(func(string) {}), GitSchemes: []string{"http", "ssh"}}
	runPoller(t, resolver.Poller)
	request := Request{
		Spec: Spec{Git: &Git{URL: url, Auth: GitAuth{Secret: &binding}}}, Refs: refs.NewReader(fake.NewFakeClient(secret), "team"),
	}
	require.Eventually(t, func() bool {
		resolved, err = resolver.Resolve(t.Context(), request)
		return !errors.Is(err, ErrPending)
	}, time.Minute, 10*time.Millisecond)
	return resolved, err
}

func TestTheSecretOfAFluxSourceServes(t *testing.T) {
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	commit := repo.Commit("main", map[string]string{"main.tf": ""})
	server.RequireBasicAuth("ada", "her-password")
	app := server.RequireGitHubApp()
	appKeys := func(installation string) map[string]string {
		return map[string]string{
			"githubAppID": strconv.FormatInt(app.AppID, 10) + "\n", "githubAppInstallationID": installation,
			"githubAppPrivateKey": app.PrivateKey, "githubAppBaseURL": app.APIURL,
		}
	}
	for name, test := range map[string]struct {
		url  string
		keys map[string]string
	}{
		"an SSH key": {repo.SSHURL(), map[string]string{
			"identity": server.EncryptedSSHKey("open sesame"), "password": "open sesame", "known_hosts": server.KnownHosts(),
		}},
		"a password beside a key": {repo.HTTPURL(), map[string]string{"identity": server.SSHKey(), "username": "ada", "password": "her-password"}},
		"a GitHub App":            {repo.HTTPURL(), appKeys(strconv.FormatInt(app.InstallationID, 10))},
	} {
		resolved, err := resolveWithSecret(t, test.url, test.keys)
		assert.NoError(t, err, name)
		assert.Equal(t, commit, resolved.Revision, name)
	}

	_, err := resolveWithSecret(t, repo.HTTPURL(), appKeys(""))
	assert.ErrorContains(t, err, `the key githubAppInstallationID of the Secret "git" is not a number`)
}

func TestASecretWithoutCredentialsIsNamedIfTheLookupFails(t *testing.T) {
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	repo.Commit("main", map[string]string{"main.tf": ""})
	keys := map[string]string{"token": "the-token"}
	_, err := resolveWithSecret(t, repo.HTTPURL(), keys)
	require.NoError(t, err)

	server.RequireBasicAuth("git", "the-token")
	_, err = resolveWithSecret(t, repo.HTTPURL(), keys)
	assert.ErrorContains(t, err, `spec.git.auth.secretRef: the Secret "git" has none of the keys sshPrivateKey, accessToken`)
}

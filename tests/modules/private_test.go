package modules

import (
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/tests/gitserver"
)

func privateModule(t *testing.T) (*gitserver.Server, *gitserver.Repo) {
	server := gitserver.Start(t)
	server.RequireBasicAuth("deploy", "the-deploy-token")
	repo := server.NewRepo("modules")
	repo.Commit(gitserver.DefaultBranch, files{"main.tf": `output "origin" { value = "private" }`})
	return server, repo
}

func calling(t *testing.T, source string, home files) *object {
	o := newObject(t, files{"main.tf": fmt.Sprintf("module \"it\" { source = %q }\noutput \"origin\" { value = module.it.origin }", source)})
	o.fromSecret(tofuopts.HomeFile, home)
	return o
}

// The runs' home is not the one that passwd names, as in the folder layout.
func TestAPrivateModuleOverSSH(t *testing.T) {
	t.Parallel()
	server, repo := privateModule(t)
	key, hosts := server.SSHKey(), server.KnownHosts()
	for name, home := range map[string]files{
		"a key":            {".ssh/id_ed25519": key, ".ssh/known_hosts": hosts},
		"no final newline": {".ssh/id_rsa": strings.TrimSpace(key), ".ssh/known_hosts": strings.TrimSpace(hosts)},
		"CRLF":             {".ssh/id_rsa": strings.ReplaceAll(key, "\n", "\r\n"), ".ssh/known_hosts": hosts},
		"a config": {
			".ssh/deploy": key, ".ssh/known_hosts": "forge " + string(ssh.MarshalAuthorizedKey(server.HostKeys()[0])),
			".ssh/config": "HostKeyAlias forge\nIdentityFile ~/.ssh/deploy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, "private", calling(t, "git::"+repo.SSHURL(), home).apply()["origin"])
		})
	}
	t.Run("an unknown host", func(t *testing.T) {
		assert.ErrorContains(t, calling(t, "git::"+repo.SSHURL(), files{".ssh/id_rsa": key}).failure(), "Host key verification failed")
	})
}

func TestAPrivateModuleOverHTTPS(t *testing.T) {
	t.Parallel()
	_, repo := privateModule(t)
	plain, err := url.Parse(repo.HTTPURL())
	require.NoError(t, err)
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: plain.Scheme, Host: plain.Host}))
	defer front.Close()
	source := "git::" + front.URL + plain.Path
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
	trust := fmt.Sprintf("[http %q]\n  sslCAInfo = ~/ca.crt\n", front.URL)
	const netrc = "machine 127.0.0.1 login deploy password the-deploy-token"

	for name, home := range map[string]files{
		".netrc": {"ca.crt": authority, ".gitconfig": trust, ".netrc": netrc},
		".git-credentials": {
			"ca.crt": authority, ".gitconfig": trust + "[credential]\n  helper = store",
			".git-credentials": strings.Replace(front.URL, "://", "://deploy:the-deploy-token@", 1),
		},
	} {
		assert.Equal(t, "private", calling(t, source, home).apply()["origin"], name)
	}
	assert.ErrorContains(t, calling(t, source, files{".netrc": netrc}).failure(), "certificate")
	assert.ErrorContains(t, calling(t, source, files{"ca.crt": authority, ".gitconfig": trust}).failure(), "Username")
}

package gitrepo_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/tests/gitserver"
)

// assertResolves expects success if problem is empty, and otherwise an error
// that names it and holds no credential.
func assertResolves(t *testing.T, git gitrepo.Source, problem string) {
	t.Helper()
	_, err := git.Resolve(t.Context())
	if problem == "" {
		assert.NoError(t, err)
		return
	}
	require.ErrorContains(t, err, problem)
	for _, secret := range (fetch.Location{Git: &git}).Secrets() {
		assert.NotContains(t, err.Error(), secret)
	}
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func TestBasicAuth(t *testing.T) {
	server := gitserver.Start(t)
	server.RequireBasicAuth("git", "t0ken")
	server.RequireBasicAuth("alice", "p@ss/word ")
	repo := server.NewRepo("infra")
	repo.Commit("main", sourcetest.Tree{"a": "1"})

	for name, tc := range map[string]struct {
		userinfo string
		auth     gitremote.Auth
		problem  string
	}{
		"token":                  {auth: gitremote.Auth{Username: "git", Password: "t0ken"}},
		"token with a newline":   {auth: gitremote.Auth{Password: "t0ken\r\n"}},
		"password":               {auth: gitremote.Auth{Username: "alice\n", Password: "p@ss/word \n"}},
		"in the URL":             {userinfo: "alice:p%40ss%2Fword%20@"},
		"user in the URL":        {userinfo: "alice@", auth: gitremote.Auth{Password: "p@ss/word "}},
		"none":                   {problem: "none were given"},
		"wrong":                  {auth: gitremote.Auth{Password: "hunter2"}, problem: "rejected the credentials"},
		"wrong in the URL":       {userinfo: "alice:hunter2@", problem: "rejected the credentials"},
		"not encoded in the URL": {userinfo: "alice:hunter2/#x@", problem: "percent-encoded"},
		"an SSH key":             {auth: sshAuth(server), problem: "use an ssh:// URL"},
	} {
		t.Run(name, func(t *testing.T) {
			assertResolves(t, gitrepo.Source{URL: strings.Replace(repo.HTTPURL(), "://", "://"+tc.userinfo, 1), Auth: tc.auth}, tc.problem)
		})
	}
}

func TestSSHKeys(t *testing.T) {
	server, other := gitserver.Start(t), gitserver.Start(t)
	repo := server.NewRepo("infra")
	repo.Commit("main", sourcetest.Tree{"a": "1"})
	encrypted := server.EncryptedSSHKey("open sesame")

	for name, tc := range map[string]struct{ key, passphrase, problem string }{
		"CRLF and a byte-order mark": {key: "\ufeff" + crlf(server.SSHKey())},
		"encrypted":                  {key: encrypted, passphrase: "open sesame\n"},
		"needless passphrase":        {key: server.SSHKey(), passphrase: "unused"},
		"no passphrase":              {key: encrypted, problem: "no passphrase was given"},
		"wrong passphrase":           {key: encrypted, passphrase: "hunter2", problem: "does not decrypt"},
		"another key":                {key: other.SSHKey(), problem: "authentication failed: the server rejected the SSH key SHA256:"},
		"not a key":                  {key: "ssh-ed25519 AAAA", problem: "not a private key"},
		"none":                       {problem: "needs an SSH private key"},
	} {
		t.Run(name, func(t *testing.T) {
			auth := gitremote.Auth{SSHKey: tc.key, SSHPassphrase: tc.passphrase, KnownHosts: server.KnownHosts()}
			assertResolves(t, gitrepo.Source{URL: repo.SSHURL(), Auth: auth}, tc.problem)
		})
	}
}

func TestSSHUserAndPath(t *testing.T) {
	server := gitserver.Start(t)
	server.NewRepo("it's mine!").Commit("main", sourcetest.Tree{"a": "1"})
	at := func(url string) gitrepo.Source { return gitrepo.Source{URL: url, Auth: sshAuth(server)} }

	assertResolves(t, at("ssh://"+server.SSHAddress()+"/it's%20mine!"), "")
	assertResolves(t, at("git@"+server.SSHAddress()+":it's mine!.git"), "")
	server.RequireSSHUser("deploy")
	assertResolves(t, at("ssh://deploy@"+server.SSHAddress()+"/it's%20mine!"), "")
	assertResolves(t, at("ssh://"+server.SSHAddress()+"/it's%20mine!"), `for the user "git"`)
}

func TestHostKeys(t *testing.T) {
	server, other := gitserver.Start(t), gitserver.Start(t)
	repo := server.NewRepo("infra")
	repo.Commit("main", sourcetest.Tree{"a": "1"})
	host, keys := knownhosts.Normalize(server.SSHAddress()), server.HostKeys()
	line := func(host string, key ssh.PublicKey) string { return host + " " + string(ssh.MarshalAuthorizedKey(key)) }
	offers := host + " offers the ssh-ed25519 key " + ssh.FingerprintSHA256(keys[0])

	for name, tc := range map[string]struct{ knownHosts, problem string }{
		"only Ed25519":       {knownHosts: line(host, keys[0])},
		"only ECDSA":         {knownHosts: line(host, keys[1])},
		"old and new key":    {knownHosts: line(host, other.HostKeys()[0]) + line(host, keys[0])},
		"hashed":             {knownHosts: line(knownhosts.HashHostname(host), keys[1])},
		"CRLF, among others": {knownHosts: crlf("# ours\n" + other.KnownHosts() + server.KnownHosts())},
		"none":               {problem: "unknown host key: " + offers + " and no known hosts were given"},
		"another port":       {knownHosts: line("127.0.0.1", keys[0]), problem: "unknown host key: " + offers},
		"changed":            {knownHosts: line(host, other.HostKeys()[0]), problem: "changed host key: " + offers},
		"revoked":            {knownHosts: line(host, keys[0]) + line("@revoked *", keys[0]), problem: "revoked"},
		"malformed":          {knownHosts: "nonsense", problem: "the known hosts are malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			auth := gitremote.Auth{SSHKey: server.SSHKey(), KnownHosts: tc.knownHosts}
			assertResolves(t, gitrepo.Source{URL: repo.SSHURL(), Auth: auth}, tc.problem)
		})
	}
}

func TestGitHubApp(t *testing.T) {
	server := gitserver.Start(t)
	app := server.RequireGitHubApp()
	repo := server.NewRepo("infra")
	commit := repo.Commit("main", sourcetest.Tree{"a": "1"})
	as := func(appID, installationID int64, key string) gitrepo.Source {
		return gitrepo.Source{URL: repo.HTTPURL(), Auth: gitremote.Auth{
			GitHubApp: &gitremote.GitHubApp{AppID: appID, InstallationID: installationID, PrivateKey: key, APIURL: app.APIURL},
		}}
	}
	git := as(app.AppID, app.InstallationID, crlf(app.PrivateKey))

	var lookups sync.WaitGroup
	for range 5 {
		lookups.Go(func() { assertResolves(t, git, "") })
	}
	lookups.Wait()
	pinned := git
	pinned.Commit = commit
	require.NoError(t, fetch.Location{Git: &pinned}.Fetch(t.Context(), t.TempDir(), 0))
	assert.Equal(t, 1, app.TokensMinted(), "a token is shared")

	assertResolves(t, as(app.AppID, app.InstallationID, gitserver.Start(t).RequireGitHubApp().PrivateKey), "does not accept this private key")
	assertResolves(t, as(app.AppID+1, app.InstallationID, app.PrivateKey), "does not accept this private key")
	assertResolves(t, as(app.AppID, 9, app.PrivateKey), "has no installation 9")
	assertResolves(t, as(app.AppID, app.InstallationID, "garbage"), "not an RSA key")

	app.RevokeTokens()
	assertResolves(t, git, "rejected the credentials")
	assertResolves(t, git, "")
	assert.Equal(t, 2, app.TokensMinted(), "a rejected token is replaced")

	app.SetTokenLifetime(2 * time.Minute)
	for range 2 {
		assertResolves(t, as(app.AppID, app.InstallationID, app.PrivateKeyPKCS8), "")
	}
	assert.Equal(t, 4, app.TokensMinted(), "a token near its expiry is not used again")
}

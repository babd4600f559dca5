package gitrepo_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/tests/gitserver"
)

func TestResolve(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		_, err := git.Resolve(t.Context())
		require.ErrorContains(t, err, "has no commits")

		first := repo.Commit("main", sourcetest.Tree{"a": "1"})
		second := repo.Commit("main", sourcetest.Tree{"a": "2"})
		feature := repo.Commit("feature/x", sourcetest.Tree{"a": "3"})
		repo.Tag("light", first)
		repo.AnnotatedTag("v1", first)
		repo.Tag("feature/x", first)
		repo.Git("update-ref", "refs/pull/7/head", feature)

		for ref, want := range map[string]string{
			"": second, "HEAD": second, "main": second, "main\n": second, "refs/heads/main": second, "heads/main": second,
			"light": first, "v1": first, "refs/tags/v1": first,
			"feature/x": feature, "tags/feature/x": first, "refs/pull/7/head": feature,
		} {
			git.Ref = ref
			got, err := git.Resolve(t.Context())
			require.NoError(t, err, "ref %q", ref)
			assert.Equal(t, want, got, "ref %q", ref)
		}

		git.Ref = "master"
		_, err = git.Resolve(t.Context())
		assert.ErrorContains(t, err, `resolve "master"`)
		assert.ErrorContains(t, err, "no such branch or tag; the repository has: feature/x, main")

		git.Ref = first[:8]
		_, err = git.Resolve(t.Context())
		assert.ErrorContains(t, err, "abbreviated commit hash")

		git.Ref = ""
		repo.Git("symbolic-ref", "HEAD", "refs/heads/gone")
		_, err = git.Resolve(t.Context())
		assert.ErrorContains(t, err, "the default branch does not exist")

		repo.Remove()
		_, err = git.Resolve(t.Context())
		assert.ErrorContains(t, err, "the repository does not exist")
	})
}

func TestResolveTakesAnySpellingOfTheURL(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		want := repo.Commit("main", sourcetest.Tree{"a": "1"})
		bare := strings.TrimSuffix(git.URL, ".git")
		check := func() {
			for _, git.URL = range []string{bare, bare + "/", bare + ".git", bare + ".git/", bare + ".git\r\n"} {
				got, err := git.Resolve(t.Context())
				require.NoError(t, err, git.URL)
				assert.Equal(t, want, got)
			}
		}
		check()
		require.NoError(t, os.Rename(repo.Dir(), strings.TrimSuffix(repo.Dir(), ".git")))
		check()
	})
}

func TestResolveNeedsNoNetworkForAFullHash(t *testing.T) {
	server := gitserver.Start(t)
	url, hash := server.NewRepo("infra").HTTPURL(), strings.Repeat("ab", 20)
	for _, git := range []gitrepo.Source{{URL: url, Ref: strings.ToUpper(hash)}, {URL: url, Ref: "main", Commit: hash}} {
		got, err := git.Resolve(t.Context())
		require.NoError(t, err)
		assert.Equal(t, hash, got)
	}
	assert.Zero(t, server.RefLookups())
}

func TestResolveIsBoundedByItsContext(t *testing.T) {
	auth := sshAuth(gitserver.Start(t))
	address := serveTCP(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	for _, scheme := range []string{"http", "https", "ssh", "git"} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := gitrepo.Source{URL: scheme + "://" + address + "/infra", Auth: auth}.Resolve(ctx)
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded, scheme)
		assert.ErrorContains(t, err, "timed out", scheme)
	}
}

func TestResolveFailsWithTheSameWordsEachTime(t *testing.T) {
	git := gitrepo.Source{URL: "http://" + serveTCP(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		_ = conn.(*net.TCPConn).SetLinger(0)
	}) + "/infra"}
	_, first := git.Resolve(t.Context())
	_, second := git.Resolve(t.Context())
	require.ErrorContains(t, first, "connection reset")
	assert.EqualError(t, second, first.Error())
}

func TestResolveExplainsAWebPage(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html>Sign in</html>")
	}))
	defer site.Close()
	_, err := gitrepo.Source{URL: site.URL + "/infra"}.Resolve(t.Context())
	assert.ErrorContains(t, err, "clone URL")
}

func TestLookupKey(t *testing.T) {
	base := gitrepo.Source{URL: "https://example.com/org/infra", Ref: "main", Auth: gitremote.Auth{Password: "one"}}
	same := gitrepo.Source{URL: "https://EXAMPLE.com/org/infra.git/", Ref: "main", Shallow: true, Auth: gitremote.Auth{Password: "one\n"}}
	assert.Equal(t, base.LookupKey(), same.LookupKey())

	for name, change := range map[string]func(*gitrepo.Source){
		"repository":  func(g *gitrepo.Source) { g.URL += "2" },
		"userinfo":    func(g *gitrepo.Source) { g.URL = "https://a:b@example.com/org/infra" },
		"ref":         func(g *gitrepo.Source) { g.Ref = "dev" },
		"password":    func(g *gitrepo.Source) { g.Auth.Password = "two" },
		"known hosts": func(g *gitrepo.Source) { g.Auth.KnownHosts = "other" },
		"app":         func(g *gitrepo.Source) { g.Auth.GitHubApp = &gitremote.GitHubApp{AppID: 1} },
	} {
		one, two := base, base
		change(&one)
		change(&two)
		assert.NotEqual(t, base.LookupKey(), one.LookupKey(), name)
		assert.Equal(t, one.LookupKey(), two.LookupKey(), name)
	}
}

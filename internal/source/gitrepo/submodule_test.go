package gitrepo_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/internal/source/pathdigest"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/internal/source/tarball"
	"holdfast.dev/holdfast/tests/gitserver"
)

type submodule = gitserver.Submodule

// withoutListings drops the .gitmodules of a tree.
func withoutListings(files sourcetest.Tree) sourcetest.Tree {
	for name := range files {
		if filepath.Base(name) == ".gitmodules" {
			delete(files, name)
		}
	}
	return files
}

// addSubmodule commits one as a user does, through a clone.
func addSubmodule(t *testing.T, repo *gitserver.Repo, args ...string) string {
	t.Helper()
	work := t.TempDir()
	gitIn(t, work, "clone", repo.HTTPURL(), ".")
	gitIn(t, work, append([]string{"submodule", "add"}, args...)...)
	gitIn(t, work, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", "commit", "--message=Add a submodule")
	gitIn(t, work, "push", repo.Dir(), "HEAD")
	return gitIn(t, work, "rev-parse", "HEAD")
}

func TestSubmodulesAreFetchedAsGitWould(t *testing.T) {
	server := gitserver.Start(t)
	infra, lib, icons := server.NewRepo("team/infra"), server.NewRepo("shared/lib"), server.NewRepo("shared/icons")
	icons.Commit("main", sourcetest.Tree{"a.svg": "<svg/>"})
	lib.Apply("main", gitserver.Executable("run", "#!/bin/sh"), gitserver.Symlink("link", "run"))
	pinned := addSubmodule(t, lib, "../icons.git", "assets/icons")
	infra.Commit("main", sourcetest.Tree{"Pulumi.yaml": "name: infra"})
	addSubmodule(t, infra, "--name", `the "lib".v2`, "--branch", "main", "../../shared/lib", "third party/lïb #1")
	commit := addSubmodule(t, infra, icons.HTTPURL()+"/", "icons")
	lib.Commit("main", sourcetest.Tree{"later": "not pinned"})

	byGit := t.TempDir()
	gitIn(t, byGit, "clone", "--recurse-submodules", infra.HTTPURL(), ".")
	want := sourcetest.ReadTree(t, byGit)
	for name := range want {
		if filepath.Base(name) == ".git" {
			delete(want, name)
		}
	}
	require.Contains(t, want, "third party/lïb #1/assets/icons/a.svg")

	for _, git := range []gitrepo.Source{{URL: infra.HTTPURL()}, {URL: strings.TrimSuffix(infra.SSHURL(), ".git") + "/", Auth: sshAuth(server)}} {
		git.Commit = commit
		dir := fetchGit(t, git)
		require.Equal(t, want, sourcetest.ReadTree(t, dir), git.URL)
		assert.Equal(t, pinned, gitIn(t, filepath.Join(dir, "third party/lïb #1"), "log", "--format=%H"), "only the pinned commit")
		gitIn(t, dir, "submodule", "update", "--init", "--recursive") // A build script may well.

		archive, err := tarball.Pack(dir, 0)
		require.NoError(t, err)
		head, err := gitrepo.ReadHead(dir)
		require.NoError(t, err)
		restored := t.TempDir()
		require.NoError(t, fetch.Location{Archive: archive}.Fetch(t.Context(), restored, 0))
		require.NoError(t, head.Restore(restored))
		assert.Equal(t, want, sourcetest.ReadTree(t, restored))
		assert.Empty(t, gitIn(t, restored, "status", "--porcelain"))
	}
}

func TestTriggerPathsSeeIntoASubmodule(t *testing.T) {
	server := gitserver.Start(t)
	infra, lib := server.NewRepo("infra"), server.NewRepo("lib")
	digest := func(files sourcetest.Tree) string {
		commit := infra.Apply("main", gitserver.Submodules(submodule{Path: "lib", URL: "../lib", Commit: lib.Commit("main", files)}))
		digest, err := pathdigest.Compute(fetchGit(t, gitrepo.Source{URL: infra.HTTPURL(), Commit: commit}), []string{"lib/src"})
		require.NoError(t, err)
		return digest
	}
	first := digest(sourcetest.Tree{"src/a": "1"})
	assert.Equal(t, first, digest(sourcetest.Tree{"README": "1"}))
	assert.NotEqual(t, first, digest(sourcetest.Tree{"src/a": "2"}))
}

func TestCredentialsStayOnTheRepositorysHost(t *testing.T) {
	own, other := gitserver.Start(t), gitserver.Start(t)
	own.RequireBasicAuth("alice", "hunter2")
	infra, private, public := own.NewRepo("infra"), own.NewRepo("private"), other.NewRepo("public")
	moved := httptest.NewServer(http.RedirectHandler(public.HTTPURL()+"/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	defer moved.Close()
	secret, open := private.Commit("main", sourcetest.Tree{"a": "private"}), public.Commit("main", sourcetest.Tree{"a": "public"})
	nesting := public.Apply("nesting", gitserver.Submodules(submodule{Path: "sibling", URL: "../public.git", Commit: open}))
	commit := infra.Apply("main", gitserver.Submodules(
		submodule{Path: "relative", URL: "../private.git", Commit: secret},
		submodule{Path: "http", URL: private.HTTPURL(), Commit: secret},
		submodule{Path: "named", URL: strings.Replace(private.HTTPURL(), "://", "://bob@", 1), Commit: secret},
		submodule{Path: "ssh", URL: private.SSHURL(), Commit: secret},
		submodule{Path: "other", URL: public.HTTPURL(), Commit: nesting},
		submodule{Path: "moved", URL: moved.URL + "/public.git", Commit: open},
	))

	for _, git := range []gitrepo.Source{
		{URL: infra.HTTPURL(), Auth: gitremote.Auth{Username: "alice", Password: "hunter2"}},
		{URL: strings.Replace(infra.HTTPURL(), "://", "://alice:hunter2@", 1)},
		{URL: infra.SSHURL(), Auth: sshAuth(own)},
	} {
		git.Commit = commit
		dir := fetchGit(t, git)
		assert.Equal(t, sourcetest.Tree{
			"relative/a": "private", "http/a": "private", "named/a": "private", "ssh/a": "private", "other/a": "public", "other/sibling/a": "public", "moved/a": "public",
		}, withoutListings(sourcetest.ReadTree(t, dir)), git.URL)
		assert.Zero(t, other.Logins(), git.URL)
		config, err := os.ReadFile(filepath.Join(dir, "relative/.git/config"))
		require.NoError(t, err)
		assert.NotContains(t, string(config), "hunter2")
	}
}

func TestSubmoduleThatCannotBeFetchedIsNamed(t *testing.T) {
	server, other := gitserver.Start(t), gitserver.Start(t)
	other.RequireBasicAuth("bob", "right")
	infra, lib, private := server.NewRepo("infra"), server.NewRepo("lib"), other.NewRepo("private")
	pinned, unknown := lib.Commit("main", sourcetest.Tree{"a": "1"}), strings.Repeat("ab", 20)
	at := func(url string) gitserver.Change {
		return gitserver.Submodules(submodule{Path: "vendor/lib", URL: url, Commit: pinned})
	}
	daemon := "git://" + serveDaemon(t, filepath.Dir(lib.Dir())) + "/lib.git"

	for _, test := range []struct {
		says   string
		change gitserver.Change
		git    gitrepo.Source
	}{
		{says: "does not exist", change: at("../gone.git")},
		{says: "has no commit " + unknown, change: at("../lib.git") + gitserver.Gitlink("vendor/lib", unknown)},
		{says: "credentials are sent only to its own host", change: at(private.HTTPURL())},
		{says: "rejected the credentials", change: at(strings.Replace(private.HTTPURL(), "://", "://bob:hunter2@", 1))},
		{says: "credentials are sent only to its own host", change: at("git@elsewhere.invalid:team/lib.git")},
		{says: "local path", change: at(lib.Dir())},
		{says: "local path", change: at("file://" + lib.Dir()), git: gitrepo.Source{SubmoduleSchemes: []string{"http", "file"}}},
		{says: "local path", change: at("../lib.git"), git: gitrepo.Source{URL: infra.Dir()}},
		{says: `"git", which is not allowed`, change: at(daemon)},
		{says: `"http", which is not allowed`, change: at(lib.HTTPURL()), git: gitrepo.Source{URL: infra.Dir(), SubmoduleSchemes: []string{"https"}}},
		{says: "not supported", change: at("ftp://files.invalid/lib")},
		{says: "leads above", change: at("../../../lib.git")},
		{says: ".gitmodules has no URL for it", change: at("") + gitserver.Removal(".gitmodules")},
		{says: ".gitmodules is malformed", change: at("") + gitserver.File(".gitmodules", "<<<<<<< HEAD\n")},
	} {
		git := test.git
		if git.Commit = infra.Apply("main", test.change); git.URL == "" {
			git.URL = infra.HTTPURL()
		}
		err := fetch.Location{Git: &git}.Fetch(t.Context(), t.TempDir(), 0)
		if assert.ErrorContains(t, err, `the submodule "vendor/lib"`, test.says) {
			assert.ErrorContains(t, err, test.says)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}

	allowed := gitrepo.Source{URL: infra.HTTPURL(), Commit: infra.Apply("main", at(daemon)), SubmoduleSchemes: []string{"http", "GIT"}}
	assert.Contains(t, sourcetest.ReadTree(t, fetchGit(t, allowed)), "vendor/lib/a")
	unwanted := infra.Apply("main", gitserver.Submodules(submodule{Path: "vendor/lib", URL: "../gone.git", Commit: pinned, Update: "none"}))
	assert.DirExists(t, filepath.Join(fetchGit(t, gitrepo.Source{URL: infra.HTTPURL(), Commit: unwanted}), "vendor/lib"))
}

func TestSubmodulesShareTheSourcesLimit(t *testing.T) {
	server := gitserver.Start(t)
	infra, lib := server.NewRepo("infra"), server.NewRepo("lib")
	for says, content := range map[string]string{"the download": sourcetest.Incompressible(400 << 10), "the checked-out tree": strings.Repeat("0", 400<<10)} {
		pinned := lib.Commit("main", sourcetest.Tree{"large": content})
		commit := infra.Apply("main", gitserver.File("large", content),
			gitserver.Submodules(submodule{Path: "a", URL: "../lib.git", Commit: pinned}, submodule{Path: "b", URL: "../lib.git", Commit: pinned}))
		lib.Git("config", "uploadpack.allowAnySHA1InWant", "true")
		location := fetch.Location{Git: &gitrepo.Source{URL: infra.HTTPURL(), Commit: commit, Shallow: true}}
		err := location.Fetch(t.Context(), t.TempDir(), sourcetest.Mebibyte)
		assert.ErrorIs(t, err, sizelimit.ErrTooLarge)
		assert.ErrorContains(t, err, `the submodule "b"`)
		assert.ErrorContains(t, err, says+" exceeds the limit of 1 MiB")
	}
}

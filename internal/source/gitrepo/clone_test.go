package gitrepo_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/internal/source/internal/sourcetest"
	"holdfast.dev/holdfast/internal/source/sizelimit"
	"holdfast.dev/holdfast/tests/gitserver"
)

func fetchGit(t *testing.T, git gitrepo.Source) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, fetch.Location{Git: &git}.Fetch(t.Context(), dir, 10*sourcetest.Mebibyte))
	assert.Empty(t, gitIn(t, dir, "status", "--porcelain"))
	gitIn(t, dir, "fsck")
	return dir
}

func TestFetchGit(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		large := sourcetest.Incompressible(2 * sourcetest.Mebibyte)
		repo.AnnotatedTag("v1", repo.Commit("main", sourcetest.Tree{"old": "x", "dir/ü.yaml": "a\r\n", "large": large + "1"}))
		git.Ref = "main"
		git.Commit = repo.Apply("main", gitserver.Removal("old"), gitserver.Executable("run", "#!/bin/sh"), gitserver.File("large", large),
			gitserver.File(".gitignore", "run"), gitserver.Symlink("link", "dir/ü.yaml"), gitserver.Symlink("absolute", "/no/such/file"))

		dir := fetchGit(t, git)
		assert.Equal(t, sourcetest.Tree{
			"dir/ü.yaml": "a\r\n", "run": "#!/bin/sh", "large": large, ".gitignore": "run", "link": "-> dir/ü.yaml", "absolute": "-> /no/such/file",
		}, sourcetest.ReadTree(t, dir))
		assert.Equal(t, git.Commit, gitIn(t, dir, "rev-parse", "HEAD"))
		assert.Equal(t, "main", gitIn(t, dir, "branch", "--show-current"))
		assert.Equal(t, git.URL, gitIn(t, dir, "remote", "get-url", "origin"))
		assert.Equal(t, "false", gitIn(t, dir, "rev-parse", "--is-shallow-repository"))
		assert.Contains(t, gitIn(t, dir, "describe"), "v1-1-g")
	})
}

func TestFetchGitGetsExactlyTheCommit(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		repo.Commit("main", sourcetest.Tree{"a": "1"})
		behind := repo.Commit("main", sourcetest.Tree{"a": "2"})
		tagged := repo.Commit("main", sourcetest.Tree{"a": "3"})
		tip := repo.Commit("main", sourcetest.Tree{"a": "4"})
		elsewhere := repo.Commit("other", sourcetest.Tree{"a": "5"})
		repo.Commit("other", sourcetest.Tree{"a": "6"})
		repo.AnnotatedTag("v1", tagged)

		// Content is also the length of the commit's history.
		for _, tc := range []struct{ name, ref, commit, content string }{
			{"the tip", "main", tip, "4"},
			{"the branch has moved on", "main", behind, "2"},
			{"no ref", "", behind, "2"},
			{"on another branch", "main", elsewhere, "5"},
			{"the branch is gone", "gone", elsewhere, "5"},
			{"an annotated tag", "v1", tagged, "3"},
			{"the hash of a tag", "", repo.Git("rev-parse", "v1"), "3"},
		} {
			for _, git.Shallow = range []bool{false, true} {
				git.Ref, git.Commit = tc.ref, tc.commit
				dir := fetchGit(t, git)
				assert.Equal(t, sourcetest.Tree{"a": tc.content}, sourcetest.ReadTree(t, dir), tc.name)
				history := tc.content
				if git.Shallow {
					history = "1"
				}
				assert.Equal(t, history, gitIn(t, dir, "rev-list", "--count", "HEAD"), tc.name)
			}
		}

		git.Commit = strings.Repeat("ab", 20)
		assert.ErrorContains(t, fetch.Location{Git: &git}.Fetch(t.Context(), t.TempDir(), 0), "has no commit "+git.Commit)
		git.Ref, git.Commit = "main", ""
		assert.ErrorContains(t, fetch.Location{Git: &git}.Fetch(t.Context(), t.TempDir(), 0), "not a full commit hash")
	})
}

func TestFetchGitByHashReachesACommitOnNoBranch(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		repo.Git("config", "uploadpack.allowAnySHA1InWant", "true")
		base := repo.Commit("main", sourcetest.Tree{"a": "1"})
		git.Ref, git.Commit = "main", repo.Commit("main", sourcetest.Tree{"a": "2"})
		repo.Git("update-ref", "refs/heads/main", base)
		assert.Equal(t, sourcetest.Tree{"a": "2"}, sourcetest.ReadTree(t, fetchGit(t, git)))
	})
}

func TestFetchGitLimit(t *testing.T) {
	overEachTransport(t, func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source) {
		fetch := func() (string, error) {
			dir := t.TempDir()
			return dir, fetch.Location{Git: &git}.Fetch(t.Context(), dir, sourcetest.Mebibyte)
		}
		git.Commit = repo.Commit("main", sourcetest.Tree{"zeros": strings.Repeat("0", 2*sourcetest.Mebibyte)})
		dir, err := fetch()
		assert.ErrorIs(t, err, sizelimit.ErrTooLarge)
		assert.ErrorContains(t, err, "the checked-out tree exceeds the limit of 1 MiB")
		assert.Empty(t, sourcetest.ReadTree(t, dir))

		repo.Commit("main", sourcetest.Tree{"noise": sourcetest.Incompressible(3 * sourcetest.Mebibyte)})
		git.Commit = repo.Delete("main", "zeros", "noise")
		_, err = fetch()
		assert.ErrorIs(t, err, sizelimit.ErrTooLarge)
		assert.ErrorContains(t, err, "the download exceeds the limit of 1 MiB")

		git.Shallow = true
		_, err = fetch()
		assert.NoError(t, err, "a shallow fetch does not download the history")
	})
}

func TestFetchGitStoresNoCredentials(t *testing.T) {
	server := gitserver.Start(t)
	server.RequireBasicAuth("alice", "hunter2")
	repo := server.NewRepo("infra")
	dir := fetchGit(t, gitrepo.Source{URL: strings.Replace(repo.HTTPURL(), "://", "://alice:hunter2@", 1), Commit: repo.Commit("main", sourcetest.Tree{"a": "1"})})

	assert.Equal(t, repo.HTTPURL(), gitIn(t, dir, "remote", "get-url", "origin"))
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		assert.NotContains(t, string(content), "hunter2", path)
		return err
	}))
}

func TestFetchGitStopsWhenTheServerHangsMidway(t *testing.T) {
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	commit := repo.Commit("main", sourcetest.Tree{"noise": sourcetest.Incompressible(sourcetest.Mebibyte)})
	httpAddress := strings.Split(repo.HTTPURL(), "/")[2]

	for scheme, address := range map[string]string{"http": httpAddress, "ssh": server.SSHAddress()} {
		ctx, cancel := context.WithCancel(t.Context())
		address = relay(t, address, sourcetest.Mebibyte/2, cancel)
		knownHosts := "[" + strings.Replace(address, ":", "]:", 1) + " " + string(ssh.MarshalAuthorizedKey(server.HostKeys()[0]))
		git := gitrepo.Source{URL: scheme + "://" + address + "/infra.git", Commit: commit, Auth: gitremote.Auth{SSHKey: server.SSHKey(), KnownHosts: knownHosts}}
		assert.ErrorIs(t, fetch.Location{Git: &git}.Fetch(ctx, t.TempDir(), 0), context.Canceled, scheme)
		cancel()
	}
}

func TestFetchGitIntoARelativeFolder(t *testing.T) {
	repo := gitserver.Start(t).NewRepo("infra")
	files := sourcetest.Tree{"work/a": "1", "b": "2"}
	git := gitrepo.Source{URL: repo.HTTPURL(), Commit: repo.Commit("main", files)}
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("work", 0o755))
	require.NoError(t, fetch.Location{Git: &git}.Fetch(t.Context(), "work", 0))
	assert.Equal(t, files, sourcetest.ReadTree(t, "work"))
}

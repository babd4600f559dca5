package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// awaitSettled waits until the Stack's present generation is in sync at the revision, with or without a run.
func awaitSettled(w *harness.World, name, revision string) {
	w.Await(name+" to settle at "+revision, func() error {
		stack := w.Get(name)
		last := stack.Status.LastUpdate
		return harness.Unless(last != nil && last.Generation == stack.Generation && last.LastSuccessfulCommit == revision, "%+v", stack.Status.Conditions)
	})
	w.AwaitReady(name)
}

func fromFlux(kind, name, dir string) func(*spec) {
	return func(s *spec) {
		s.ProgramRef = nil
		s.FluxSource = &pulumiv1.FluxSource{Dir: dir, SourceRef: pulumiv1.FluxSourceReference{APIVersion: harness.FluxAPIVersion, Kind: kind, Name: name}}
	}
}

// Every form names one commit, so each is looked up and fetched, and only the first runs.
func TestEveryGitForm(t *testing.T) {
	w := harness.Shared(t)
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	commit := repo.Commit("release", map[string]string{
		"site/Pulumi.yml":      "\ufeffname: site\r\nruntime: yaml\r\nresources:\r\n  site:\r\n    type: " + harness.ThingType + "\r\n    properties:\r\n      name: site\r\n      value: ${colour} ${size}\r\n",
		"site/Pulumi.dev.yaml": "\ufeffconfig:\r\n  site:colour: green\r\n  site:size: small\r\n",
	})
	repo.Tag("light", commit)
	repo.AnnotatedTag("v1.0.0", commit)
	server.RequireBasicAuth("git", "the-token")
	server.RequireBasicAuth("alice", "her-password")
	app := server.RequireGitHubApp()

	w.Secret("git", map[string]string{
		"token": "the-token\n", "user": "alice\n", "password": "her-password\r\n", "passphrase": "open sesame", "hosts": server.KnownHosts(),
		"key": server.EncryptedSSHKey("open sesame"), "appKey": app.PrivateKey,
		"app": strconv.FormatInt(app.AppID, 10) + "\n", "installation": strconv.FormatInt(app.InstallationID, 10),
	})
	w.Secret("token", map[string]string{"accessToken": "the-token\n"})
	w.Secret("basic", map[string]string{"username": "alice", "password": "her-password"})
	w.Secret("ssh", map[string]string{"sshPrivateKey": strings.ReplaceAll(server.SSHKey(), "\n", "\r\n"), "known_hosts": server.KnownHosts()})
	key := func(name string) pulumiv1.ResourceRef { return harness.FromSecret("git", name) }
	type (
		git  = pulumiv1.GitSource
		auth = pulumiv1.GitAuthConfig
	)
	ssh := pulumiv1.SSHAuth{SSHPrivateKey: key("key"), Password: new(key("passphrase"))}
	use := func(form git) {
		form.RepoDir = "./site/"
		w.Edit("site", func(s *spec) { s.GitSource = form })
	}

	w.Stack("site", fromGit(repo.HTTPURL(), "release"), func(s *spec) { s.Config = harness.JSON(map[string]string{"size": "large"}) })
	w.AwaitReason("site", "SourceUnavailable", "credentials")
	use(git{ProjectRepo: repo.SSHURL(), Branch: "release", GitAuth: &auth{SSHAuth: &ssh}})
	t.Log(w.AwaitReason("site", "SourceUnavailable", "host").Message)

	ssh.KnownHosts = new(key("hosts"))
	bare := strings.TrimSuffix(repo.HTTPURL(), ".git")
	for _, form := range []git{
		{ProjectRepo: repo.SSHURL(), Branch: "release", GitAuth: &auth{SSHAuth: &ssh}},
		{ProjectRepo: repo.SSHURL(), Commit: commit, Shallow: true, GitAuthSecret: "ssh"},
		{ProjectRepo: bare + ".git", Branch: "refs/heads/release", Shallow: true, GitAuth: &auth{AccessToken: new(key("token"))}},
		{ProjectRepo: bare + "/", Branch: "v1.0.0", GitAuth: &auth{BasicAuth: &pulumiv1.BasicAuth{UserName: key("user"), Password: key("password")}}},
		{ProjectRepo: bare, Branch: "refs/tags/light", GitAuthSecret: "token"},
		{ProjectRepo: bare, Commit: commit, GitAuthSecret: "basic", GitAuth: &auth{AccessToken: new(key("hosts"))}},
		{ProjectRepo: bare, Branch: "release", GitAuth: &auth{GitHubApp: &pulumiv1.GitHubAppAuth{
			AppID: key("app"), InstallationID: key("installation"), PrivateKey: key("appKey"), APIURL: app.APIURL,
		}}},
	} {
		before := server.RefLookups()
		use(form)
		awaitSettled(w, "site", commit)
		assert.Greater(t, server.RefLookups(), before, "%+v", form)
	}
	assert.Equal(t, "green large", w.Value("site"), "the spec's config lies over the checked-in file")
	assert.Len(t, w.Get("site").Status.History, 1)
	for _, secret := range []string{"the-token", "her-password", "open sesame", "PRIVATE KEY"} {
		assert.NotContains(t, w.HistoryText("site"), secret)
	}
}

func TestFluxSource(t *testing.T) {
	w := harness.Shared(t)
	files := func(value, readme string) map[string]string {
		return map[string]string{"site/Pulumi.yaml": things{"site": value}.ProjectFile("site"), "README.md": readme}
	}
	// No other test may install this kind.
	w.Stack("site", fromFlux("Bucket", "infra", "./site/"), func(s *spec) { s.TriggerPaths = []string{"site"} })
	w.AwaitReason("site", "SourceUnavailable", "Install its CRD")
	w.InstallFluxCRD("buckets")
	w.AwaitReason("site", "SourceUnavailable", `"infra" does not exist`)
	w.Apply("---\n" + `{apiVersion: ` + harness.FluxAPIVersion + `, kind: Bucket, metadata: {name: infra}, spec: {bucketName: infra, endpoint: s3.invalid, interval: 1m}}`)
	w.AwaitReason("site", "SourceUnavailable", "no artifact yet")

	tampered := w.Artifact("r1", files("tampered", ""))
	tampered.Digest = w.Artifact("r1", files("v1", "")).Digest
	w.Publish("bucket/infra", tampered)
	w.AwaitReason("site", "SourceUnavailable", "digest")
	assert.Empty(t, w.Writes())

	w.Publish("bucket/infra", w.Artifact("r1", files("v1", "")))
	awaitSettled(w, "site", "r1")
	assert.Equal(t, "v1", w.Value("site"))

	w.Publish("bucket/infra", w.Artifact("r2", files("v1", "outside the trigger paths")))
	awaitSettled(w, "site", "r2")
	assert.Len(t, w.Get("site").Status.History, 1)

	w.Publish("bucket/infra", w.Artifact("r3", files("v2", "outside the trigger paths")))
	awaitSettled(w, "site", "r3")
	assert.Equal(t, "v2", w.Value("site"))

	w.Run("kubectl", "delete", "bucket/infra", "stack/site")
	assert.Empty(t, w.Names())
}

func TestProjectBehindALinkIsDestroyed(t *testing.T) {
	w := harness.Shared(t)
	repo := gitserver.Start(t).NewRepo("infra.git")
	repo.Apply("main", gitserver.File("projects/app/Pulumi.yaml", things{"bucket": "a"}.ProjectFile("app")), gitserver.Symlink("envs/prod", "../projects/app"))
	w.Stack("app", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.RepoDir = "envs/prod" })
	w.AwaitReady("app")
	w.Delete("app")
	w.AwaitGone("app")
	assert.Equal(t, []string{"create bucket", "delete bucket"}, w.Writes())
}

func TestSubmoduleIsDeployedWatchedAndRetained(t *testing.T) {
	w := harness.Shared(t)
	server := gitserver.Start(t)
	server.RequireBasicAuth("git", "the-token")
	w.Secret("token", map[string]string{"accessToken": "the-token"})
	repo, lib := server.NewRepo("infra"), server.NewRepo("lib")
	pin := func(changes ...gitserver.Change) string {
		return repo.Apply("main", gitserver.Submodules(
			gitserver.Submodule{Path: "app/lib", URL: "../lib.git", Commit: lib.Apply("main", changes...)},
			gitserver.Submodule{Path: "website/theme", URL: "../private.git", Commit: strings.Repeat("ab", 20)},
		))
	}

	// The provider is in the submodule too, so that the destroy cannot do without it.
	repo.Commit("main", harness.Files{"app/Pulumi.yaml": `{"name": "app", "runtime": "yaml", "plugins": {"providers": [{"name": "localcloud", "path": "lib"}]},
		"resources": {"site": {"type": "` + harness.ThingType + `", "properties": {"name": "site", "value": {"fn::readFile": "lib/value"}}}}}`})
	pin(gitserver.File("value", "one"), gitserver.Executable(providerProgram, "#!/bin/sh\nexec "+w.Path(providerProgram)+` "$@"`))
	w.Stack("app", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.RepoDir, s.GitAuthSecret, s.TriggerPaths = "app", "token", []string{"app"} })
	w.AwaitReady("app")
	assert.Equal(t, "one", w.Value("site"))

	commit := pin(gitserver.File("value", "two"))
	w.Edit("app", func(s *spec) { s.Branch, s.Commit = "", commit })
	awaitSettled(w, "app", commit)
	assert.Equal(t, "two", w.Value("site"))
	w.AwaitEvent("app", "SourceUnavailable", "does not seem to use", `"website/theme"`)

	repo.Remove()
	lib.Remove()
	w.Delete("app")
	w.AwaitGone("app")
	assert.Empty(t, w.Names())
}

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

const providerProgram = "pulumi-resource-localcloud"

func providerScript() string {
	return "#!/bin/sh\nexec '" + filepath.Join(harness.BinDir(), providerProgram) + "' \"$@\"\n"
}

// pluginServer serves the local cloud's provider. The edit takes that off a Stack's
// PATH, and makes this server, which is also its proxy, the only one it can reach.
func pluginServer(t *testing.T, w *harness.World) (server *httptest.Server, edit func(*spec), downloads *atomic.Int32) {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	require.NoError(t, files.WriteHeader(&tar.Header{Name: providerProgram, Mode: 0o755, Size: int64(len(providerScript()))}))
	_, err := files.Write([]byte(providerScript()))
	require.NoError(t, err)
	require.NoError(t, files.Close())
	require.NoError(t, zipped.Close())

	downloads = &atomic.Int32{}
	server = httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/"+providerProgram) {
			http.NotFound(out, r)
			return
		}
		downloads.Add(1)
		_, _ = out.Write(archive.Bytes())
	}))
	t.Cleanup(server.Close)
	return server, func(s *spec) {
		for name, value := range map[string]string{
			"PATH": filepath.Dir(w.Path("pulumi-language-yaml")), "HTTPS_PROXY": server.URL, "HTTP_PROXY": server.URL,
			"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES": ".*=" + server.URL, "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
			"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "false",
		} {
			s.EnvRefs[name] = harness.Literal(value)
		}
	}, downloads
}

func TestManyRunsShareAColdPluginCache(t *testing.T) {
	w := harness.Shared(t)
	_, fromServer, downloads := pluginServer(t, w)
	w.Apply(`---
{apiVersion: pulumi.com/v1, kind: Program, metadata: {name: app},
 program: {resources: {thing: {type: "` + harness.ThingType + `", properties: {name: "${pulumi.stack}"}, options: {version: 1.0.0}}}}}`)
	stack := func(name string) {
		w.Stack(name, fromServer, func(s *spec) { s.ProgramRef.Name, s.Stack = "app", name })
	}

	const many = 4
	for i := range many {
		stack(fmt.Sprint("cold-", i))
	}
	for i := range many {
		w.AwaitRuns(fmt.Sprint("cold-", i), 1)
	}
	cold := downloads.Load()
	assert.Positive(t, cold)

	stack("warm")
	w.AwaitRuns("warm", 1)
	assert.Equal(t, cold, downloads.Load())
	assert.Len(t, w.Names(), many+1)
}

func TestProjectPackagesAreInstalled(t *testing.T) {
	w := harness.Shared(t)
	plugins, fromServer, downloads := pluginServer(t, w)
	project := func(provider any) gitserver.Change {
		return gitserver.File("Pulumi.yaml", string(harness.JSON(map[string]any{
			"name": "app", "runtime": "yaml", "packages": map[string]any{"localcloud": provider}, "resources": things{"bucket": "a"}.Body().Resources,
		}).Raw))
	}
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Apply("broken", project("./absent"))
	repo.Apply("main", project(map[string]string{"source": "localcloud", "version": "1.0.0", "pluginDownloadURL": plugins.URL}))

	w.Stack("app", fromGit(repo.HTTPURL(), "broken"), fromServer)
	w.AwaitReason("app", "WorkspaceFailed", "Cannot install the project's dependencies")
	w.Edit("app", func(s *spec) { s.Branch = "main" })
	w.AwaitReady("app")
	assert.Equal(t, []string{"bucket"}, w.Names())

	repo.Remove()
	w.Run("kubectl", "delete", "stack/app")
	assert.Empty(t, w.Names())
	assert.Positive(t, downloads.Load())
}

func TestAPackageOnThePathIsNotDownloaded(t *testing.T) {
	w := harness.Shared(t)
	_, fromServer, downloads := pluginServer(t, w)
	repo := gitserver.Start(t).NewRepo("infra")
	for name, provider := range map[string]string{"pinned": "localcloud@1.0.0", "unpinned": "localcloud"} {
		repo.Commit(name, harness.Files{"Pulumi.yaml": string(harness.JSON(map[string]any{
			"name": name, "runtime": "yaml", "packages": map[string]any{"localcloud": provider}, "resources": things{name: "a"}.Body().Resources,
		}).Raw)})
		w.Stack(name, fromGit(repo.HTTPURL(), name), fromServer, func(s *spec) { delete(s.EnvRefs, "PATH") })
	}
	w.AwaitRuns("pinned", 1)
	w.AwaitRuns("unpinned", 1)
	assert.Zero(t, downloads.Load())
}

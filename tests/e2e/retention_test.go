package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

func TestProjectOfALargeRepositoryIsDestroyedOnceThatIsGone(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{WorkerArgs: []string{"--max-snapshot-bytes=16384"}})
	var noise strings.Builder
	for noise.Len() < 2<<20 {
		noise.WriteString(rand.Text())
	}

	// The provider is the project's own, and cannot start without a file beside it. One file of the project is too large as well.
	repo := gitserver.Start(t).NewRepo("monorepo")
	repo.Apply("main", gitserver.File("website/video", noise.String()), gitserver.File("infra/app/bundle", noise.String()),
		gitserver.File("infra/app/marker", ""), gitserver.Symlink("current", "infra/app"),
		gitserver.File("infra/app/Pulumi.yaml", `{"plugins": {"providers": [{"name": "localcloud", "path": "../provider"}]}, `+things{"stack": "a"}.ProjectFile("app")[1:]),
		gitserver.Executable("infra/provider/"+providerProgram, fmt.Sprintf("#!/bin/sh\ntest -e ./marker && exec %s \"$@\"\n", w.Path(providerProgram))))
	w.Stack("app", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.RepoDir = "current" })

	w.Source("app", map[string]string{
		"website/video": noise.String(), "prod.tfvars": `value = "b"`, "policies/read.json": "{}",
		"live/main.tf":          "variable \"value\" {}\nmodule \"thing\" { source = \"../modules/thing\" }",
		"modules/thing/main.tf": things{"module": "b"}.Module() + `output "policy" { value = file("${path.module}/../../policies/read.json") }`,
	})
	w.Terraform("app", "", func(s *tfSpec) { s.Path, s.TfVarsFiles = "live", []string{"prod.tfvars"} })
	w.AwaitReady("app")
	w.AwaitReady(tfApp)
	assert.Equal(t, []string{"module", "stack"}, w.Names())

	repo.Remove()
	w.DropSource(tfApp)
	w.CollectArtifacts()
	w.Delete("app", tfApp)
	w.AwaitGone("app", tfApp)
	assert.Empty(t, w.Names())
	assert.Empty(t, w.Orphans())
}

func TestDestroyFindsTheCheckoutThatTheUpdateHad(t *testing.T) {
	t.Parallel()
	const asks = "git log -1 --format='%H %s'; git describe --dirty; git status --short -uno; git config remote.origin.url; git branch --show-current"
	for name, runProgram := range map[string]bool{"from what was retained": false, "with its history, for the program": true} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			report := filepath.Join(w.StateDir(w.Namespace), "report")
			repo := gitserver.Start(t).NewRepo("infra")
			repo.AnnotatedTag("v1", repo.Apply("main", gitserver.Symlink("provider.link", "provider"), gitserver.File("provider.txt", ""),
				gitserver.File("Pulumi.yaml", `{"plugins": {"providers": [{"name": "localcloud", "path": "provider"}]}, `+things{"stack": "a"}.ProjectFile("app")[1:]),
				gitserver.Executable("provider/"+providerProgram, fmt.Sprintf("#!/bin/sh\n{ %s; } >%s 2>&1\nexec %s \"$@\"\n", asks, report, w.Path(providerProgram)))))
			if runProgram {
				repo.Commit("main", harness.Files{"after-the-tag": ""})
			}
			w.Stack("app", fromGit(repo.HTTPURL(), "main"), func(s *spec) { s.RunProgram = runProgram })
			answers := func() string {
				text, err := os.ReadFile(report)
				require.NoError(t, errors.Join(err, os.Remove(report)))
				return string(text)
			}
			w.AwaitReady("app")
			atUpdate := answers()
			require.Contains(t, atUpdate, "\nv1")

			if !runProgram {
				repo.Remove()
			}
			w.Delete("app")
			w.AwaitGone("app")
			assert.Equal(t, atUpdate, answers())
		})
	}
}

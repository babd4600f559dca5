package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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

package e2e

import (
	"testing"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/npmregistry"
)

func TestTypeScriptLifeInTheSandbox(t *testing.T) {
	w := harness.Isolated(t, devenv.Options{})
	registry, repo := npmregistry.Start(t, npmregistry.Options{}), gitserver.Start(t).NewRepo("infra")
	w.TypeScriptLife(repo, func(edit func(*spec)) {
		w.Stack("site", fromGit(repo.HTTPURL(), "main"), harness.UseRegistry(registry), harness.UsePassphrase, edit)
	}, func() {
		w.KillContainer(w.Worker)
		w.Revive(w.Worker)
	})
}

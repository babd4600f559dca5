package bench

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/npmregistry"
)

// requireNodeHost skips a benchmark that would measure the tests' own host. A skip's own message shows only with -v.
func requireNodeHost(b *testing.B) {
	var why string
	if _, err := exec.LookPath(harness.NodeHost); err != nil {
		why = fmt.Sprintf("%s is not on the PATH. It comes with Pulumi's own distribution", harness.NodeHost)
	} else if !toolchain.FromPath(harness.NodeHost) {
		why = fmt.Sprintf("the tests' host would take the place of yours. Set %s=%s", toolchain.FromPathVariable, harness.NodeHost)
	} else {
		return
	}
	fmt.Printf("TypeScript edited: skipped, as %s.\n", why)
	b.SkipNow()
}

// BenchmarkTypeScript measures an edit of a TypeScript program with warm caches, against the bare CLI in a warm checkout.
func BenchmarkTypeScript(b *testing.B) {
	requireNodeHost(b)
	const name = "site"
	w := start(b)
	registry := npmregistry.Start(b, npmregistry.Options{})
	bare, ready := floor{b, w, b.TempDir()}, watch(b, w)
	files, repo := harness.TypeScriptProject(b, "."), gitserver.Start(b).NewRepo(name)

	checkout := filepath.Join(bare.dir, name)
	require.NoError(b, os.Mkdir(checkout, 0o700))
	for file, content := range files {
		require.NoError(b, os.WriteFile(filepath.Join(checkout, file), []byte(content), 0o600))
	}
	install := w.Command("npm", "install", "--no-audit", "--no-update-notifier", "--registry", registry.URL)
	install.Dir = checkout
	output, err := install.CombinedOutput()
	require.NoError(b, err, string(output))
	bare.pulumi(name, "stack", "init")
	bare.pulumi(name, "up", "--yes", "--skip-preview")

	commit := repo.Commit("main", files)
	w.Stack(name, harness.UseRegistry(registry), func(s *pulumiv1.StackSpec) { s.ProgramRef, s.ProjectRepo, s.Commit = nil, repo.HTTPURL(), commit })
	w.AwaitReady(name)

	var ours, theirs series
	steps := breakdown{}
	for _, greeting := range numbered("Hello ", 0, *rounds) {
		program := strings.Replace(files["index.ts"], "Hello", greeting, 1)
		require.NoError(b, os.WriteFile(filepath.Join(checkout, "index.ts"), []byte(program), 0o600))
		theirs = append(theirs, timed(func() { bare.pulumi(name, "up", "--yes", "--skip-preview") }))

		commit := repo.Commit("main", harness.Files{"index.ts": program})
		ours = append(ours, timed(func() {
			w.Edit(name, func(s *pulumiv1.StackSpec) { s.Commit = commit })
			ready.await(commit, name)
		}))
		steps.add(b, w, name, ours[len(ours)-1])
	}

	table(comparisonHeading, comparison("TypeScript edited", theirs, ours))
	rows := []string{"median milliseconds\tTypeScript edited"}
	for _, step := range slices.Sorted(maps.Keys(steps)) {
		rows = append(rows, fmt.Sprintf("%s\t%.0f", step, 1000*steps[step].median()))
	}
	table(rows...)
}

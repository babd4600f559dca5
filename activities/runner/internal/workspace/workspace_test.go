package workspace

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/tests/gitserver"
)

type download struct {
	Workspace

	warnings []string
}

func downloadGit(t *testing.T, git gitrepo.Source, dir string, triggerPaths ...string) (*download, *engine.Job, error) {
	job := &runnerapi.Job{
		Fetch: &contract.FetchRequest{}, Inputs: &snapshot.Inputs{Engine: pulumiopts.Engine, Dir: dir}, Paths: layout.Beneath(t.TempDir()),
		Source: &snapshot.Source{Location: fetch.Location{Git: &git}, TriggerPaths: triggerPaths}, Settings: runnerapi.Settings{MaxSourceBytes: 1 << 20},
	}
	fetching, laidOut := &download{}, &engine.Job{}
	fetching.Workspace = Workspace{Job: job, Reporter: report.New(io.Discard, mask.New()), Warn: func(_ contract.Reason, message string) {
		fetching.warnings = append(fetching.warnings, message)
	}}
	return fetching, laidOut, fetching.Download(t.Context(), laidOut)
}

func TestUnreachableSubmoduleStopsOnlyAProjectThatUsesIt(t *testing.T) {
	server := gitserver.Start(t)
	infra, lib := server.NewRepo("infra"), server.NewRepo("lib")
	base := infra.Apply("main", gitserver.File("stacks/app/Pulumi.yaml", "name: app"), gitserver.Submodules(
		gitserver.Submodule{Path: "vendor/gone", URL: "../gone.git", Commit: strings.Repeat("ab", 20)},
		gitserver.Submodule{Path: "vendor/lib", URL: "../lib.git", Commit: lib.Commit("main", map[string]string{"main.py": `open("../gone/data")`})},
	))
	program := func(text string) gitserver.Change { return gitserver.File("stacks/app/src/index.ts", text) }

	for name, test := range map[string]struct {
		dir, trigger string
		change       gitserver.Change
		used         bool
	}{
		"elsewhere":             {trigger: "**/*.ts", change: program(`import "../util"; root("../.."); read("../../vendor/gone2", "vendor/gone"); f(...vendor)`)},
		"named in a document":   {change: gitserver.File("stacks/app/README.md", "[See](../../vendor/gone)")},
		"within the project":    {dir: "/", used: true},
		"around the project":    {dir: "vendor/gone/stack", used: true},
		"a trigger path":        {trigger: "/vendor/gone/**/*.sql", used: true},
		"behind a link":         {change: gitserver.Symlink("stacks/app/data", "../../vendor/gone/data"), used: true},
		"named from the folder": {change: program(`glob("../../vendor/gone/*.sql")`), used: true},
		"named from the file":   {change: program("readdir(`${__dirname}/../../../vendor/gone`)"), used: true},
		"named in pieces":       {change: program(`path.join(__dirname, '..', '..', '..', 'vendor', 'gone', name)`), used: true},
		"named by another":      {change: program(`run("../../vendor/lib")`), used: true},
	} {
		t.Run(name, func(t *testing.T) {
			infra.Git("update-ref", "refs/heads/main", base)
			git := gitrepo.Source{URL: infra.HTTPURL(), Commit: infra.Apply("main", test.change)}
			fetching, job, err := downloadGit(t, git, cmp.Or(test.dir, "stacks/app"), strings.Fields(test.trigger)...)
			if test.used {
				assert.ErrorContains(t, err, `Cannot fetch the submodule "vendor/gone"`)
				assert.ErrorContains(t, err, "update = none")
				return
			}
			require.NoError(t, err)
			assert.FileExists(t, filepath.Join(job.Root, "vendor/lib/main.py"))
			_, err = os.ReadDir(filepath.Join(job.Root, "vendor/gone"))
			assert.Error(t, err, "it must not pass for an empty folder")
			assert.Contains(t, fetching.Missing(), `the submodule "vendor/gone"`)
			assert.Len(t, fetching.warnings, 1)
			changes, err := exec.CommandContext(t.Context(), "git", "-C", job.Root, "status", "--porcelain").CombinedOutput()
			assert.NoError(t, err)
			assert.Empty(t, string(changes), "a program may put `git describe --dirty` into a tag")
		})
	}
}

func TestOnlyALimitOnBytesIsBlamedOnTheFlag(t *testing.T) {
	repo := gitserver.Start(t).NewRepo("infra")
	_, _, err := downloadGit(t, gitrepo.Source{URL: repo.HTTPURL(), Commit: repo.Commit("main", map[string]string{"large": strings.Repeat("0", 2<<20)})}, "")
	assert.ErrorContains(t, err, "--max-source-bytes")

	// A thousand copies of one folder, whose entries have no content to read.
	var entries, copies gitserver.Change
	for i := range 1000 {
		entries += gitserver.Gitlink(fmt.Sprint("folder/", i), strings.Repeat("ab", 20))
		copies += gitserver.Change(fmt.Sprintf("C folder copy%d\n", i))
	}
	repo.Apply("main", gitserver.Removal("large"), entries)
	_, _, err = downloadGit(t, gitrepo.Source{URL: repo.HTTPURL(), Commit: repo.Apply("main", copies)}, "")
	require.ErrorContains(t, err, "1000000 files")
	assert.NotContains(t, err.Error(), "--max-source-bytes")

	_, _, err = downloadGit(t, gitrepo.Source{URL: gitserver.EndlessRefs(t), Commit: strings.Repeat("ab", 20)}, "")
	require.ErrorContains(t, err, "the list of refs exceeds the limit of 32 MiB")
	assert.NotContains(t, err.Error(), "--max-source-bytes")
}

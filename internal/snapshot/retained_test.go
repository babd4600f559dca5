package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func TestWhat010RetainedIsWholeUnlessItLacksAProgram(t *testing.T) {
	for name, test := range map[string]struct {
		runtime, file  string
		refetch, whole bool
	}{
		"a stub of a Node project":    {runtime: "nodejs", file: "infra/Pulumi.yaml"},
		"a stub of a YAML project":    {runtime: "yaml", file: "infra/Pulumi.yaml", whole: true},
		"a project with runProgram":   {runtime: "nodejs", file: "index.ts", whole: true},
		"a YAML project too large":    {runtime: "yaml", file: "Pulumi.yaml", refetch: true},
		"a module":                    {file: "main.tf", whole: true},
		"a module that was too large": {file: "backend.tf", refetch: true},
	} {
		archive, err := tarball.PackFiles(map[string][]byte{test.file: []byte("content")})
		require.NoError(t, err)
		retained := Retained{Archive: archive, Refetch: test.refetch}
		assert.Equal(t, test.whole, retained.Whole(contract.Fetched{Runtime: test.runtime}), name)
	}
}

package gitremote_test

import (
	"testing"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/tests/gitserver"
)

// Azure DevOps refuses a client that does not ask for multi_ack.
func TestMultiACKIsNotHidden(t *testing.T) {
	repo := gitserver.Start(t).NewRepo("infra")
	repo.Commit("main", map[string]string{"a": "1"})
	conn, err := gitremote.Connect(t.Context(), repo.HTTPURL(), gitremote.Auth{})
	require.NoError(t, err)
	defer conn.Close()
	assert.True(t, conn.Refs.Capabilities.Supports(capability.MultiACKDetailed))
	assert.False(t, conn.Refs.Capabilities.Supports(capability.ThinPack), "go-git cannot store a thin pack")
}

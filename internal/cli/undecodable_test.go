package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestAStatusThatDoesNotDecodeHidesNoObject(t *testing.T) {
	bad := unstructure(t, stack("bad", failing))
	require.NoError(t, unstructured.SetNestedSlice(bad.Object, []any{map[string]any{"name": "run", "startedAt": "2030-01-02t03:04:05z"}}, "status", "history"))
	c := newCluster(t, bad, stack("good", ready))

	list := c.expect(0, "list")
	assert.Contains(t, list, "good")
	assert.Contains(t, list, "bad")
	why, _ := c.run("why", "bad")
	assert.Contains(t, why, failing.Message)
}

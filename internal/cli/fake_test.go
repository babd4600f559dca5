package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"holdfast.dev/holdfast/internal/view/viewtest"
)

// cluster is a fake API server, with a user at a keyboard.
type cluster struct {
	*viewtest.Cluster

	t *testing.T
	// typed is what the user answers. Empty means that there is no terminal.
	typed string
}

func newCluster(t *testing.T, objects ...runtime.Object) *cluster {
	t.Helper()
	return &cluster{t: t, Cluster: viewtest.NewCluster(t, objects...)}
}

// run runs the tool in the namespace "team", and returns its output and errors together.
func (c *cluster) run(args ...string) (string, int) {
	c.t.Helper()
	kubeconfig := filepath.Join(c.t.TempDir(), "kubeconfig")
	require.NoError(c.t, os.WriteFile(kubeconfig, []byte(`{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "team"}}],
		"clusters": [{"name": "c", "cluster": {"server": "https://unused.invalid"}}]}`), 0o600))
	a := newApp("holdfast")
	a.rules.Precedence = []string{kubeconfig}
	a.now = func() time.Time { return viewtest.Now }
	a.newClient = func() (dynamic.Interface, error) { return c, nil }
	a.interactive = func(any) bool { return c.typed != "" }

	var output bytes.Buffer
	root := newRoot(a)
	root.SetArgs(args)
	root.SetIn(strings.NewReader(c.typed))
	root.SetOut(&output)
	root.SetErr(&output)
	code := execute(c.t.Context(), root)
	return output.String(), code
}

func (c *cluster) expect(code int, args ...string) string {
	c.t.Helper()
	output, got := c.run(args...)
	require.Equal(c.t, code, got, output)
	return output
}

package statecopy

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/snapshot"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

// sizes grow and shrink across the boundaries of parts.
var sizes = []struct{ bytes, secrets int }{{10, 1}, {2<<20 + 1, 3}, {1 << 20, 1}, {2 << 20, 2}, {5, 1}}

func count(t *testing.T, cluster client.Client) int {
	var secrets corev1.SecretList
	require.NoError(t, cluster.List(t.Context(), &secrets))
	return len(secrets.Items)
}

func TestACopyOfAnySizeIsReadBackAndLeavesNoParts(t *testing.T) {
	store := Store{Client: fake.NewClientBuilder().Build(), Namespace: "system"}
	for _, size := range sizes {
		require.NoError(t, store.Put(t.Context(), Copy{ObjectMeta: metav1.ObjectMeta{Name: "state"}, State: noise(size.bytes)}))
		copied, err := store.Get(t.Context(), "state")
		require.NoError(t, err)
		assert.Equal(t, Digest(noise(size.bytes)), Digest(copied.State))
		assert.Equal(t, size.secrets, count(t, store.Client))
	}
	require.NoError(t, store.Delete(t.Context(), "state"))
	assert.Zero(t, count(t, store.Client))
}

func TestAnOriginalOfAnySizeIsReadBackAndLeavesNoParts(t *testing.T) {
	cluster, original := fake.NewClientBuilder().Build(), NewOriginal("team", "tfstate-default-app", nil)
	for _, size := range sizes {
		require.NoError(t, original.Write(t.Context(), cluster, noise(size.bytes)))
		var err error
		original, err = ReadOriginal(t.Context(), cluster, "team", "tfstate-default-app")
		require.NoError(t, err)
		assert.Equal(t, Digest(noise(size.bytes)), Digest(original.State))
		assert.Equal(t, size.secrets, count(t, cluster))
	}
}

func TestWhatIsKnownOfAStateWithoutItsEngine(t *testing.T) {
	pack := func(text string) []byte { return snapshot.Compress([]byte(text)) }
	full := pack(`{"resources": [{"type": "a"}]}`)
	for name, test := range map[string]struct {
		state        []byte
		whole, empty bool
	}{
		"with a resource": {full, true, false},
		"with none":       {pack(`{"resources": []}`), true, true},
		"encrypted":       {pack(`{"encrypted_data": "abc"}`), true, false},
		"cut":             {full[:len(full)/2], false, false},
		"never written":   {nil, false, true},
	} {
		assert.Equal(t, test.whole, Intact(test.state), name)
		assert.Equal(t, test.empty, Empty(test.state), name)
	}
}

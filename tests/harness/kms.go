package harness

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
)

// sharedKey is the KMS key of a package whose TestMain is MainWithKMS.
var sharedKey struct {
	wanted   bool
	once     sync.Once
	provider string
	stop     func()
}

// MainWithKMS is Main for a package that runs Pulumi many times. Its Stacks keep their secrets under
// a key in moto, because every pulumi process spends up to a second of CPU on a passphrase.
func MainWithKMS(m *testing.M) {
	sharedKey.wanted = true
	Main(m)
}

// UsePassphrase gives a Stack of such a package Pulumi's own default, a passphrase.
func UsePassphrase(spec *pulumiv1.StackSpec) { spec.SecretsProvider = "" }

// secretsProvider is that of a new Stack. It is empty for a passphrase.
func secretsProvider(tb testing.TB) string {
	tb.Helper()
	if !sharedKey.wanted {
		return ""
	}
	sharedKey.once.Do(func() {
		address, stop, err := runMoto(workDir)
		require.NoError(tb, err)
		sharedKey.stop = stop
		sharedKey.provider = (&Moto{URL: address, t: tb}).KMSKey() + "&endpoint=" + address
	})
	require.NotEmpty(tb, sharedKey.provider, "an earlier test could not create the KMS key")
	return sharedKey.provider
}

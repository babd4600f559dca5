package pulumi

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// streamOf begins each step, which is written in JSON.
func streamOf(t *testing.T, planning bool, events ...string) *stream {
	t.Helper()
	s := newStream(&observer{})
	for _, text := range events {
		event := apitype.StepEventMetadata{URN: thingURN, Type: "cloud:index:Thing"}
		require.NoError(t, json.Unmarshal([]byte(text), &event))
		s.begin(event, planning)
	}
	require.NoError(t, s.finish(nil))
	return s
}

func TestAComponentCountsThoughItsStepHasNoEnd(t *testing.T) {
	for _, planning := range []bool{true, false} {
		assert.Equal(t, contract.Counts{Create: 1}, streamOf(t, planning, `{"op": "create", "new": {}}`).counts())
	}
	assert.Zero(t, streamOf(t, false, `{"op": "create", "new": {"custom": true}}`).counts(), "the step may yet fail")
}

func TestVersionsOfSeveralProvidersOfOnePackage(t *testing.T) {
	e, _ := script(t, "").engine().(*pulumiEngine)
	require.NoError(t, e.open(t.Context()))
	register := func(urn, name, inputs string) string {
		return fmt.Sprintf(`{"op": "same", "urn": %q, "type": "pulumi:providers:%s", "new": {"inputs": %s}}`, urn, name, inputs)
	}
	use := func(urn string) string { return fmt.Sprintf(`{"op": "same", "provider": "%s::id"}`, urn) }
	versions, err := e.providerVersions(streamOf(t, true,
		register("a", "cloud", `{"version": "2.0.0"}`), register("b", "cloud", `{"version": "1.0.0"}`), register("unused", "cloud", `{"version": "0.1.0"}`),
		register("c", "dns", `{"version": "3.0.0", "__internal": {"name": "terraform-provider", "version": "1.1.0", "parameterization": "e30="}}`),
		register("d", "pulumi", `{}`), use("a"), use("b"), use("c"), use("d")).preview.Providers.InUse())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"cloud": "1.0.0, 2.0.0", "dns": "3.0.0 through terraform-provider 1.1.0"}, versions)
}

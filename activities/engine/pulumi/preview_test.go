package pulumi

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// The events here have what the local cloud's provider and YAML programs cannot produce. tests/conformance has the rest.
var signs = strings.NewReplacer(
	"URN", `"`+thingURN+`"`, "SECRET", fmt.Sprintf(`{%q: %q, "ciphertext": "[secret]"}`, sig.Key, sig.Secret),
	"UNKNOWN", `"`+sig.UnknownStringValue+`"`, "REFERENCE", fmt.Sprintf("%q: %q", sig.Key, sig.ResourceReference),
	"ASSET", fmt.Sprintf("%q: %q", sig.Key, sig.AssetSig), "ARCHIVE", fmt.Sprintf("%q: %q", sig.Key, sig.ArchiveSig))

// streamOf begins each step, which is written in JSON with the words of signs.
func streamOf(t *testing.T, planning bool, events ...string) *stream {
	t.Helper()
	s := newStream(&observer{})
	for _, text := range events {
		event := apitype.StepEventMetadata{URN: thingURN, Type: "cloud:index:Thing"}
		require.NoError(t, json.Unmarshal([]byte(signs.Replace(text)), &event))
		s.begin(event, planning)
	}
	require.NoError(t, s.finish(nil))
	return s
}

func onlyChange(t *testing.T, event string) plandoc.Change {
	t.Helper()
	changes := plandoc.New(plandoc.Document{Changes: streamOf(t, true, event).preview.steps.changes()}).Changes
	require.Len(t, changes, 1)
	return changes[0]
}

func TestValuesOfEveryKind(t *testing.T) {
	after, err := json.Marshal(onlyChange(t, `{"op": "create", "new": {"inputs": {
		"__provider": "code", "__defaults": [], "files": {"__init__.py": null, "__defaults": ["a"]}, "list": [UNKNOWN, SECRET],
		"login": "app:[secret]", "backend": "https://[credential]@host",
		"bundle": {ARCHIVE, "hash": "1f", "assets": {"a": {ASSET, "hash": "2e", "text": "<contents elided>"}, "b": {ASSET, "text": "key = [secret]"}}},
		"new": {REFERENCE, "urn": "a", "id": ""}, "old": {REFERENCE, "urn": "b", "id": "i-1"}, "component": {REFERENCE, "urn": "c"}
	}}}`).After)
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"files": {"__init__.py": null}, "list": [{"$unknown": true}, {"$secret": "[secret]"}],
		"login": {"$secret": "app:[secret]"}, "backend": {"$secret": "https://[secret]@host"},
		"bundle": {"hash": "1f", "assets": {"a": {"hash": "2e"}, "b": {"text": {"$secret": "key = [secret]"}}}},
		"new": {"urn": "a", "id": {"$unknown": true}}, "old": {"urn": "b", "id": "i-1"}, "component": {"urn": "c"}
	}`, string(after))
}

func TestTheProvidersDiffAddsWhatTheInputsDoNotShow(t *testing.T) {
	const same = `"data": SECRET, "kept": SECRET, "ports": [{"to": 80}]`
	c := onlyChange(t, `{"op": "replace", "keys": ["data", "tags", "zone"],
		"old": {"urn": URN, "inputs": {`+same+`, "tags": {"a b": "1"}, "__provider": "old"}, "outputs": {"ports": [{"to": 22, "more": 1}]}},
		"new": {"inputs": {`+same+`, "tags": {"a b": "2"}, "__provider": "new"}},
		"detailedDiff": {"data.password": {"diffKind": "update-replace"}, "ports[0].to": {"diffKind": "update"},
			"tags[\"a b\"]": {"diffKind": "update-replace"}, "__provider": {"diffKind": "update"}, "odd[": {"diffKind": "add"}}}`)
	assert.Equal(t, []plandoc.Path{`["odd["]`, "__provider", "data", "ports[0].to", `tags["a b"]`}, c.Paths)
	assert.Equal(t, []plandoc.Path{"data", `tags["a b"]`, "zone"}, c.ReplacePaths)
	assert.Equal(t, "22", c.Before.Fields["ports"].Item(0).Fields["to"].Text, "the refresh left the drift in the outputs alone")

	c = onlyChange(t, `{"op": "update", "diffs": ["data"], "old": {"urn": URN, "inputs": {`+same+`}}, "new": {"inputs": {`+same+`}}}`)
	assert.Equal(t, []plandoc.Path{"data"}, c.Paths)
}

func TestTheDigestCoversWhatTheDocumentLacks(t *testing.T) {
	digest := func(code, region string, suffixes ...string) []byte {
		var previews []*preview
		for _, suffix := range suffixes {
			previews = append(previews, streamOf(t, true,
				fmt.Sprintf(`{"op": "create", "new": {"inputs": {"__provider": %q, "metadata": {"name": "a-%s"}}}}`, code, suffix),
				fmt.Sprintf(`{"op": "create", "urn": "p", "type": "pulumi:providers:cloud", "new": {"inputs": {"region": %q}}}`, region)).preview)
		}
		previews[1].compareWith(previews[0])
		return previews[1].steps.digest()
	}
	reviewed := digest("code", "north", "1f", "2e")
	assert.Equal(t, reviewed, digest("code", "north", "3d", "4c"))
	assert.NotEqual(t, reviewed, digest("other code", "north", "1f", "2e"))
	assert.NotEqual(t, reviewed, digest("code", "south", "1f", "2e"))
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
		register("d", "pulumi", `{}`), use("a"), use("b"), use("c"), use("d")).preview.providers.inUse())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"cloud": "1.0.0, 2.0.0", "dns": "3.0.0 through terraform-provider 1.1.0"}, versions)
}

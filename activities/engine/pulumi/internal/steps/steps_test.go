package steps

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/plandoc"
)

const thingURN = "urn:pulumi:dev::app::cloud:index:Thing::subnet"

// The events here have what the local cloud's provider and YAML programs cannot produce. tests/conformance has the rest.
var signs = strings.NewReplacer(
	"URN", `"`+thingURN+`"`, "SECRET", fmt.Sprintf(`{%q: %q, "ciphertext": "[secret]"}`, sig.Key, sig.Secret),
	"UNKNOWN", `"`+sig.UnknownStringValue+`"`, "REFERENCE", fmt.Sprintf("%q: %q", sig.Key, sig.ResourceReference),
	"ASSET", fmt.Sprintf("%q: %q", sig.Key, sig.AssetSig), "ARCHIVE", fmt.Sprintf("%q: %q", sig.Key, sig.ArchiveSig))

// previewOf begins each step, which is written in JSON with the words of signs.
func previewOf(t *testing.T, events ...string) *Preview {
	t.Helper()
	p := NewPreview()
	for _, text := range events {
		event := apitype.StepEventMetadata{URN: thingURN, Type: "cloud:index:Thing"}
		require.NoError(t, json.Unmarshal([]byte(signs.Replace(text)), &event))
		p.Begin(event)
	}
	p.Steps.Sort()
	return p
}

func onlyChange(t *testing.T, event string) plandoc.Change {
	t.Helper()
	changes := plandoc.New(plandoc.Document{Changes: previewOf(t, event).Steps.Changes()}).Changes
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
		var previews []*Preview
		for _, suffix := range suffixes {
			previews = append(previews, previewOf(t,
				fmt.Sprintf(`{"op": "create", "new": {"inputs": {"__provider": %q, "metadata": {"name": "a-%s"}}}}`, code, suffix),
				fmt.Sprintf(`{"op": "create", "urn": "p", "type": "pulumi:providers:cloud", "new": {"inputs": {"region": %q}}}`, region)))
		}
		previews[1].CompareWith(previews[0])
		return previews[1].Steps.Digest()
	}
	reviewed := digest("code", "north", "1f", "2e")
	assert.Equal(t, reviewed, digest("code", "north", "3d", "4c"))
	assert.NotEqual(t, reviewed, digest("other code", "north", "1f", "2e"))
	assert.NotEqual(t, reviewed, digest("code", "south", "1f", "2e"))
}

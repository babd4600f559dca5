package publish_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/outputsecret"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestOutputsKeepTheirSensitivityAndTheirReadersDigest(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("network")
	s := f.Live(ref)
	s.Spec.Outputs = &kind.OutputsSecret{Name: "outputs"}
	outputs := snapshot.Outputs{
		"vpc":      {Value: []byte(`"vpc-0a1b"`), Shown: []byte(`"vpc-0a1b"`)},
		"zones":    {Value: []byte(`["a"]`), Shown: []byte(`["a"]`), Type: []byte(`["list","string"]`)},
		"login":    {Value: []byte(`{"password":"hunter2"}`), Shown: []byte(`{"password":"[secret]"}`)},
		"password": {Value: []byte(`"hunter2"`), Shown: []byte(`"[secret]"`)},
		"echo":     {Value: []byte(`"hunter2"`), Shown: []byte(`"hunter2"`)},
	}
	published, err := f.Publisher.Publish(t.Context(), s, contract.Record{Outputs: f.Put(ref, &outputs)})
	require.NoError(t, err)
	require.Equal(t, "outputs", published.OutputsSecret)

	var secret corev1.Secret
	require.NoError(t, f.Cluster.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "outputs"}, &secret))
	read := func() ([]snapshot.Binding, []string) {
		require.NoError(t, f.Cluster.Update(t.Context(), &secret))
		reader := refs.NewReader(f.Cluster, "team")
		bindings, err := reader.Resolve(t.Context(), []snapshot.Binding{kind.FromSecret("", "", "outputs", "")})
		require.NoError(t, err)
		return bindings, reader.PlainValues()
	}
	marked, plain := read()
	assert.Equal(t, []string{`["a"]`, `["list","string"]`, "vpc-0a1b"}, plain)

	secret.Data["vpc"] = []byte("put there by hand")
	_, plain = read()
	assert.Empty(t, plain)

	secret.Data["vpc"], secret.Annotations = []byte("vpc-0a1b"), nil
	unmarked, _ := read()
	assert.Equal(t, unmarked, marked)
}

func TestTheSecretSaysWhichOutputARenamedKeyHas(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("network")
	s := f.Live(ref)
	s.Spec.Outputs = &kind.OutputsSecret{Name: "outputs", Selected: []kind.OutputKey{{Output: "zones", Key: "vpc"}}}
	outputs := snapshot.Outputs{"zones": {Value: []byte(`["a"]`), Shown: []byte(`["a"]`), Type: []byte(`["list","string"]`)}}
	_, err := f.Publisher.Publish(t.Context(), s, contract.Record{Outputs: f.Put(ref, &outputs)})
	require.NoError(t, err)

	var secret corev1.Secret
	require.NoError(t, f.Cluster.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "outputs"}, &secret))
	entries, err := outputsecret.Read(&secret)
	require.NoError(t, err)
	assert.Equal(t, map[string]outputsecret.Entry{"zones": {Text: `["a"]`, Typed: true, Plain: true}}, entries)
}

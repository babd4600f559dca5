package resolve_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestADestroyRenewsOnlyCredentials(t *testing.T) {
	f := controllertest.New(t)
	ref, meta := f.Create("app"), metav1.ObjectMeta{Namespace: "team", Name: "values"}
	require.NoError(t, f.Cluster.Create(t.Context(), &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"value": []byte("new")}}))
	require.NoError(t, f.Cluster.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"value": "new"}}))
	bind := func(kind, scope, name string) snapshot.Binding {
		return snapshot.Binding{Name: name, Scope: scope, From: &snapshot.Origin{Kind: kind, Name: "values", Key: "value"}, Values: map[string]string{name: "old"}}
	}
	deployed := snapshot.Inputs{
		Env: []snapshot.Binding{
			bind(snapshot.FromSecret, "", "AWS_ACCESS_KEY_ID"), bind(snapshot.FromConfigMap, "", "AWS_ENDPOINT_URL"), bind(snapshot.FromSecret, "", "TF_VAR_account"),
			bind(snapshot.FromSecret, tofuopts.BackendSetting, "key"), bind(snapshot.FromSecret, tofuopts.BackendSetting, "secret_key"), bind(snapshot.FromSecret, tofuopts.BackendSetting, "secret_suffix"),
		},
		Config: []snapshot.Binding{
			bind(snapshot.FromSecret, tofuopts.Variable, "api_token"), bind(snapshot.FromSecret, tofuopts.Variable, "subscription"), bind(snapshot.FromConfigMap, tofuopts.Variable, "token_url"),
		},
	}
	deployment := contract.Deployment{Fetched: contract.Fetched{Change: contract.Change{Inputs: f.Put(ref, &deployed)}}}
	renewed := func(all bool) (names []string) {
		name, err := f.Resolver.RenewDeployed(t.Context(), ref, deployment, all)
		require.NoError(t, err)
		var inputs snapshot.Inputs
		require.NoError(t, f.Snapshots.Get(t.Context(), ref, name, &inputs))
		for _, binding := range append(inputs.Env, inputs.Config...) {
			if binding.Values[binding.Name] == "new" {
				names = append(names, binding.Name)
			}
		}
		return names
	}
	assert.Equal(t, []string{"AWS_ACCESS_KEY_ID", "secret_key", "api_token"}, renewed(false))
	assert.Len(t, renewed(true), 9)
}

func TestInputsThatAreTooLargeAreRefusedInASentence(t *testing.T) {
	f := controllertest.New(t)
	f.Snapshots.MaxBytes = 10
	_, err := f.Resolver.Store(t.Context(), f.Create("app"), &snapshot.Inputs{Engine: "tofu"})
	require.Error(t, err)
	assert.Regexp(t, `^A run's inputs snapshot is too large: \d+ bytes compressed, and the limit \(--max-snapshot-bytes\) is 10\.$`, err.Error())
}

package orphandestroy

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/internal/contract"
)

// answering answers every Get with the same JSON, which a fake cluster would refuse to store.
func answering(text string) kube.Clients {
	get := func(_ context.Context, _ client.WithWatch, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
		return json.Unmarshal([]byte(text), into)
	}
	return kube.Clients{Cluster: interceptor.NewClient(nil, interceptor.Funcs{Get: get})}
}

func TestAHalfDecodedOrphanRecordDestroysNothing(t *testing.T) {
	const text = `{"metadata": {"annotations": {"` + holdfastv1.DestroyAnnotation + `": "now"}}, "spec": {"object": {"uid": 1}, "deployment": {"format": 1}}}`
	var record holdfastv1.OrphanRecord
	require.NoError(t, json.Unmarshal([]byte(text), &record))
	assert.True(t, orphan.Decode(record).Unreadable)

	admission, err := (&Activities{Clients: answering(text)}).Admit(t.Context(), contract.OrphanRequest{Request: "now"})
	require.NoError(t, err)
	assert.Contains(t, admission.Refusal, "SpecInvalid: spec.object.uid")
}

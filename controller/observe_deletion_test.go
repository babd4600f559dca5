package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fluxartifact"
)

func (f fixture) desiredOf(s *subject) contract.Desired {
	f.t.Helper()
	deletion, err := f.observeDeletion(f.t.Context(), s)
	require.NoError(f.t, err)
	desired := contract.Desired{Policy: s.spec.Policy, Deletion: deletion}
	require.NoError(f.t, f.resolveDestroy(f.t.Context(), s, &desired))
	return desired
}

func TestATerminatingNamespaceHurriesTheTriesWithoutAnAccount(t *testing.T) {
	f := newFixture(t)
	ref := f.create("app")
	record := f.deploy(ref, &snapshot.Retained{})
	record.Deployed.Change.Inputs = f.put(ref, &snapshot.Inputs{Placement: f.live(ref).spec.Inputs.Placement})
	f.writeRecord(ref, record)
	s := f.deleteWith(ref, nil)
	assert.GreaterOrEqual(t, f.desiredOf(s).Policy.MaxBackoff, 10*time.Minute)

	require.NoError(t, f.cluster.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ref.Namespace}}))
	desired := f.desiredOf(s)
	assert.Nil(t, desired.Deletion.Obstacle)
	assert.Equal(t, 10*time.Second, desired.Policy.MaxBackoff)
}

func TestADestroyUsesThePresentRevisionOnlyIfItIsNamedAndNeeded(t *testing.T) {
	present := source.Spec{Artifact: &fluxartifact.Artifact{Digest: "v2"}}
	for name, test := range map[string]struct {
		retention contract.Retention
		named     string
		source    source.Spec
		used      bool
	}{
		"named":              {contract.RetainedNothing, "v2", present, true},
		"not named":          {contract.RetainedNothing, "", present, false},
		"another is named":   {contract.RetainedNothing, "v3", present, false},
		"there is no source": {contract.RetainedNothing, "v2", source.Spec{}, false},
		"all is retained":    {contract.RetainedAll, "v2", present, false},
	} {
		f := newFixture(t)
		ref := f.create("app")
		record := f.deploy(ref, &snapshot.Retained{})
		record.Deployed.Retention = test.retention
		f.writeRecord(ref, record)
		s := f.deleteWith(ref, map[string]string{holdfastv1.DestroyRevisionAnnotation: test.named})
		s.spec.Source = test.source

		desired := f.desiredOf(s)
		assert.Equal(t, test.used, desired.Deletion.FromSpec, name)
		assert.Equal(t, test.used, desired.Change.Revision == "v2", name)
		assert.NotEmpty(t, desired.Deletion.DeployedInputs, "%s: the deployment still has its snapshots", name)
		assert.Equal(t, record.Deployed.Change.Inputs, desired.Change.Inputs, "the inputs are those that were deployed")
	}
}

package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func planForget(t *testing.T, cluster client.Client, state []byte) (*Storage, contract.RunRequest, contract.Result) {
	s := &Storage{Snapshots: &snapshot.Store{Client: cluster, Namespace: "system", MaxBytes: 1}}
	request := contract.RunRequest{
		Object: contract.ObjectRef{Namespace: "team", UID: "uid"}, Operation: contract.PlanOperation,
		StackOperation: &contract.StackOperation{UID: "operation", Action: contract.ActionForget},
	}
	planned := contract.Result{Outcome: contract.Succeeded, Planned: &contract.Planned{ID: "plan", StateBackup: "forged"}}
	return s, request, s.SaveRun(t.Context(), request, "", runnerapi.Result{Result: planned, StateBackup: state})
}

func TestAnOperationGoesOnOnlyWhileItsBackupIsWhole(t *testing.T) {
	noise := make([]byte, 2*corev1.MaxSecretSize)
	_, _ = rand.Read(noise)
	state, cluster := snapshot.Compress(noise), fake.NewFakeClient()
	s, request, result := planForget(t, cluster, state)
	require.Equal(t, contract.Succeeded, result.Outcome, result.Message)
	stored, err := s.copies().GetBackup(t.Context(), result.Planned.StateBackup)
	require.NoError(t, err)
	assert.Equal(t, state, stored)

	request.Operation, request.Reviewed = contract.Operate, *result.Planned
	require.NoError(t, s.LoadStates(t.Context(), &runnerapi.Job{Run: &request}, ""))
	var secrets corev1.SecretList
	require.NoError(t, cluster.List(t.Context(), &secrets))
	require.Len(t, secrets.Items, 3)
	require.NoError(t, cluster.Delete(t.Context(), &secrets.Items[2]))
	assert.ErrorContains(t, s.LoadStates(t.Context(), &runnerapi.Job{Run: &request}, ""), "is gone or damaged")
}

func TestThereIsNoPlanWithoutItsBackup(t *testing.T) {
	quota := apierrors.NewForbidden(corev1.Resource("secrets"), "", errors.New("exceeded quota"))
	full := interceptor.NewClient(fake.NewClientBuilder().Build(), interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return quota },
	})
	_, _, result := planForget(t, full, snapshot.Compress([]byte("{}")))
	assert.Equal(t, contract.Failed, result.Outcome)
	assert.Nil(t, result.Planned)
	assert.Contains(t, result.Message, "exceeded quota")

	_, _, result = planForget(t, full, nil)
	assert.Equal(t, &contract.Planned{ID: "plan"}, result.Planned, "a stack with no state needs no backup")
}

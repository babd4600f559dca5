package view_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

var (
	errForbidden = apierrors.NewForbidden(corev1.Resource("any"), "", errors.New("no"))
	errNotServed = apierrors.NewNotFound(corev1.Resource("any"), "")
)

func TestFindAndListAmongKinds(t *testing.T) {
	other := viewtest.Stack("app", viewtest.Running)
	other.SetGroupVersionKind(kinds.Terraform.GroupVersionKind())
	c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready), other)
	find := func(name string) (*view.Object, error) {
		return c.Reader().Find(t.Context(), kinds.All(), "team", name)
	}
	list := func() (view.Listing, error) { return c.Reader().List(t.Context(), view.Scope{}) }
	_, err := find("app")
	assert.Equal(t, view.Ambiguous, view.CodeOf(err))

	c.Refuse("terraforms", errForbidden)
	found, err := find("app")
	require.NoError(t, err)
	assert.Equal(t, viewtest.Ref("app"), found.Ref)
	_, err = find("typo")
	assert.Equal(t, &view.NotFoundError{Namespace: "team", Name: "typo", Denied: []error{errForbidden}}, err)
	listing, err := list()
	require.NoError(t, err)
	assert.Len(t, listing.Objects, 1)
	require.Len(t, listing.Forbidden, 1)
	assert.Equal(t, "Terraform", listing.Forbidden[0].Name)

	c.Refuse("*", errForbidden)
	_, err = find("app")
	assert.ErrorIs(t, err, errForbidden)
	_, err = list()
	assert.ErrorIs(t, err, errForbidden)

	c.Refuse("*", errNotServed)
	_, err = list()
	assert.Equal(t, view.NotInstalled, view.CodeOf(err))
}

func TestAStatusThatDoesNotDecodeHidesNoObject(t *testing.T) {
	bad := viewtest.Unstructured(t, viewtest.Stack("bad", viewtest.Failing))
	require.NoError(t, unstructured.SetNestedSlice(bad.Object, []any{map[string]any{"name": "run", "startedAt": "2030-01-02t03:04:05z"}}, "status", "history"))
	listing, err := viewtest.NewCluster(t, bad, viewtest.Stack("good", viewtest.Ready)).Reader().List(t.Context(), view.Scope{})
	require.NoError(t, err)
	require.Len(t, listing.Objects, 2)
	assert.Equal(t, viewtest.Failing.Message, listing.Objects[0].State().Message)
}

func TestPlanSaysWhyItHasNoValues(t *testing.T) {
	outline := viewtest.PlanConfigMap("create bucket")
	read := func(c *viewtest.Cluster) (view.Plan, error) { return c.Reader().Plan(t.Context(), c.Get("app")) }
	for secret, want := range map[string]view.NoValues{"": view.ValuesNotStored, "app-plan": view.ValuesGone} {
		outline.Data[holdfastv1.PlanSecretKey] = secret
		plan, err := read(viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Planned), outline))
		require.NoError(t, err)
		assert.Equal(t, want, plan.NoValues)
		assert.Equal(t, "create bucket", plan.Text)
	}

	outline.Data[holdfastv1.PlanIDKey] = "plan-def"
	for want, objects := range map[view.Code][]runtime.Object{
		view.NoPlan:       {viewtest.Stack("app", viewtest.Ready)},
		view.PlanTextGone: {viewtest.Stack("app", viewtest.Ready, viewtest.Planned)},
		view.PlanReplaced: {viewtest.Stack("app", viewtest.Ready, viewtest.Planned), outline},
	} {
		_, err := read(viewtest.NewCluster(t, objects...))
		assert.Equal(t, want, view.CodeOf(err))
	}
}

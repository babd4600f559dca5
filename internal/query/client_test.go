package query_test

import (
	"errors"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func clientOf(c *viewtest.Cluster) query.Client {
	return query.Client{Cluster: c, Namespace: viewtest.Namespace}
}

func own(kind, name string) (metav1.TypeMeta, metav1.ObjectMeta) {
	return metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: kind}, metav1.ObjectMeta{Namespace: viewtest.Namespace, Name: name}
}

func TestRunsArePagedUpToTheLimit(t *testing.T) {
	c := viewtest.NewCluster(t)
	var limits []int32
	c.Answer(func(q holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
		limits = append(limits, q.Spec.Runs.Limit)
		page := viewtest.Archived(runrecord.Run{}, runrecord.Run{})
		if len(q.Spec.Continue) < 2 {
			page.Continue = q.Spec.Continue + "x"
		}
		return page, nil
	})
	runs, err := clientOf(c).Runs(t.Context(), holdfastv1.RunFilter{Limit: 4})
	require.NoError(t, err)
	assert.Len(t, runs, 4)
	assert.Equal(t, []int32{4, 2}, limits)
	assert.Equal(t, []string{"create", "delete", "create", "delete"}, c.Writes())

	runs, err = clientOf(c).Runs(t.Context(), holdfastv1.RunFilter{})
	require.NoError(t, err)
	assert.Len(t, runs, 6)
}

func TestALogIsReadOnePageAtATime(t *testing.T) {
	var chunks []runtime.Object
	for i := range 3 {
		chunk := &holdfastv1.RunLog{}
		chunk.TypeMeta, chunk.ObjectMeta = own("RunLog", "page"+strconv.Itoa(i))
		chunks = append(chunks, chunk)
	}
	c := viewtest.NewCluster(t, chunks...)
	var steps []string
	c.Answer(func(q holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
		steps = append(steps, "ask")
		n := len(q.Spec.Continue)
		return holdfastv1.StackQueryStatus{
			Result: holdfastv1.QueryAnswered, RunLogs: []string{"page" + strconv.Itoa(n)}, Continue: []string{"x", "xx", ""}[n], LogLost: n == 1,
		}, nil
	})
	read := func() (bool, error) {
		return clientOf(c).Log(t.Context(), holdfastv1.RunRef{}, func(chunk *holdfastv1.RunLog) error {
			steps = append(steps, chunk.Name)
			return nil
		})
	}
	lost, err := read()
	require.NoError(t, err)
	assert.True(t, lost)
	assert.Equal(t, []string{"ask", "page0", "ask", "page1", "ask", "page2"}, steps)

	c.Refuse("runlogs", apierrors.NewForbidden(query.Resource.GroupResource(), "", errors.New(`User "jo" cannot get resource "runlogs"`)))
	_, err = read()
	assert.ErrorIs(t, err, query.ErrForbidden)
	assert.EqualError(t, err, "you lack the right to get runlogs.holdfast.dev in the namespace team")
}

func TestEachFailureHasItsReason(t *testing.T) {
	resource := query.Resource.GroupResource()
	for message, test := range map[string]struct {
		result  holdfastv1.QueryResult
		refusal error
		reason  error
	}{
		"this installation has no archive": {result: holdfastv1.QueryNoArchive, reason: query.ErrNoArchive},
		"the archive cannot be read":       {result: holdfastv1.QueryArchiveDown, reason: query.ErrArchiveDown},
		"not found":                        {result: holdfastv1.QueryNotFound, reason: query.ErrNotFound},
		"the query failed":                 {result: "OfALaterRelease", reason: query.ErrFailed},
		"you lack the right to create stackqueries.holdfast.dev in the namespace team": {
			refusal: apierrors.NewForbidden(resource, "", errors.New(`User "jo" cannot create resource`)), reason: query.ErrForbidden,
		},
		"exceeded quota":                    {refusal: apierrors.NewForbidden(resource, "", errors.New("exceeded quota")), reason: query.ErrForbidden},
		"does not serve the kind":           {refusal: apierrors.NewNotFound(resource, ""), reason: query.ErrNoArchive},
		"the namespace team does not exist": {refusal: apierrors.NewNotFound(corev1.Resource("namespaces"), "team"), reason: query.ErrNotFound},
	} {
		c := viewtest.NewCluster(t)
		c.Answer(func(holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) {
			return holdfastv1.StackQueryStatus{Result: test.result}, test.refusal
		})
		_, err := clientOf(c).Run(t.Context(), holdfastv1.RunRef{})
		assert.ErrorIs(t, err, test.reason)
		assert.ErrorContains(t, err, message)
	}
}

func TestWaitingForTheAnswer(t *testing.T) {
	answered := &holdfastv1.StackQuery{Status: holdfastv1.StackQueryStatus{Result: holdfastv1.QueryAnswered, Addresses: []string{"a.b"}}}
	answered.TypeMeta, answered.ObjectMeta = own("StackQuery", "query-1")
	ask := func(t *testing.T, prepare func(*viewtest.Cluster)) ([]string, error) {
		c := viewtest.NewCluster(t)
		c.AlwaysAnswer(holdfastv1.StackQueryStatus{})
		prepare(c)
		addresses, err := clientOf(c).Addresses(t.Context(), holdfastv1.StackRef{})
		assert.Equal(t, []string{"create", "delete"}, c.Writes())
		return addresses, err
	}
	synctest.Test(t, func(t *testing.T) {
		addresses, err := ask(t, func(c *viewtest.Cluster) { c.ThenBecomes(answered) })
		require.NoError(t, err)
		assert.Equal(t, []string{"a.b"}, addresses)

		addresses, err = ask(t, func(c *viewtest.Cluster) {
			c.PrependWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) { return true, nil, errors.New("no watch") })
			require.NoError(t, c.Tracker().Create(query.Resource, viewtest.Unstructured(t, answered), viewtest.Namespace))
		})
		require.NoError(t, err)
		assert.Equal(t, []string{"a.b"}, addresses)

		_, err = ask(t, func(*viewtest.Cluster) {})
		assert.ErrorIs(t, err, query.ErrNoAnswer)
		assert.ErrorContains(t, err, "did not answer within 15s")
	})
}

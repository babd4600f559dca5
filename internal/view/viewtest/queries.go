package viewtest

import (
	"encoding/json"

	"github.com/stretchr/testify/assert"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runrecord"
)

// Answer has a controller answer every later StackQuery at once. An error refuses the query's creation.
func (c *Cluster) Answer(answer func(holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error)) {
	c.PrependReactor("create", query.Resource.Resource, func(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
		var asked holdfastv1.StackQuery
		created := action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured) //nolint:forcetypeassert // The client is dynamic.
		assert.NoError(c.t, runtime.DefaultUnstructuredConverter.FromUnstructured(created.Object, &asked))
		asked.Name = asked.GenerateName + "1"
		asked.Status, err = answer(asked)
		return true, Unstructured(c.t, &asked), err
	})
}

// AlwaysAnswer is Answer with one status for all questions.
func (c *Cluster) AlwaysAnswer(status holdfastv1.StackQueryStatus) {
	c.Answer(func(holdfastv1.StackQuery) (holdfastv1.StackQueryStatus, error) { return status, nil })
}

// Archived is the answer that has these runs.
func Archived(runs ...runrecord.Run) holdfastv1.StackQueryStatus {
	status := holdfastv1.StackQueryStatus{Result: holdfastv1.QueryAnswered}
	for _, run := range runs {
		encoded, _ := json.Marshal(run) // Nothing in a run can fail to encode.
		status.Runs = append(status.Runs, apiextensionsv1.JSON{Raw: encoded})
	}
	return status
}

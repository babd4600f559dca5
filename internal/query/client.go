// Package query asks the controller, through a StackQuery, for what only the operator can read. It acts with the rights
// of the Kubernetes client that it is given. It returns text as it is stored, so pass that through mask.Plain before it
// reaches a terminal.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
)

// Resource is that of StackQuery.
var Resource = holdfastv1.GroupVersion.WithResource("stackqueries")

const (
	// DefaultPatience is longer than the controller waits for the archive, so that an archive that hangs is not taken for
	// a controller that is down.
	DefaultPatience = 15 * time.Second
	// pollInterval is the time between reads while there is no watch.
	pollInterval  = 200 * time.Millisecond
	deleteTimeout = 2 * time.Second
)

// Client asks questions in one namespace. It is safe for concurrent use.
type Client struct {
	Cluster dynamic.Interface
	// Namespace is where the queries are made, and what they are about.
	Namespace string
	// AllNamespaces makes Runs about every namespace, and OfNamespace makes the questions about every namespace that has
	// had that name. Both include deleted namespaces, and for both Namespace must be the operator's.
	AllNamespaces bool
	OfNamespace   string
	// Patience is how long to wait for each answer. Zero means DefaultPatience.
	Patience time.Duration
	// OnIncomplete, if set, gets a sentence for each thing that an answer lacks.
	OnIncomplete func(string)
}

func (c Client) queries() dynamic.ResourceInterface {
	return c.Cluster.Resource(Resource).Namespace(c.Namespace)
}

// ask creates a query, passes its answer to use, and deletes it. The objects that the answer names go with it.
func (c Client) ask(ctx context.Context, question holdfastv1.StackQuerySpec, use func(holdfastv1.StackQueryStatus) error) error {
	question.AllNamespaces, question.OfNamespace = c.AllNamespaces, c.OfNamespace
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&holdfastv1.StackQuery{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackQuery"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, GenerateName: "query-"},
		Spec:       question,
	})
	if err != nil {
		return err
	}
	created, err := c.queries().Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	if err != nil {
		return c.explainCreate(err)
	}
	defer c.discard(ctx, created)

	answer, err := c.await(ctx, created)
	if err != nil {
		return err
	}
	if answer.Result != holdfastv1.QueryAnswered {
		return unanswered(answer)
	}
	if c.OnIncomplete != nil {
		for _, lack := range answer.Incomplete {
			c.OnIncomplete(lack)
		}
	}
	return use(answer)
}

// askPages asks for one page after another, until there is none or use returns false.
func (c Client) askPages(
	ctx context.Context, question holdfastv1.StackQuerySpec, use func(holdfastv1.StackQueryStatus) (more bool, err error),
) (err error) {
	for more := true; more && err == nil; {
		err = c.ask(ctx, question, func(page holdfastv1.StackQueryStatus) (err error) {
			more, err = use(page)
			more, question.Continue = more && page.Continue != "", page.Continue
			return err
		})
	}
	return err
}

// discard ignores a failure, as the controller deletes the query soon in any case.
func (c Client) discard(ctx context.Context, query *unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	_ = c.queries().Delete(ctx, query.GetName(), metav1.DeleteOptions{})
}

// await returns the query's status once that has a result. It polls for a user who may get a query but not watch it.
func (c Client) await(ctx context.Context, query *unstructured.Unstructured) (status holdfastv1.StackQueryStatus, _ error) {
	patience := cmp.Or(c.Patience, DefaultPatience)
	err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		latest := c.watchForResult(ctx, query)
		if latest == nil {
			var err error
			if latest, err = c.queries().Get(ctx, query.GetName(), metav1.GetOptions{}); err != nil {
				return false, cmp.Or(ctx.Err(), err)
			}
		}
		var decoded holdfastv1.StackQuery
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(latest.Object, &decoded)
		status = decoded.Status
		return status.Result != "", err
	})
	switch {
	case ctx.Err() != nil:
		return status, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return status, &Error{Reason: ErrNoAnswer, Message: fmt.Sprintf(
			"the controller did not answer within %s; it may be down or busy, or not watch the namespace %s", patience, c.Namespace)}
	case apierrors.IsNotFound(err):
		return status, &Error{Reason: ErrNoAnswer, Message: "the StackQuery was deleted before the controller answered"}
	}
	return status, c.explainForbidden(err, "get", Resource.GroupResource())
}

// watchForResult returns the first version of the query that has a result, or nil if the watch ends without one.
func (c Client) watchForResult(ctx context.Context, query *unstructured.Unstructured) *unstructured.Unstructured {
	if hasResult(query) {
		return query
	}
	watcher, err := c.queries().Watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", query.GetName()).String(), ResourceVersion: query.GetResourceVersion(),
	})
	if err != nil {
		return nil
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.ResultChan():
			changed, ok := event.Object.(*unstructured.Unstructured)
			if !ok || event.Type == watch.Error || event.Type == watch.Deleted {
				return nil
			}
			if hasResult(changed) {
				return changed
			}
		}
	}
}

func hasResult(query *unstructured.Unstructured) bool {
	result, _, _ := unstructured.NestedString(query.Object, "status", "result")
	return result != ""
}

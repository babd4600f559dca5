package request

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/operationview"
)

// maxNamePrefix leaves room in a generated name for the action, which Kubernetes would cut off at 58 bytes.
const maxNamePrefix = 48

// PrepareOperation checks what a spec asks of an object, and returns the StackOperation for CreateOperation. That is bound
// to this very object. A suspended object is not refused: that is how a move goes before a rename's run.
func (c Client) PrepareOperation(o *view.Object, spec holdfastv1.StackOperationSpec) (*holdfastv1.StackOperation, error) {
	spec.StackRef = o.StackRef()
	operation := &holdfastv1.StackOperation{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackOperation"},
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace},
		Spec:       spec,
	}
	asked := kinds.OperationOf(operation)
	operation.GenerateName = contract.Shorten(o.Name, maxNamePrefix) + "-" + string(asked.Action) + "-"
	// A deletion in the foreground first deletes what the object owns. It would withdraw a forget, and then destroy its resources.
	if asked.Action != contract.ActionForget {
		operation.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: o.Kind.Resource.GroupVersion().String(), Kind: o.Kind.Name, Name: o.Name, UID: o.UID},
		}
	}

	isBlank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch err := o.Kind.CheckAction(asked.Action); {
	case err != nil:
		return nil, view.Errorf(BadOperation, view.Action{}, "%v", err)
	case asked.Action == "":
		return nil, view.Errorf(BadOperation, view.Action{}, "no address is given")
	case slices.ContainsFunc(asked.Addresses, isBlank), spec.Move != nil && isBlank(asked.To):
		return nil, view.Errorf(BadOperation, view.Action{}, "an address is empty")
	case spec.Import != nil && isBlank(asked.ImportID):
		return nil, view.Errorf(BadOperation, view.Action{}, "the id to import is empty")
	}
	return operation, nil
}

// CreateOperation creates a StackOperation, and sets its name and UID. operationview.Follow tells what comes of it.
func (c Client) CreateOperation(ctx context.Context, operation *holdfastv1.StackOperation) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(operation)
	if err != nil {
		return err
	}
	created, err := c.Reader.Client.Resource(operationview.Resource).Namespace(operation.Namespace).
		Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{FieldManager: c.FieldManager})
	switch refusal, answered := errors.AsType[*apierrors.StatusError](err); {
	case apierrors.IsNotFound(err):
		return view.Errorf(view.NotInstalled, view.Action{}, "the cluster does not serve the kind StackOperation")
	case answered && refusal.Status().Code < http.StatusInternalServerError:
		return err
	case err != nil: // Its name is generated, so a second try would be a second operation.
		list := view.Action{Verb: view.ListOperations, Object: contract.ObjectRef{Namespace: operation.Namespace}}
		return view.Errorf(MaybeCreated, list, "it is not known whether the StackOperation was created: %v", err)
	}
	operation.Name, operation.UID = created.GetName(), created.GetUID()
	return nil
}

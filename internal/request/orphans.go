package request

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/orphanview"
)

// DestroyOrphan destroys the stack of an orphan record. With currentInputs, the destroy reads all its Secrets and
// ConfigMaps again. If a destroy is pending, the Request sends nothing and awaits that one, since a new token would ask
// for a second destroy.
func (c Client) DestroyOrphan(orphan *holdfastv1.OrphanRecord, currentInputs bool) *Request {
	token := orphan.Annotations[holdfastv1.DestroyAnnotation]
	send := func(context.Context) error { return nil }
	if !orphanview.DestroyPending(orphan) {
		token = c.newToken()
		annotations := map[string]string{holdfastv1.DestroyAnnotation: token, holdfastv1.DestroyInputsAnnotation: ""}
		if currentInputs {
			annotations[holdfastv1.DestroyInputsAnnotation] = holdfastv1.CurrentInputs
		}
		send = func(ctx context.Context) error { return c.patch(ctx, orphanview.Resource, orphan, annotations, nil) }
	}
	// The controller deletes the orphan record after a destroy that succeeds, so any answer in its status is a failure.
	await := func(ctx context.Context) (Answer, error) {
		err := view.Follow(ctx, c.Reader, orphanview.Resource, orphan, func(current *holdfastv1.OrphanRecord) (bool, error) {
			if current.Status.HandledRequest != token {
				return false, nil
			}
			return false, view.Errorf(NotDestroyed, view.Action{}, "the orphan record stays: %s", current.Status.Message)
		})
		if errors.Is(err, view.ErrGone) {
			return Answer{Outcome: OrphanDestroyed}, nil
		}
		return Answer{}, err
	}
	return &Request{send: send, await: await}
}

// ForgetOrphan deletes an orphan record, and with it all that a destroy would need. The resources stay in the cloud.
func (c Client) ForgetOrphan(ctx context.Context, orphan *holdfastv1.OrphanRecord) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &orphan.UID}}
	return c.Reader.Client.Resource(orphanview.Resource).Namespace(orphan.Namespace).Delete(ctx, orphan.Name, options)
}

// Restore is a write of an orphan record's copy of a state back to where the state was. It has passed its checks.
type Restore struct {
	// Secret is where the state will be written.
	Secret client.ObjectKey

	secrets  client.Client
	original *statecopy.Original
	state    []byte
}

// PrepareRestore refuses a state that was not kept in a Secret, and will not overwrite one that contains a resource.
func PrepareRestore(ctx context.Context, secrets client.Client, orphan *holdfastv1.OrphanRecord) (*Restore, error) {
	state, err := orphanview.State(ctx, secrets, orphan)
	if err != nil {
		return nil, err
	}
	stack := orphan.Spec.Identity
	secret := client.ObjectKey{Namespace: orphan.Spec.Object.Namespace, Name: tofuopts.StateSecret(stack.Stack, stack.Project)}
	if stack.Backend != tofuopts.InCluster+secret.Namespace {
		return nil, view.Errorf(StateElsewhere, view.Action{}, "its state belongs in %s", stack.Backend)
	}
	original, err := statecopy.ReadOriginal(ctx, secrets, secret.Namespace, secret.Name)
	switch {
	case err != nil:
		return nil, err
	case original == nil:
		original = statecopy.NewOriginal(secret.Namespace, secret.Name, tofuopts.StateLabels(stack.Stack, stack.Project))
	case !statecopy.Empty(original.State):
		return nil, view.Errorf(StateExists, view.Action{}, "the Secret %s already has a state, so nothing was written", secret)
	}
	return &Restore{Secret: secret, secrets: secrets, original: original, state: state}, nil
}

// Write writes the state.
func (r *Restore) Write(ctx context.Context) error {
	err := r.original.Write(ctx, r.secrets, r.state)
	if apierrors.IsNotFound(err) {
		return view.Errorf(NoNamespace, view.Action{}, "create the namespace %s first: %v", r.Secret.Namespace, err)
	}
	return err
}

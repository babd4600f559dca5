package cli

import (
	"context"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/statecopy"
)

// keptState reads the state that a record has a copy of.
func (a *app) keptState(ctx context.Context, record *orphan) (client.Client, []byte, error) {
	if record.Spec.StateCopy == "" {
		return nil, nil, fmt.Errorf("%s has no copy of its state, which is still in %s", record.Name, record.Spec.Identity.Backend)
	}
	secrets, err := a.secrets()
	if err != nil {
		return nil, nil, err
	}
	copied, err := statecopy.Store{Client: secrets, Namespace: record.Namespace}.Get(ctx, record.Spec.StateCopy)
	switch {
	case err != nil:
		return nil, nil, advise(err)
	case copied == nil || len(copied.State) == 0:
		return nil, nil, fmt.Errorf("the Secret %s/%s is gone or empty; a state that was unsaved has been saved since", record.Namespace, record.Spec.StateCopy)
	}
	return secrets, copied.State, nil
}

func (a *app) printState(ctx context.Context, record *orphan) error {
	_, state, err := a.keptState(ctx, record)
	if err != nil {
		return err
	}
	if a.interactive(a.out.w) {
		return fmt.Errorf("a state holds secrets; send it to a file or a pipe, as in `%s > terraform.tfstate`", a.commandLine(a.program, "orphans", "state", record.Name))
	}
	text, err := statecopy.Unpack(state)
	if err == nil {
		_, err = io.Copy(a.out.w, text)
	}
	return err
}

// restoreState writes the state back where it was. It overwrites none that holds a resource.
func (a *app) restoreState(ctx context.Context, record *orphan) error {
	stack, namespace := record.Spec.Identity, record.Spec.Object.Namespace
	secrets, state, err := a.keptState(ctx, record)
	if err != nil {
		return err
	} else if stack.Backend != tofuopts.InCluster+namespace {
		return fmt.Errorf("its state belongs in %s; give what `%s` prints to `tofu state push`", stack.Backend, a.commandLine(a.program, "orphans", "state", record.Name))
	}
	name := tofuopts.StateSecret(stack.Stack, stack.Project)
	original, err := statecopy.ReadOriginal(ctx, secrets, namespace, name)
	switch {
	case err != nil:
		return advise(err)
	case original == nil:
		original = statecopy.NewOriginal(namespace, name, tofuopts.StateLabels(stack.Stack, stack.Project))
	case !statecopy.Empty(original.State):
		return fmt.Errorf("the Secret %s/%s already has a state, so nothing was written", namespace, name)
	}
	if err := a.confirm(ctx, fmt.Sprintf("%s\nIts state will be written to the Secret %s/%s, for whoever may read that.", describeOrphan(record), namespace, name)); err != nil {
		return err
	}
	if err := original.Write(ctx, secrets, state); apierrors.IsNotFound(err) {
		return fmt.Errorf("create the namespace %s first: %w", namespace, err)
	} else if err != nil {
		return advise(err)
	}
	a.out.linef("%s: the state is back in the Secret %s/%s. An object of that namespace that names the stack takes it over.", record.Name, namespace, name)
	return nil
}

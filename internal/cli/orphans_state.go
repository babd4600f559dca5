package cli

import (
	"context"
	"fmt"
	"io"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/statecopy"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/orphanview"
)

func (a *app) printState(ctx context.Context, orphan *holdfastv1.OrphanRecord) error {
	secrets, err := a.secrets()
	if err != nil {
		return err
	}
	state, err := orphanview.State(ctx, secrets, orphan)
	if err != nil {
		return err
	}
	return a.writeState(state, a.stateCommand(orphan)+" > terraform.tfstate")
}

// writeState unpacks a state to the output, unless that is a terminal. It then gives the example of a command line.
func (a *app) writeState(state []byte, example string) error {
	if a.interactive(a.out.w) {
		return fmt.Errorf("a state contains secrets; send it to a file or a pipe, as in `%s`", example)
	}
	text, err := statecopy.Unpack(state)
	if err == nil {
		_, err = io.Copy(a.out.w, text)
	}
	return err
}

func (a *app) restoreState(ctx context.Context, orphan *holdfastv1.OrphanRecord) error {
	secrets, err := a.secrets()
	if err != nil {
		return err
	}
	restore, err := request.PrepareRestore(ctx, secrets, orphan)
	if view.CodeOf(err) == request.StateElsewhere {
		return fmt.Errorf("%w; give what `%s` prints to `tofu state push`, after decrypting it if it is encrypted", err, a.stateCommand(orphan))
	} else if err != nil {
		return err
	}
	consequence := fmt.Sprintf("\nIts state will be written to the Secret %s, for whoever may read that.", restore.Secret)
	if err := a.confirm(ctx, describeOrphan(orphan)+consequence); err != nil {
		return err
	}
	if err := restore.Write(ctx); err != nil {
		return err
	}
	a.out.linef("%s: the state is back in the Secret %s. An object of that namespace that names the stack takes it over.",
		orphan.Name, restore.Secret)
	return nil
}

func (a *app) stateCommand(orphan *holdfastv1.OrphanRecord) string {
	return a.commandLine(a.program, "orphans", "state", orphan.Name)
}

package pulumi

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/blang/semver"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// A forget and a move need neither the program nor its config, and load no provider.

const (
	verbForget = "state delete"
	verbMove   = "state rename"
)

// deletesSeveralSince is the earliest CLI that is known to take several URNs in one `state delete`.
var deletesSeveralSince = semver.MustParse("3.245.0")

func (e *pulumiEngine) planForget(s stackop.State, addresses []string) (stateEdit, error) {
	f, err := s.Forget(addresses, e.cli.version.GE(deletesSeveralSince))
	if err != nil {
		return stateEdit{}, err
	}
	edit := stateEdit{verb: verbForget}
	for _, r := range f.Gone {
		edit.document.Changes = append(edit.document.Changes, steps.ChangeOf(r, plandoc.Forget))
	}
	for _, r := range f.Dependents {
		edit.document.Warnings = append(edit.document.Warnings, plandoc.Warning{
			Summary: "Depends on a forgotten resource", Address: r.Address(), Detail: "It stays in the state, without that dependency.",
		})
	}

	// The flag --force lets a protected resource go, which loses nothing in the cloud.
	command := e.command(nil, slices.Concat([]string{"state", "delete", "--yes", "--force"}, e.onOwnStack(stackop.URNs(f.Gone)...))...)
	if f.Rewritten != nil {
		command = e.rewriting(func(current stackop.State) ([]byte, error) {
			if !bytes.Equal(current.Digest(), s.Digest()) {
				return nil, contract.Problemf(contract.ReasonPlanChanged, "The state has changed since it was planned, so nothing was forgotten.")
			}
			return f.Rewritten, nil
		})
	}
	edit.write = func(ctx context.Context, outcome *engine.Outcome) error {
		return e.withSteps(ctx, outcome, edit.document.Changes, command)
	}
	return edit, nil
}

// rewriting replaces the state with what rewrite makes of it, unless that is nil. It reads the state itself, as it may be run a
// second time after a lock has ended.
func (e *pulumiEngine) rewriting(rewrite func(current stackop.State) ([]byte, error)) operation {
	return func(ctx context.Context, to sinks) error {
		_, current, err := e.exportEncrypted(ctx)
		if err != nil {
			return err
		}
		rewritten, err := rewrite(current)
		if err != nil || rewritten == nil {
			return err
		}
		return e.command(bytes.NewReader(rewritten), append([]string{"stack", "import"}, e.onOwnStack()...)...)(ctx, to)
	}
}

func (e *pulumiEngine) planMove(s stackop.State, from, to string) (stateEdit, error) {
	if e.appliesNext() && s.HasMoved(from, to) {
		return alreadyDone(verbMove), nil
	}
	r, urn, err := s.Move(from, to)
	if err != nil {
		return stateEdit{}, err
	}
	moved := r
	moved.URN = urn
	c := steps.ChangeOf(moved, plandoc.Move)
	c.PreviousAddress, c.After = r.Address(), c.Before

	changes := []plandoc.Change{c}
	command := e.command(nil, append([]string{"state", "rename", "--yes"}, e.onOwnStack(string(r.URN), urn.Name())...)...)
	write := func(ctx context.Context, outcome *engine.Outcome) error {
		return e.withSteps(ctx, outcome, changes, command)
	}
	return stateEdit{verb: verbMove, document: plandoc.Document{Changes: changes}, write: write}, nil
}

// onOwnStack ends a command's flags with the job's stack. No operand after them can pass for a flag.
func (e *pulumiEngine) onOwnStack(operands ...string) []string {
	return append([]string{"--stack", e.options.Stack.Name, "--"}, operands...)
}

// command is an operation that the Automation API lacks, and that has no events.
func (e *pulumiEngine) command(stdin io.Reader, args ...string) operation {
	return func(ctx context.Context, to sinks) error {
		_, _, _, err := e.cli.Run(ctx, "", stdin, to.stdout, to.stderr, nil, args...)
		return err
	}
}

package rollouts

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Pin stores, in each target's status, the change that the target would run if it were not held. That is what the
// rollout will promote.
func (a *Activities) Pin(ctx context.Context, request contract.PinRequest) ([]contract.Pinned, error) {
	const atOnce = 5
	answers := make([]contract.Pinned, len(request.Targets))
	var pinning errgroup.Group
	pinning.SetLimit(atOnce)
	for i, ref := range request.Targets {
		pinning.Go(func() error {
			err := a.Promotions.Amend(ctx, ref, func(o *object.Object) (err error) {
				answers[i], err = a.pin(ctx, request.Rollout, o)
				return err
			})
			switch problem, isProblem := errors.AsType[*contract.Problem](err); {
			case isProblem:
				answers[i] = contract.Pinned{Refusal: rollout.Clip(problem.Message)}
			case errors.Is(err, source.ErrPending):
				answers[i] = contract.Pinned{Pending: true}
			case err != nil && object.IgnoreGone(err) == nil:
				answers[i] = contract.Pinned{Gone: true, Summary: noLongerTarget}
			default:
				return err
			}
			return nil
		})
	}
	return answers, pinning.Wait()
}

func (a *Activities) pin(ctx context.Context, by contract.ObjectRef, o *object.Object) (contract.Pinned, error) {
	if !o.Accepts(by) {
		return contract.Pinned{}, object.ErrGone
	}
	var resolved source.Resolved
	if o.Promotions.PinOf(by) == nil {
		change, from, err := a.Resolver.Resolve(ctx, o)
		if err != nil {
			return contract.Pinned{}, err
		}
		resolved = from
		o.Promotions.Pins = append(o.Promotions.Pins,
			rollout.Pin{Rollout: by, Change: change, Stream: from.Stream, Ephemeral: from.Location.Artifact != nil})
	}

	pin := o.Promotions.PinOf(by)
	has, err := a.Promotions.Promoted(ctx, o, pin.Change, resolved)
	if errors.Is(err, snapshot.ErrUnusable) {
		has, err = o.Promotions.Current, nil
	}
	answer := contract.Pinned{
		Revision: pin.Change.Revision, Stream: pin.Stream, Summary: "Gets " + cmp.Or(rollout.Differs(has, pin.Change), "no change") + ".",
	}
	if pin.Ephemeral {
		answer.Pool = a.Placement.Pool(o)
		answer.RetainSource = &contract.FetchRequest{Object: o.Ref, Change: pin.Change}
		if identity := o.Record.Identity(); identity.Resolved() {
			answer.RetainSource.Known = &identity
		}
	}
	return answer, err
}

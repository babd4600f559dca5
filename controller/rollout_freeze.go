package controller

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// freezeTargets stores, with each target, the change that it would run if it were not held.
func (c *controller) freezeTargets(ctx context.Context, request contract.PinRequest) ([]contract.Pinned, error) {
	const atOnce = 5
	answers := make([]contract.Pinned, len(request.Targets))
	var freezing errgroup.Group
	freezing.SetLimit(atOnce)
	for i, ref := range request.Targets {
		freezing.Go(func() error {
			err := c.amendReleases(ctx, ref, func(s *subject) (err error) {
				answers[i], err = c.freeze(ctx, request.Rollout, s)
				return err
			})
			switch problem, isProblem := errors.AsType[*contract.Problem](err); {
			case isProblem:
				answers[i] = contract.Pinned{Refusal: rollout.Clip(problem.Message)}
			case errors.Is(err, source.ErrPending):
				answers[i] = contract.Pinned{Pending: true}
			case err != nil && ignoreGone(err) == nil:
				answers[i] = contract.Pinned{Gone: true, Summary: noLongerTarget}
			default:
				return err
			}
			return nil
		})
	}
	return answers, freezing.Wait()
}

func (c *controller) freeze(ctx context.Context, run contract.ObjectRef, s *subject) (contract.Pinned, error) {
	if !s.accepts(run) {
		return contract.Pinned{}, errGone
	}
	var resolved source.Resolved
	if s.releases.PinOf(run) == nil {
		change, from, err := c.resolve(ctx, s, c.putter(ctx, s.ref))
		if err != nil {
			return contract.Pinned{}, err
		}
		resolved = from
		s.releases.Pins = append(s.releases.Pins, rollout.Pin{Rollout: run, Change: change, SourceKey: from.Stream, Ephemeral: from.Location.Artifact != nil})
	}

	frozen := s.releases.PinOf(run)
	has, err := c.releasedChange(ctx, s, frozen.Change, resolved)
	if errors.Is(err, snapshot.ErrUnusable) {
		has, err = s.releases.Current, nil
	}
	answer := contract.Pinned{Revision: frozen.Change.Revision, SourceKey: frozen.SourceKey, Summary: "Gets " + cmp.Or(rollout.Differs(has, frozen.Change), "no change") + "."}
	if frozen.Ephemeral {
		answer.Keep, answer.Pool = &contract.FetchRequest{Object: s.ref, Change: frozen.Change}, c.poolOf(s)
		if identity := s.record.Identity(); identity.Resolved() {
			answer.Keep.Known = &identity
		}
	}
	return answer, err
}

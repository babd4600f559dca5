package controller

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// staged reports whether the object's changes wait for a rollout. A preview changes nothing, so it never does.
func (s *subject) staged() bool { return s.spec.Rollout != nil && !s.spec.Policy.Preview }

// accepts reports whether a run may release the object's changes.
func (s *subject) accepts(run contract.ObjectRef) bool {
	return s.staged() && !s.deleting() && !s.unreadable && (run.Namespace == s.ref.Namespace || run.Namespace == s.spec.Rollout.From)
}

// releasesLag reports whether the record has something for the releases to follow.
func (s *subject) releasesLag() bool {
	followed := s.releases
	followed.Follow(s.record)
	return !reflect.DeepEqual(followed, s.releases)
}

// amendReleases changes the live object's releases, and writes them if they then differ.
func (c *controller) amendReleases(ctx context.Context, ref contract.ObjectRef, amend func(live *subject) error) error {
	return c.withLive(ctx, ref, func(live *subject) error {
		before := live.releases.Status(live.ref.UID)
		if live.unreadable {
			return amend(live)
		}
		live.releases.Follow(live.record)
		if err := amend(live); err != nil {
			return err
		}
		shared := live.Lifecycle()
		switch after := live.releases.Status(live.ref.UID); {
		case !live.staged() && shared.Released != nil:
			shared.Released, live.releases = nil, rollout.Promotions{}
		case live.staged() && !reflect.DeepEqual(before, after):
			shared.Released = after
		default:
			return nil
		}
		return c.writeStatus(ctx, live)
	})
}

// keepReleases pins what a stack runs when it opts in, and forgets the runs that are over.
func (c *controller) keepReleases(ctx context.Context, s *subject) error {
	over := func(f rollout.Pin) bool {
		var run holdfastv1.StackRollout
		err := c.cache.Get(ctx, client.ObjectKey{Namespace: f.Rollout.Namespace, Name: f.Rollout.Name}, &run, client.UnsafeDisableDeepCopy)
		return apierrors.IsNotFound(err) || err == nil && (rollout.Ref(&run) != f.Rollout || rollout.Ended(&run))
	}
	if s.staged() && !s.releasesLag() && !slices.ContainsFunc(s.releases.Pins, over) || !s.staged() && s.Lifecycle().Released == nil {
		return nil
	}
	return ignoreGone(c.amendReleases(ctx, s.ref, func(live *subject) error {
		live.releases.Forget(over, live.record)
		if s.releases = live.releases; !s.staged() {
			s.releases = rollout.Promotions{}
		}
		return nil
	}))
}

// holdBack puts the released change in the place of the spec's, where they differ. It does so
// even if the spec's cannot be resolved, for that is no fault of what was released.
func (c *controller) holdBack(ctx context.Context, s *subject, desired *contract.Desired, resolved source.Resolved, resolveErr error) error {
	wanted := desired.Change
	desired.Promotion = contract.Promotion{Token: s.releases.Token, Inputs: wanted.Inputs, Source: wanted.Source}
	problem, isProblem := errors.AsType[*contract.Problem](resolveErr)
	if resolveErr != nil && (!isProblem || s.releases.Current == nil || s.spec.Problem != nil || cmp.Or(c.checkReach(s), c.checkPlacement(s)) != nil) {
		return resolveErr
	}
	released, err := c.releasedChange(ctx, s, wanted, resolved)
	if errors.Is(err, snapshot.ErrUnusable) {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "The change that was released is lost (%v). Release another with a StackRollout.", err)
	} else if err != nil {
		return err
	}
	if desired.Promotion.Held, desired.Promotion.None = rollout.Differs(released, wanted), released == nil; isProblem {
		desired.Promotion.Held = "a change that cannot be resolved (" + contract.Clip(problem.Message, 1024) + ")"
	}
	if released != nil && desired.Promotion.Held != "" {
		desired.Change = *released
	}
	return nil
}

// releasedChange returns the change that the stack may run, with today's credentials and requests, or nil if there is none.
func (c *controller) releasedChange(ctx context.Context, s *subject, wanted contract.Change, resolved source.Resolved) (*contract.Change, error) {
	if s.releases.Current == nil {
		return nil, nil
	}
	change := *s.releases.Current
	change.Request = wanted.Request
	if lost, err := c.missing(ctx, change.Snapshots()); err != nil {
		return nil, err
	} else if len(lost) > 0 && change.Equivalent(wanted) {
		return &wanted, nil
	}
	if rollout.Differs(&change, wanted) == "" {
		return &change, nil
	}

	var inputs snapshot.Inputs
	var from snapshot.Source
	if err := errors.Join(c.snapshots.Get(ctx, s.ref, change.Inputs, &inputs), c.snapshots.Get(ctx, s.ref, change.Source, &from)); err != nil {
		return nil, err
	}
	if err := c.rotate(ctx, s, &inputs); err != nil {
		return nil, err
	}
	if old, now := from.Location.Git, resolved.Location.Git; old != nil && now != nil && old.URL == now.URL {
		old.Auth = now.Auth
	}
	if from.Keep = from.Location.Artifact != nil; change.Key != wanted.Key && change.Revision == wanted.Revision && wanted.Content != "" {
		change.Content = wanted.Content // A new digest key is no new program.
	}

	put := c.putter(ctx, s.ref)
	var inputsErr, sourceErr error
	change.Inputs, inputsErr = put(&inputs)
	change.Source, sourceErr = put(&from)
	return &change, cmp.Or(inputsErr, sourceErr)
}

// rotate gives an environment the present values of its Secrets, but for those that are the program's inputs.
func (c *controller) rotate(ctx context.Context, s *subject, inputs *snapshot.Inputs) error {
	env := inputs.Env
	current, err := refs.NewReader(c.cluster, s.ref.Namespace).Refresh(ctx, env)
	if err != nil || checkEnv(current, s.spec.CheckEnv) != nil {
		return err
	}
	inputs.Env = withCredentials(env, current, func(scope, name string) bool { return !feedsProgram(s.kind.IsInput, inputs, scope, name) })
	return nil
}

// feedsProgram reports whether a setting of the environment is an input itself, or one is made from it.
func feedsProgram(kindsRule func(scope, name string) bool, inputs *snapshot.Inputs, scope, name string) bool {
	isInput := func(scope, name string) bool { return kindsRule != nil && kindsRule(scope, name) }
	for _, b := range slices.Concat(inputs.Env, inputs.Config) {
		for other, value := range b.Values {
			if b.FromEnv && value == name || b.Expand && isInput(b.Scope, other) && strings.Contains(value, "$("+name+")") {
				return true
			}
		}
	}
	return isInput(scope, name)
}

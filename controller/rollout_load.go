package controller

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
)

// withRun calls act with the run as it is this moment, and writes its status if act has changed that.
func (c *controller) withRun(ctx context.Context, ref contract.ObjectRef, act func(*holdfastv1.StackRollout) ([]contract.Event, error)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		run := &holdfastv1.StackRollout{}
		if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, run); err != nil {
			return err
		}
		if run.DeletionTimestamp != nil || ref.UID != "" && ref.UID != string(run.UID) || undecodedRun(run) != "" {
			return errGone
		}
		before := run.Status.DeepCopy()
		events, err := act(run)
		if rollout.ShowConditions(run, nil); err != nil || equality.Semantic.DeepEqual(before, &run.Status) {
			return err
		}
		if err := c.cluster.Status().Update(ctx, run); err != nil {
			return err
		}
		for _, event := range events {
			c.events.record(rollout.Kind, run, nil, event)
		}
		return nil
	})
}

// loadRollout reads a run, having first chosen and ordered its targets if it is new. It returns the zero value if there is none.
func (c *controller) loadRollout(ctx context.Context, name contract.ObjectRef) (loaded contract.Rollout, err error) {
	err = c.withRun(ctx, name, func(run *holdfastv1.StackRollout) (events []contract.Event, err error) {
		if run.Status.Stages == nil && !rollout.Ended(run) {
			events, err = c.arrange(ctx, run)
		}
		loaded = rollout.Read(run)
		if problem, isProblem := errors.AsType[*contract.Problem](err); isProblem {
			loaded.Problem, err = problem, nil
		}
		return events, err
	})
	if err != nil {
		return contract.Rollout{}, ignoreGone(err)
	}
	return loaded, nil
}

func (c *controller) arrange(ctx context.Context, run *holdfastv1.StackRollout) (events []contract.Event, err error) {
	var strategy holdfastv1.RolloutStrategy
	if err := c.cluster.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.StrategyRef.Name}, &strategy); apierrors.IsNotFound(err) {
		problem := contract.Problemf(contract.ReasonSpecInvalid, "The RolloutStrategy %q does not exist. Goes on when it does.", run.Spec.StrategyRef.Name)
		problem.Absent = true
		return nil, problem
	} else if err != nil {
		return nil, err
	}
	if fault := strategy.Undecoded.Spec; fault != "" {
		problem := contract.Problemf(contract.ReasonSpecInvalid, "The RolloutStrategy %q is not valid: %s. Goes on once that is fixed.", strategy.Name, fault)
		problem.Absent = true // The run waits, as for one that does not exist.
		return nil, problem
	}
	selector, err := metav1.LabelSelectorAsSelector(&run.Spec.Selector)
	if err != nil {
		return nil, contract.Problemf(contract.ReasonSpecInvalid, "spec.selector: %v.", err)
	}
	matches, err := c.list(ctx, client.MatchingLabelsSelector{Selector: selector}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}

	var passedOver []string
	chosen := map[contract.ObjectRef]*subject{}
	for _, s := range matches {
		if s.accepts(rollout.Ref(run)) {
			chosen[named(s.ref)] = s
		} else if s.ref.Namespace == run.Namespace && !s.deleting() {
			passedOver = append(passedOver, s.ref.String())
		}
	}
	if slices.Sort(passedOver); passedOver != nil {
		events = append(events, contract.Event{
			Warning: true, Reason: "StacksPassedOver", Message: "These match the selector, but lack spec.rollout or only preview: " + contract.List(passedOver) + ".",
		})
	}

	var candidates []rollout.Candidate
	for _, s := range chosen {
		candidates = append(candidates, rollout.Candidate{Object: s.ref, Labels: s.object.GetLabels(), Needs: c.needsAmong(ctx, s, chosen, map[contract.ObjectRef]bool{})})
	}
	stages, problem := rollout.Arrange(strategy.Spec, candidates)
	if problem != nil {
		return events, problem
	}
	run.Status.Stages = stages
	return events, nil
}

// needsAmong finds the chosen stacks that one depends on, directly or through stacks that are not chosen.
func (c *controller) needsAmong(ctx context.Context, s *subject, chosen map[contract.ObjectRef]*subject, seen map[contract.ObjectRef]bool) (needs []contract.ObjectRef) {
	for _, ref := range specPrerequisites(s) {
		if seen[ref] {
			continue
		}
		if seen[ref] = true; chosen[ref] != nil {
			needs = append(needs, ref)
		} else if between, err := c.read(ctx, c.cache, ref); err == nil {
			needs = append(needs, c.needsAmong(ctx, between, chosen, seen)...)
		}
	}
	return needs
}

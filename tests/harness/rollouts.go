package harness

import (
	"fmt"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// Strategy creates the RolloutStrategy "waves".
func (w *World) Strategy(stages ...holdfastv1.StageSpec) {
	w.t.Helper()
	strategy := &holdfastv1.RolloutStrategy{ObjectMeta: w.Meta("waves")}
	w.Put(strategy, func() { strategy.Spec.Stages = stages })
}

// Stage picks the stacks whose label "stage" is its name.
func Stage(name string, concurrency int32) holdfastv1.StageSpec {
	return holdfastv1.StageSpec{
		Name:           name,
		LabelSelector:  &metav1.LabelSelector{MatchLabels: map[string]string{"stage": name}},
		MaxConcurrency: new(intstr.FromInt32(concurrency)),
	}
}

// AwaitRollout waits until a run has the phase, with all the phrases in its message.
func (w *World) AwaitRollout(name string, phase contract.RolloutPhase, phrases ...string) holdfastv1.StackRolloutStatus {
	w.t.Helper()
	var run holdfastv1.StackRollout
	w.Await(fmt.Sprintf("%s to be %s %q", name, phase, phrases), func() error {
		run = holdfastv1.StackRollout{}
		if err := w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: w.Namespace, Name: name}, &run); err != nil {
			return err
		}
		arrived := run.Status.Phase == string(phase) && hasAll(run.Status.Message, phrases)
		require.True(w.t, arrived || !contract.RolloutPhase(run.Status.Phase).Ended(), "%s has ended: %s", name, JSON(run.Status).Raw)
		return Unless(arrived, "%s", JSON(run.Status).Raw)
	})
	return run.Status
}

// Values maps each thing's name to its value.
func (w *World) Values() map[string]any {
	values := map[string]any{}
	for _, thing := range w.Cloud.Things() {
		values[thing.Name] = thing.Value
	}
	return values
}

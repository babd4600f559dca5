package activities

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
)

// Coroner says whether an attempt that never said so has ended. In doubt, it has not.
type Coroner struct {
	// Cluster must not read from a cache.
	Cluster client.Reader
	// Self is where this worker runs.
	Self ledger.Holder
	// PodGrace is how long a pod's processes may outlive its object, as they do
	// after a forced deletion.
	PodGrace time.Duration
}

// Ended reports whether nothing of the attempt can still write. It notes in the
// attempt when its pod was first found missing.
func (c *Coroner) Ended(ctx context.Context, attempt *ledger.Attempt) bool {
	holder := attempt.Holder
	switch {
	case holder.PodUID != "" && holder.PodUID == c.Self.PodUID && holder.Container == c.Self.Container && holder.PIDSpace != c.Self.PIDSpace:
		return true // We are that container's next life.
	case holder.PodUID == c.Self.PodUID && holder.Host == c.Self.Host && holder.PIDSpace == c.Self.PIDSpace:
		// A dead runner may have left plugins with requests in flight.
		return !holder.Runner.Alive() && holder.Runner.KillSession() == nil
	case holder.PodUID == "":
		return false
	}

	var pod corev1.Pod
	err := c.Cluster.Get(ctx, client.ObjectKey{Namespace: holder.Namespace, Name: holder.Pod}, &pod)
	switch {
	case err == nil && string(pod.UID) == holder.PodUID:
		// An evicted pod may say nothing of when its containers ended.
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded || containerEnded(&pod, holder.Container, attempt.StartedAt)
	case client.IgnoreNotFound(err) != nil:
		return false
	}
	if attempt.PodMissedAt.IsZero() {
		attempt.PodMissedAt = time.Now()
	}
	return c.nodeVouches(ctx, holder.Node, attempt.PodMissedAt)
}

// OutOfMemory returns the failure of an attempt whose whole container the kernel killed for that, and else nil.
func (c *Coroner) OutOfMemory(ctx context.Context, attempt *ledger.Attempt) *contract.Problem {
	holder := attempt.Holder
	var pod corev1.Pod
	if holder.PodUID == "" || c.Cluster.Get(ctx, client.ObjectKey{Namespace: holder.Namespace, Name: holder.Pod}, &pod) != nil || string(pod.UID) != holder.PodUID {
		return nil //nolint:nilerr // Without its pod, an attempt counts as interrupted.
	}
	status := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == holder.Container })
	container := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == holder.Container })
	if status < 0 || container < 0 {
		return nil
	}
	for _, state := range []corev1.ContainerState{pod.Status.ContainerStatuses[status].State, pod.Status.ContainerStatuses[status].LastTerminationState} {
		ended := state.Terminated
		if ended != nil && ended.Reason == "OOMKilled" && !ended.StartedAt.After(attempt.StartedAt) && !ended.FinishedAt.Time.Before(attempt.StartedAt.Truncate(time.Second)) {
			return runner.OutOfMemory(pod.Spec.Containers[container].Resources.Limits.Memory(), pod.Labels[runnerLabel] != "")
		}
	}
	return nil
}

// containerEnded reports whether the life of the container that was running at
// the given time is over. The kubelet's times are whole seconds of the same clock.
func containerEnded(pod *corev1.Pod, container string, runningAt time.Time) bool {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name != container {
			continue
		}
		if running := status.State.Running; running != nil {
			return running.StartedAt.After(runningAt)
		}
		for _, ended := range []*corev1.ContainerStateTerminated{status.State.Terminated, status.LastTerminationState.Terminated} {
			if ended != nil && !ended.FinishedAt.Time.Before(runningAt.Truncate(time.Second)) {
				return true
			}
		}
	}
	return false
}

// nodeVouches reports whether a pod that is gone from the API is gone from its node too.
func (c *Coroner) nodeVouches(ctx context.Context, name string, missedAt time.Time) bool {
	var node corev1.Node
	if err := c.Cluster.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return apierrors.IsNotFound(err)
	}
	if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeOutOfService }) {
		return true
	}
	// A kubelet that is in touch kills a deleted pod within the grace period. One
	// that has just come back gets that long from its return.
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue &&
			time.Since(missedAt) > c.PodGrace && time.Since(condition.LastTransitionTime.Time) > c.PodGrace
	})
}

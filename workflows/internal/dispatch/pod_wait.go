package dispatch

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
)

// A worker does not wait for a pod that is slow to start. It leaves the pod in the cluster and answers with what holds the
// pod up, and the workflow sends the task again. So the wait takes no worker, and can end between any two looks.
const (
	// podWaitLimit hands the wait back to the task's caller, which keeps histories short. It is longer than the time that a
	// worker gives a pod which has a node.
	podWaitLimit    = 15 * time.Minute
	firstPodRecheck = time.Second
	// maxPodRecheck is far shorter than the time for which a pod that nobody asks for is kept.
	maxPodRecheck = 15 * time.Second
	// podLookTime is ample for a look at a pod. A task that takes longer has got its pod.
	podLookTime = 5 * time.Second
	// podLookPriority puts a look ahead of new tasks, since a pod that nobody looks at is soon removed.
	podLookPriority = 2
)

// routeUntilPod routes the task again and again while its pod is on its way, and keeps d.PodWait set meanwhile.
func (t Task[Request]) routeUntilPod(ctx workflow.Context, warm *Affinity, d *Pending) contract.Result {
	result := t.route(ctx, warm)
	began := workflow.Now(ctx)
	outdated := func() bool { return t.Outdated != nil && t.Outdated() }
	for looks := 1; result.Outcome == contract.Blocked && result.Reason.AwaitsPod(); looks++ {
		d.PodWait = PodWait{result.Reason, result.Message}
		pause := workflow.AwaitOptions{
			Timeout:      backoff.Delay(firstPodRecheck, maxPodRecheck, looks, t.activity),
			TimerOptions: workflow.TimerOptions{Summary: "Waiting for a pod"},
		}
		// If the context is cancelled, route says so.
		if _, _ = workflow.AwaitWithOptions(ctx, pause, outdated); outdated() || workflow.Now(ctx).Sub(began) > podWaitLimit {
			break
		}

		looking, endLook := workflow.WithCancel(ctx)
		workflow.Go(looking, func(ctx workflow.Context) {
			if workflow.Sleep(ctx, podLookTime) == nil {
				d.PodWait = PodWait{}
			}
		})
		t.light, t.Options.Priority.PriorityKey = true, podLookPriority
		result = t.route(ctx, warm)
		endLook()
	}
	return result
}

// PodWait is what keeps a task's pod from starting. It is zero if nothing is known to.
type PodWait struct {
	reason  contract.Reason
	message string
}

// ShownIn returns the status of work in progress as it is during the wait. A stalled object stays so until it succeeds.
func (w PodWait) ShownIn(busy contract.Status) contract.Status {
	switch {
	case w == PodWait{}:
		return busy
	case busy.Phase == contract.PhaseStalled:
		busy.Next = "Trying again now. " + w.message
		return busy
	}
	return contract.Status{Phase: contract.PhaseWaiting, Reason: w.reason, Message: w.message, Next: PodWaitNext(w.reason)}
}

// PodWaitNext says what ends a wait for a pod.
func PodWaitNext(reason contract.Reason) string {
	if reason == contract.ReasonWaitingForNode {
		return "Goes on as soon as a node takes the pod, such as one that an autoscaler adds."
	}
	return "Goes on as soon as the pod is ready, and fails if that takes over ten minutes."
}

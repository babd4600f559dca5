package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
)

// askPrerequisites asks each stale prerequisite for one more run. It returns a problem if the cluster refuses the request.
func (l *lifecycle) askPrerequisites(ctx workflow.Context, requests []contract.RunAgain) (refusal *contract.Problem) {
	if l.PrerequisitesSince.IsZero() {
		l.PrerequisitesSince = workflow.Now(ctx)
	}
	for _, request := range requests {
		if refusal == nil && !slices.Contains(l.RunsRequested, request) {
			// The activity is retried until it answers, so only a cancelled workflow gets an error.
			_ = dispatch.Controller(ctx, contract.RequestRunActivity, request.Object.String(), request).Get(ctx, &refusal)
		}
	}
	if refusal == nil {
		l.RunsRequested = requests
	}
	return refusal
}

// prerequisites lists the objects that the desired state depends on.
func (m *memory) prerequisites() []contract.ObjectRef {
	var refs []contract.ObjectRef
	for _, p := range m.Desired.Prerequisites {
		refs = append(refs, p.Object)
	}
	return refs
}

// awaitPrerequisites returns the wait for prerequisites, if there is one.
func (m *memory) awaitPrerequisites(now time.Time) (step, bool) {
	var reasons []string
	var blockers []contract.ObjectRef
	var runAgain []contract.RunAgain
	for _, p := range m.Desired.Prerequisites {
		switch {
		case p.Cycle != "":
			return waiting(contract.PhaseStalled, contract.ReasonPrerequisiteCycle,
				"The prerequisites form a cycle: "+p.Cycle+".", "Goes on when one of them drops its prerequisite.", p.Object), true
		case p.Unmet != "":
			reasons = append(reasons, fmt.Sprintf("%s %s", p.Object, p.Unmet))
		case m.stale(p, now):
			reasons = append(reasons, fmt.Sprintf("%s has not succeeded within %s and is asked to run again", p.Object, p.Within))
			runAgain = append(runAgain, contract.RunAgain{Object: p.Object, After: p.LastRun})
		default:
			continue
		}
		blockers = append(blockers, p.Object)
	}
	if len(blockers) == 0 {
		return step{}, false
	}
	blocked := waiting(contract.PhaseWaiting, contract.ReasonPrerequisite,
		"Waiting for prerequisites: "+contract.List(reasons)+".", "Runs as soon as they have succeeded.", blockers...)
	blocked.onPrerequisites, blocked.runAgain = true, runAgain
	return blocked, true
}

// stale reports whether a prerequisite's success is too old. A success during this wait never is, or two slow
// prerequisites would outdate each other for ever.
func (m *memory) stale(p contract.Prerequisite, now time.Time) bool {
	return p.Within > 0 && now.Sub(p.SucceededAt) > p.Within && (m.PrerequisitesSince.IsZero() || p.SucceededAt.Before(m.PrerequisitesSince))
}

package workflows

import (
	"cmp"
	"time"

	"holdfast.dev/holdfast/internal/contract"
)

// description answers the status query.
type description struct {
	Object contract.ObjectRef `json:"object"`
	contract.Status

	Generation  int64                        `json:"generation"`
	Deleting    bool                         `json:"deleting,omitempty"`
	Stack       contract.Identity            `json:"stack,omitzero"`
	Revision    string                       `json:"desiredRevision,omitempty"`
	Succeeded   string                       `json:"succeededRevision,omitempty"`
	Failures    int                          `json:"failures"`
	RetryAt     time.Time                    `json:"retryAt,omitzero"`
	CurrentRun  *runDescription              `json:"currentRun,omitempty"`
	LastRun     *runDescription              `json:"lastRun,omitempty"`
	PendingPlan string                       `json:"pendingPlan,omitempty"`
	Operation   string                       `json:"stackOperation,omitempty"`
	Drift       *contract.Drift              `json:"drift,omitempty"`
	Interrupted []contract.InterruptedCreate `json:"interruptedCreates,omitempty"`
	LastIgnored string                       `json:"lastIgnoredRequest,omitempty"`
}

type runDescription struct {
	Name      string             `json:"name"`
	Operation contract.Operation `json:"operation"`
	Outcome   contract.Outcome   `json:"outcome,omitempty"`
	Message   string             `json:"message,omitempty"`
	StartedAt time.Time          `json:"startedAt,omitzero"`
	EndedAt   time.Time          `json:"endedAt,omitzero"`
}

func (l *lifecycle) describe() (description, error) {
	r := l.Record
	d := description{
		Object: l.Desired.Object, Status: r.Status, Generation: l.Desired.Generation, Deleting: l.Desired.Deletion != nil,
		Stack: r.Identity(), Revision: l.Desired.Change.Revision, Succeeded: r.SucceededRevision,
		Drift: r.Drift, Interrupted: r.Interrupted, LastIgnored: l.LastIgnored,
	}
	if s := l.setback(); s != nil {
		d.Failures, d.RetryAt = s.Failures, l.retryTime(s)
	}
	if plan := cmp.Or(r.OperationPlan(), r.Plan); plan != nil && plan.NeedsApproval && !plan.Approved {
		d.PendingPlan = plan.ID
	}
	if r.Operation != nil {
		d.Operation = r.Operation.Name
	}
	if r.Current != nil {
		d.CurrentRun = describeRun(*r.Current)
	}
	if len(r.History) > 0 {
		d.LastRun = describeRun(r.History[0])
	}
	return d, nil
}

func describeRun(r contract.Run) *runDescription {
	return &runDescription{
		Name: r.Name, Operation: r.Operation, Outcome: r.Outcome, Message: r.Message, StartedAt: r.StartedAt, EndedAt: r.EndedAt,
	}
}

// Package recordtest states which combinations of a contract.Record's fields are legal, for tests to check.
// docs/record.md explains the same rules under the same names.
//
// The rules are for records that a workflow of this release sends. A record that the controller builds from another
// operator's status, or that release 0.1.0 stored, may break some.
package recordtest

import "holdfast.dev/holdfast/internal/contract"

// Broken returns the name of every rule that the record breaks.
func Broken(r contract.Record) []string {
	var names []string
	for _, rule := range rules {
		if !rule.holds(r) {
			names = append(names, rule.name)
		}
	}
	return names
}

type record = contract.Record

var rules = []struct {
	name  string
	holds func(record) bool
}{
	{"stamped", func(r record) bool {
		return r.Format == contract.RecordFormat && r.UID != "" && r.Sequence > 0
	}},

	// Status and Readiness.
	{"wait-explained", func(r record) bool {
		s := r.Status
		return !waits(r) || s.Reason != "" && s.Message != "" && s.Next != "" && !s.Since.IsZero()
	}},
	{"wait-not-working", func(r record) bool {
		return r.Status.Phase != contract.PhaseWaiting || r.Readiness != contract.Working || r.Status.Reason.AwaitsPod()
	}},
	{"idle-matches-status", func(r record) bool {
		shown := r.Status.Phase == contract.PhaseReady || r.Status.Reason == contract.ReasonHeldForRollout
		return shown == (r.Readiness == contract.Idle)
	}},
	{"stuck-matches-status", func(r record) bool {
		shown := r.Status.Phase == contract.PhaseStalled && r.Status.Reason != contract.ReasonWriteRefused
		return shown == r.IsStuck()
	}},
	{"hand-over-matches-status", func(r record) bool {
		return (r.Status.Reason == contract.ReasonHandingOver) == r.IsHandingOver()
	}},
	{"ready-is-reconciled", func(r record) bool {
		return r.Status.Phase != contract.PhaseReady || r.Reconciled != nil
	}},
	{"idle-proves-promotion", func(r record) bool {
		return !r.IsIdle() || r.LastHealthyPromotion == r.PromotionToken
	}},

	// Current and History.
	{"current-is-unfinished", func(r record) bool {
		return r.Current == nil || r.AttemptInFlight() || resumable(r.Current.Outcome)
	}},
	{"ticket-in-flight", func(r record) bool {
		return r.Current == nil || (r.Current.Ticket != "") == r.AttemptInFlight()
	}},
	{"fallback-in-apply", func(r record) bool {
		return r.Current == nil || r.Current.Fallback == nil || deploying(r)
	}},
	{"run-clears-reconciled", func(r record) bool {
		return r.Reconciled == nil || !inFlight(r, contract.Apply) && !inFlight(r, contract.Preview) && !inFlight(r, contract.Destroy)
	}},
	{"history-has-ended", func(r record) bool {
		for _, run := range r.History {
			if run.Outcome == "" || resumable(run.Outcome) || run.Change != (contract.Change{}) || run.Ticket != "" || run.Fallback != nil {
				return false
			}
		}
		return true
	}},

	// Deployed and Destroyed.
	{"apply-is-deployed", func(r record) bool {
		return !deploying(r) || r.Deployed != nil && r.Deployed.Attempted && !r.Deployed.Unclaimed
	}},
	{"destroy-has-deployment", func(r record) bool {
		return r.Deployed != nil || !inFlight(r, contract.Destroy) && !r.Destroyed
	}},
	{"confirmed-has-no-doubt", func(r record) bool {
		return r.Deployed == nil || !r.Deployed.Confirmed || !r.Deployed.InheritedDoubt
	}},
	{"destroyed-is-empty", func(r record) bool {
		return !r.Destroyed || r.Reconciled == nil && r.Outputs == "" && r.Inventory == ""
	}},
	{"leftovers-after-destroy", func(r record) bool {
		return r.Leftovers == "" || r.Destroyed
	}},

	// Setback.
	{"setback-is-no-success", func(r record) bool {
		s := r.Setback
		return s == nil || s.Outcome != "" && s.Outcome != contract.Succeeded && s.Reason != "" && s.Repeats > 0
	}},
	{"setback-is-retried", func(r record) bool {
		s := r.Setback
		return s == nil || !s.RetryAt.IsZero() || s.Outcome == contract.Cancelled || s.Reason == contract.ReasonInterruptedCreates
	}},

	// Plan.
	{"plan-is-fetched", func(r record) bool {
		return r.Plan == nil || r.Fetched != nil && r.Plan.ID != ""
	}},
	{"begun-is-approved", func(r record) bool {
		return r.Plan == nil || !r.Plan.Begun || r.Plan.Approved
	}},
	{"approval-counted-once", func(r record) bool {
		switch {
		case r.Plan == nil:
			return true
		case r.Plan.Begun:
			return r.Approvals == r.Plan.ApprovalCount+1
		}
		return r.Approvals == r.Plan.ApprovalCount
	}},
	{"apply-is-approved", func(r record) bool {
		needsBegun := r.Plan != nil && (r.Plan.NeedsApproval || r.Plan.Approved)
		return !inFlight(r, contract.Apply) || !needsBegun || r.Plan.Begun
	}},
	{"apply-is-reviewed", func(r record) bool {
		return !inFlight(r, contract.Apply) || r.Plan == nil || r.Deployed == nil || r.Deployed.Fetched == r.Plan.Reviewed
	}},

	// StackOperations.
	{"operation-has-its-runs", func(r record) bool {
		c := r.Current
		if c == nil || !c.Operation.OfStackOperation() {
			return c == nil || c.StackOperation == ""
		}
		return r.Operation != nil && r.Operation.Name == c.StackOperation
	}},
	{"operation-acts-once", func(r record) bool {
		return r.Operation == nil || r.EndOf(r.Operation.OperationKey) == nil
	}},
	{"operate-is-approved", func(r record) bool {
		plan := r.OperationPlan()
		return !inFlight(r, contract.Operate) || r.Plan == nil && plan != nil && (plan.Begun || !plan.NeedsApproval && !plan.Approved)
	}},
	{"doubt-has-run", func(r record) bool {
		op := r.Operation
		return op == nil || op.Doubt == "" || op.Plan != nil && r.Current != nil && r.Current.Name == op.Run
	}},

	// What has been found out about held changes.
	{"held-files-name-source", func(r record) bool {
		return r.HeldFiles == nil || r.HeldFiles.Source != ""
	}},
	{"held-plan-or-error", func(r record) bool {
		p := r.HeldPlan
		return p == nil || p.Token != "" && (p.ID == "") != (p.Error == "")
	}},
	{"held-plan-is-not-saved", func(r record) bool {
		return r.HeldPlan == nil || r.HeldPlan.Saved == "" && r.HeldPlan.Source == ""
	}},

	// What is known of the state and the cloud.
	{"restore-has-doubt", func(r record) bool {
		return r.Restore == nil || *r.Restore != contract.Restore{DuringRun: r.Restore.DuringRun}
	}},
	{"doubt-has-deployment", func(r record) bool {
		return r.Deployed != nil || !r.StateUnread && r.Renewal == nil
	}},
	{"stale-has-managed", func(r record) bool {
		return !r.ManagedStale || r.Managed != ""
	}},
	{"outputs-kept-or-lost", func(r record) bool {
		return !r.OutputsLost || r.Outputs == ""
	}},
	{"drift-or-error", func(r record) bool {
		return r.Drift == nil || r.Drift.Error == "" || r.Drift.Count == 0
	}},
	{"persistent-has-failure", func(r record) bool {
		return r.Health == nil || !r.Health.Persistent || r.Health.Failure != ""
	}},
}

func waits(r record) bool {
	return r.Status.Phase == contract.PhaseWaiting || r.Status.Phase == contract.PhaseStalled
}

func inFlight(r record, operation contract.Operation) bool {
	return r.AttemptInFlight() && r.Current.Operation == operation
}

// deploying reports whether an attempt that may create or update resources is in flight.
func deploying(r record) bool { return r.AttemptInFlight() && r.Deploys(r.Current.Operation) }

// resumable reports whether a run goes on after an attempt with this outcome.
func resumable(outcome contract.Outcome) bool {
	return outcome == contract.Interrupted || outcome == contract.Blocked
}

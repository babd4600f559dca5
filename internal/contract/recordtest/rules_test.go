package recordtest

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

var fetched = contract.Fetched{Change: contract.Change{Inputs: "inputs", Content: "content"}}

// ready is the record of a stack that is up to date.
func ready() record {
	return record{
		Format: contract.RecordFormat, UID: "uid", Sequence: 1,
		Status: contract.Status{Phase: contract.PhaseReady, Reason: contract.ReasonUpToDate}, Readiness: contract.Idle,
		Fetched: new(fetched), Deployed: &contract.Deployment{Fetched: fetched, Attempted: true, Confirmed: true},
		Reconciled: &contract.Reconciled{Change: fetched.Change},
		History:    []contract.Run{{Operation: contract.Apply, Outcome: contract.Succeeded}},
	}
}

// applying is the record of a stack whose approved plan is being applied.
func applying() record {
	r := ready()
	r.Status, r.Readiness = contract.Status{Phase: contract.PhaseRunning, Reason: contract.ReasonApplying}, contract.Working
	r.Reconciled = nil
	r.Current = &contract.Run{Operation: contract.Apply, Ticket: "ticket", Fallback: &contract.Fallback{}}
	r.Plan = &contract.PendingPlan{Planned: contract.Planned{ID: "plan"}, Reviewed: fetched, NeedsApproval: true, Approved: true, Begun: true}
	r.Approvals = 1
	return r
}

// locked is the record of a stack whose apply waits for a lock.
func locked() record {
	r := applying()
	now := time.Unix(1, 0)
	r.Status = contract.Status{Phase: contract.PhaseWaiting, Reason: contract.ReasonLocked, Message: "Locked.", Next: "Keeps checking.", Since: now}
	r.Readiness = contract.Waiting
	r.Current = &contract.Run{Operation: contract.Apply, Outcome: contract.Blocked}
	r.Setback = &contract.Setback{Outcome: contract.Blocked, Reason: contract.ReasonLocked, Repeats: 1, RetryAt: now}
	return r
}

// operating is the record of a stack on which an approved StackOperation is being carried out.
func operating() record {
	r := ready()
	r.Status, r.Readiness = contract.Status{Phase: contract.PhaseRunning, Reason: contract.ReasonOperating}, contract.Working
	r.Current = &contract.Run{Name: "run", Operation: contract.Operate, StackOperation: "op", Ticket: "ticket"}
	r.Operation = &contract.ActiveOperation{
		OperationKey: contract.OperationKey{Name: "op"}, Action: contract.ActionForget, Run: "run", Plan: applying().Plan,
	}
	return r
}

func ruleNames() (names []string) {
	for _, rule := range rules {
		names = append(names, rule.name)
	}
	return names
}

func TestEachRuleCanBeBrokenAlone(t *testing.T) {
	illegal := map[string]struct {
		legal func() record
		spoil func(*record)
	}{
		"stamped":                {ready, func(r *record) { r.UID = "" }},
		"operation-has-its-runs": {operating, func(r *record) { r.Current.StackOperation = "another" }},
		"operation-acts-once": {operating, func(r *record) {
			r.EndedOperations = []contract.EndedOperation{{OperationKey: r.Operation.OperationKey}}
		}},
		"operate-is-approved":      {operating, func(r *record) { r.Operation.Plan.Begun = false }},
		"doubt-has-run":            {operating, func(r *record) { r.Operation.Doubt, r.Operation.Run = "ticket", "another" }},
		"wait-explained":           {locked, func(r *record) { r.Status.Next = "" }},
		"wait-not-working":         {locked, func(r *record) { r.Readiness = contract.Working }},
		"idle-matches-status":      {locked, func(r *record) { r.Readiness = contract.Idle }},
		"stuck-matches-status":     {locked, func(r *record) { r.Status.Phase = contract.PhaseStalled }},
		"hand-over-matches-status": {locked, func(r *record) { r.Readiness = contract.HandingOver }},
		"ready-is-reconciled":      {ready, func(r *record) { r.Reconciled = nil }},
		"idle-proves-promotion":    {ready, func(r *record) { r.PromotionToken = "new" }},
		"current-is-unfinished":    {locked, func(r *record) { r.Current.Outcome = contract.Failed }},
		"ticket-in-flight":         {locked, func(r *record) { r.Current.Ticket = "ticket" }},
		"fallback-in-apply":        {locked, func(r *record) { r.Current.Fallback = &contract.Fallback{} }},
		"run-clears-reconciled":    {applying, func(r *record) { r.Reconciled = &contract.Reconciled{} }},
		"history-has-ended":        {ready, func(r *record) { r.History[0].Outcome = contract.Interrupted }},
		"apply-is-deployed":        {applying, func(r *record) { r.Deployed = nil }},
		"destroy-has-deployment":   {locked, func(r *record) { r.Destroyed, r.Deployed = true, nil }},
		"confirmed-has-no-doubt":   {ready, func(r *record) { r.Deployed.InheritedDoubt = true }},
		"destroyed-is-empty":       {ready, func(r *record) { r.Destroyed = true }},
		"leftovers-after-destroy":  {ready, func(r *record) { r.Leftovers = "A bucket." }},
		"setback-is-no-success":    {locked, func(r *record) { r.Setback.Outcome = contract.Succeeded }},
		"setback-is-retried":       {locked, func(r *record) { r.Setback.RetryAt = time.Time{} }},
		"plan-is-fetched":          {locked, func(r *record) { r.Fetched = nil }},
		"begun-is-approved":        {locked, func(r *record) { r.Plan.Approved = false }},
		"approval-counted-once":    {locked, func(r *record) { r.Approvals++ }},
		"apply-is-approved":        {applying, func(r *record) { r.Plan.Approved, r.Plan.Begun, r.Approvals = false, false, 0 }},
		"apply-is-reviewed":        {applying, func(r *record) { r.Deployed.Change.Content = "newer" }},
		"held-files-name-source":   {ready, func(r *record) { r.HeldFiles = &contract.HeldFiles{TriggerPathsDigest: "digest"} }},
		"held-plan-or-error":       {ready, func(r *record) { r.HeldPlan = &contract.HeldPlan{Token: "review"} }},
		"held-plan-is-not-saved": {ready, func(r *record) {
			r.HeldPlan = &contract.HeldPlan{Token: "review", Planned: contract.Planned{ID: "plan", Saved: "saved"}}
		}},
		"restore-has-doubt":      {ready, func(r *record) { r.Restore = &contract.Restore{DuringRun: "run"} }},
		"doubt-has-deployment":   {locked, func(r *record) { r.StateUnread, r.Deployed = true, nil }},
		"stale-has-managed":      {ready, func(r *record) { r.ManagedStale = true }},
		"outputs-kept-or-lost":   {ready, func(r *record) { r.Outputs, r.OutputsLost = "outputs", true }},
		"drift-or-error":         {ready, func(r *record) { r.Drift = &contract.Drift{Count: 1, Error: "No access."} }},
		"persistent-has-failure": {ready, func(r *record) { r.Health = &contract.Health{Persistent: true} }},
	}
	require.ElementsMatch(t, ruleNames(), slices.Collect(maps.Keys(illegal)))

	for name, test := range illegal {
		t.Run(name, func(t *testing.T) {
			r := test.legal()
			require.Empty(t, Broken(r))
			test.spoil(&r)
			assert.Equal(t, []string{name}, Broken(r))
		})
	}
}

func TestTheDocsListEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../../docs/record.md")
	require.NoError(t, err)
	var listed []string
	for _, match := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(page, -1) {
		listed = append(listed, string(match[1]))
	}
	assert.Equal(t, ruleNames(), listed)
}

package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// endings describes each run by its operation and outcome.
func endings(runs []contract.Run) (all []string) {
	for _, run := range runs {
		all = append(all, string(run.Operation)+" "+string(run.Outcome))
	}
	return all
}

func TestRetriesDoNotPushTheLastSuccessOutOfTheHistory(t *testing.T) {
	h := deployed(t)
	success := h.record.History[0]
	h.always(applyActivity, fails)
	h.observe(commit("r2"))
	h.advance(2 * time.Hour)

	require.Greater(t, len(h.runs(contract.Apply)), 2*maxHistory)
	require.Len(t, h.record.History, maxHistory)
	assert.Equal(t, success, h.record.History[maxHistory-1])
	assert.Equal(t, contract.ReasonRunFailed, h.record.History[0].Reason)
	assert.Len(t, h.archived, len(h.runs(contract.Apply)), "the archive gets every retry")
}

func TestARunNamesItsCauseItsPlanAndWhoApproved(t *testing.T) {
	named := contract.Approver{Route: contract.ByAnnotation, Name: "approver@example.com"}
	inSpec := contract.Approver{Route: contract.BySpec, Manager: "kustomize-controller"}
	for want, approve := range map[contract.Approver]func(h *harness, id string){
		{Route: contract.BySignal}: func(h *harness, id string) { h.signal(contract.ApproveSignal, id) },
		named: func(h *harness, id string) {
			h.observe(func(d *contract.Desired) { d.Requests.Approve, d.Requests.Approver = id, named })
		},
		inSpec: func(h *harness, id string) {
			h.observe(inputs("dev", 1), func(d *contract.Desired) { d.Requests.ApproveInSpec, d.Requests.ApproverInSpec = id, inSpec })
		},
	} {
		t.Run(string(want.Route), func(t *testing.T) {
			h, id := awaiting(t)
			require.Equal(t, []string{"plan succeeded"}, endings(h.archived))
			assert.Equal(t, h.archived, h.record.OtherRuns)
			assert.Equal(t, h.archived[0].Name, h.record.Plan.Run)
			assert.Equal(t, id, h.archived[0].PlanID)
			assert.Equal(t, "it has not run before", h.archived[0].Cause)
			assert.Empty(t, h.record.History, "a plan would push applies out")

			h.script(applyActivity, isLost)
			approve(h, id)
			h.advance(time.Hour)
			apply := h.record.LastRun()
			assert.Equal(t, apply, h.archived[len(h.archived)-1])
			assert.Equal(t, id, apply.PlanID)
			assert.Equal(t, 1, apply.LostAttempts)
			assert.NotZero(t, apply.Approver.At)
			want.At = apply.Approver.At
			assert.Equal(t, want, apply.Approver)
		})
	}
}

func TestADriftCheckIsARunOnlyIfItFindsSomethingNew(t *testing.T) {
	h := deployed(t, detectingDrift(time.Hour, false))
	h.advance(3 * time.Hour)
	require.Equal(t, []string{"apply succeeded"}, endings(h.archived))

	h.drifted = 2
	h.advance(5 * time.Hour)
	require.Equal(t, []string{"apply succeeded", "checkDrift succeeded"}, endings(h.archived))
	assert.Contains(t, h.archived[1].Message, "The cloud differs")

	h.always(driftActivity, fails)
	h.advance(5 * time.Hour)
	assert.Equal(t, []string{"apply succeeded", "checkDrift succeeded", "checkDrift failed"}, endings(h.archived))
	assert.Equal(t, h.archived[2:], h.record.OtherRuns)
}

func TestARunThatIsGivenUpIsOnRecord(t *testing.T) {
	for why, change := range map[string]string{"Another run took its place.": "r3", "Its change was taken back.": "r1"} {
		t.Run(why, func(t *testing.T) {
			h := deployed(t)
			h.always(applyActivity, isLocked)
			h.observe(commit("r2"))
			h.advance(time.Minute)
			waiting := h.record.Current.Name

			h.always(applyActivity, succeeds)
			h.observe(commit(change))
			h.advance(time.Hour)
			require.Greater(t, len(h.archived), 1)
			assert.Equal(t, waiting, h.archived[1].Name)
			assert.Equal(t, contract.Cancelled, h.archived[1].Outcome)
			assert.Equal(t, contract.ReasonLocked, h.archived[1].Reason)
		})
	}
}

func TestRefusedAppliesAndTheDestroyAreOnRecord(t *testing.T) {
	h := deployed(t)
	h.script(applyActivity, blockedBy(contract.ReasonNeedsApproval))
	h.observe(commit("r2"))
	h.advance(time.Hour)
	h.remove()
	h.advance(time.Hour)

	h.requireFinalized()
	all := endings(h.archived)
	assert.Equal(t, []string{"apply succeeded", "apply failed", "plan succeeded"}, all[:3])
	assert.Equal(t, contract.ReasonNeedsApproval, h.archived[1].Reason)
	assert.Equal(t, "destroy succeeded", all[len(all)-1])
}

func TestARunThatIsOnRecordAsGivenUpDoesNotGoOn(t *testing.T) {
	h := deployed(t)
	h.always(applyActivity, isLocked)
	h.observe(commit("r2"))
	h.advance(time.Minute)
	waiting := h.record.Current.Name

	h.always(applyActivity, succeeds)
	h.withAnswer(contract.FetchActivity, func() { commit("r2")(&h.object); h.object.Generation++ })
	h.observe(commit("r3"))
	h.advance(fetchTime + time.Second)
	require.Equal(t, []string{"apply succeeded", "apply cancelled"}, endings(h.archived))
	require.Equal(t, waiting, h.archived[1].Name)

	h.observe()
	h.advance(time.Hour)
	assert.Equal(t, []string{"apply succeeded", "apply cancelled", "apply succeeded"}, endings(h.archived))
}

func TestARunWhoseObjectLosesItsFinalizerIsOnRecord(t *testing.T) {
	h := deployed(t)
	h.script(applyActivity, succeeds.taking(time.Hour))
	h.observe(commit("r2"))
	h.advance(time.Minute)
	h.finalized = true
	h.signal(contract.DesiredSignal, contract.Desired{Object: self, Gone: true})
	h.advance(time.Minute)
	assert.Equal(t, []string{"apply succeeded", "apply cancelled"}, endings(h.archived))
	assert.False(t, h.running())
}

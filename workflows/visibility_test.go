package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

func TestAFailingDeletionIsListedApartFromAFailingUpdate(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Indexed = true })
	h.always(applyActivity, fails)
	h.always(destroyActivity, fails)
	h.observe(commit("r2"))
	h.advance(5 * time.Minute)
	assert.Equal(t, string(contract.ReasonRunFailed), h.keywords[contract.ReasonAttribute])
	assert.NotContains(t, h.keywords, contract.OperationAttribute, "setting an attribute that Temporal lacks would wedge the workflow")

	h.observe(func(d *contract.Desired) { d.OperationIndexed = true })
	h.advance(moment)
	assert.Equal(t, contract.UpdateKeyword, h.keywords[contract.OperationAttribute])

	h.remove(dependents(contract.Dependent{Object: other}))
	h.advance(time.Minute)
	assert.Equal(t, contract.DeleteKeyword, h.keywords[contract.OperationAttribute])
	h.observe(dependents())
	h.advance(5 * time.Minute)
	assert.Subset(t, h.keywords, map[string]string{
		contract.PhaseAttribute: "Stalled", contract.ReasonAttribute: "RunFailed", contract.OperationAttribute: contract.DeleteKeyword,
	})
}

func TestACompletedWorkflowSaysThatItsObjectIsGone(t *testing.T) {
	h := deployed(t, func(d *contract.Desired) { d.Indexed = true })
	h.always(destroyActivity, succeeds.taking(time.Hour))
	h.remove()
	h.advance(time.Minute)
	var last *execution
	h.withAnswer(contract.FinalizeActivity, func() { last = h.current })
	h.signal(contract.ForceFinalizeSignal, nil)
	h.advance(time.Minute)
	h.requireFinalized(contract.ReasonForceFinalized)

	answer, err := last.env.QueryWorkflow(contract.StatusQuery)
	require.NoError(t, err)
	var d description
	require.NoError(t, answer.Get(&d))
	assert.Equal(t, "Gone: Finalized", display.Summary(d.Status))
	assert.Nil(t, d.CurrentRun)
	assert.Equal(t, "Gone", h.keywords[contract.PhaseAttribute])
}

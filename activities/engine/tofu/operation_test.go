package tofu

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

func TestTheSpecsOptionsDoNotMixIntoAnOperation(t *testing.T) {
	fit := func(action contract.Action, options tofuopts.Options) (tofuopts.Options, error) {
		e := &tofuEngine{job: &engine.Job{StackOperation: &contract.StackOperation{Action: action, Addresses: []string{"a.b"}}}, options: options}
		err := e.fitOptionsToOperation()
		return e.options, err
	}
	hooks := []tofuopts.Webhook{{URL: "https://policy.test"}}
	options, err := fit(contract.ActionReplace, tofuopts.Options{Targets: []string{"c.d"}, Webhooks: hooks})
	require.NoError(t, err)
	assert.Equal(t, tofuopts.Options{Webhooks: hooks}, options)

	options, err = fit(contract.ActionForget, tofuopts.Options{Destroy: true, Webhooks: hooks, PlanJSON: true})
	require.NoError(t, err)
	assert.Zero(t, options)

	_, err = fit(contract.ActionTargets, tofuopts.Options{Destroy: true})
	require.ErrorContains(t, err, "Cannot update only a.b while spec.destroy is set")
	_, err = fit(contract.ActionForget, tofuopts.Options{Mode: tofuopts.DriftOnly})
	require.ErrorContains(t, err, "the object applies nothing")
}

func TestAResourceThatIsMovedOntoAnInterruptedCreateDoesNotSettleIt(t *testing.T) {
	create := contract.InterruptedCreate{Resource: "aws_vpc.main", Type: "aws_vpc", Progress: contract.CreateStarted}
	var moved state
	require.NoError(t, json.Unmarshal([]byte(`{"resources": [{"mode": "managed", "type": "aws_vpc", "name": "main", "instances": [{}]}]}`), &moved))

	j := openJournal(&engine.Job{Observer: nopObserver{}, Journal: []contract.JournalEntry{{InterruptedCreate: create}}}, state{})
	j.occupy([]string{create.Resource})
	j.check(moved)
	assert.Equal(t, []contract.InterruptedCreate{create}, j.interrupted())
}

package cloudformation

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/localcloud"
)

func warnings(events []contract.Event) string {
	var text strings.Builder
	for _, event := range events {
		if event.Warning {
			text.WriteString(event.Message)
		}
	}
	return text.String()
}

func TestFailedCleanupIsReportedOnce(t *testing.T) {
	r := newRig(t, things("a=1", "b=1", "c=1"))
	r.apply()
	id := r.cloud.Things()[1].ID
	r.cloud.Fail(localcloud.Delete, "b", "still in use")
	r.template = things("a=1")
	warned := warnings(r.apply().Events)
	assert.Contains(t, warned, "b (Local::Cloud::Thing) "+id+": still in use")
	assert.NotContains(t, warned, "c (")

	r.template = things("a=2")
	assert.Empty(t, warnings(r.apply().Events))
}

func TestEarlierStatusIsNotTakenForTheResult(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.apply()
	r.aws.Lag(2)
	for _, status := range []string{"UPDATE_ROLLBACK_FAILED", "UPDATE_FAILED"} {
		r.aws.Set("app", status, nil)
		_, err := r.tryApply()
		require.ErrorContains(t, err, "The rollback is complete")
	}

	destroy := func() error {
		eng, end := r.open()
		defer end()
		_, err := eng.Destroy(t.Context())
		return err
	}
	heal := r.cloud.Fail(localcloud.Delete, "a", "still in use")
	require.ErrorContains(t, destroy(), "still in use")
	require.ErrorContains(t, destroy(), "still in use", "a failure that ends in the earlier status")
	heal()
	require.NoError(t, destroy())
	assert.Empty(t, r.cloud.Things())
}

func TestRetryOfARequestThatHadArrived(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.aws.LoseAnswer("ExecuteChangeSet")
	assert.Equal(t, contract.Counts{Create: 1}, r.apply().Changes)

	r.aws.LoseAnswer("DeleteStack")
	eng, end := r.open()
	defer end()
	_, err := eng.Destroy(t.Context())
	require.NoError(t, err)
	assert.Empty(t, r.cloud.Things())
}

func TestRoleIsRenewedBeforeItExpires(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.options.RoleARN, r.options.Name = "arn:aws:iam::111122223333:role/deploy", strings.Repeat("long.", 40)+"name"
	eng, end := r.open()
	defer end()
	r.aws.ExpireSessions()
	require.NoError(t, eng.Probe(t.Context()))
}

func TestAWSJudgesTheTemplate(t *testing.T) {
	r := newRig(t, withParameters(`"P": {"Type": "String", "Default": "", "AllowedPattern": "[\u007F\u0080-\uFFFF]*"}`, things("a=1")))
	assert.Equal(t, contract.Counts{Create: 1}, r.apply().Changes)

	for _, body := range []string{"Resources:\n\t\n  A: \"\\/\"", `{"Resources": {"A": "\/",}}`, "Transform: Everything", "# caf\xe9"} {
		r.template = body
		_, err := r.tryApply()
		require.ErrorContains(t, err, "AWS refuses the change set")
		calls := r.aws.Calls("CreateChangeSet")
		assert.Equal(t, body, calls[len(calls)-1].Get("TemplateBody"))
	}
}

func TestRecreationOfATemplateThatCannotBeParsedIsDestructive(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.apply()
	r.aws.Set("app", "DELETE_FAILED", nil)
	r.template = "Resources: ["
	assert.Equal(t, 1, r.plan().Changes.Replace)
}

func TestApprovedRecreationAsksAgainForWhatItCouldNotShow(t *testing.T) {
	r := newRig(t, withParameters(imageParameter, things("a=${Image}")))
	r.aws.PutParameter("/image", "ami-1")
	r.apply()
	r.aws.Set("app", "DELETE_FAILED", nil)
	r.approved = true
	_, err := r.tryApply()
	require.ErrorContains(t, err, "its creation can be planned")
	assert.Empty(t, r.cloud.Things())
}

func TestAnOperationsEventsAreToldOnceAndToTheEnd(t *testing.T) {
	r := newRig(t, things("a=1"))
	r.apply()
	assert.Contains(t, r.seen.steps, engine.Step{Resource: "a", Action: "create", Done: true})

	r.cloud.Fail(localcloud.Create, "b", "over the quota")
	r.template = things("a=1", "b=1")
	_, err := r.tryApply()
	require.Error(t, err)
	assert.Contains(t, r.seen.steps, engine.Step{Resource: "b", Action: "create", Done: true, Failed: true})
	log := strings.Join(r.seen.log, "\n")
	assert.Regexp(t, `(?s)UPDATE_IN_PROGRESS.*b \(Local::Cloud::Thing\) CREATE_FAILED .*over the quota.*UPDATE_ROLLBACK_COMPLETE\s*$`, log)
	assert.Equal(t, 1, strings.Count(log, "CREATE_FAILED"))
	assert.NotContains(t, log, "CREATE_COMPLETE", "that was the earlier operation")

	eng, end := r.open()
	defer end()
	_, err = eng.Destroy(t.Context())
	require.NoError(t, err)
	assert.Contains(t, r.seen.steps, engine.Step{Resource: "a", Action: "delete", Done: true})
}

func TestAStackOperationIsRefusedByName(t *testing.T) {
	_, err := New(&engine.Job{StackOperation: &contract.StackOperation{Action: contract.ActionForget}})
	var problem *contract.Problem
	require.ErrorAs(t, err, &problem)
	assert.Equal(t, contract.ReasonOperationRefused, problem.Reason)
	assert.Contains(t, problem.Message, "CloudFormation cannot do the action forget")
}

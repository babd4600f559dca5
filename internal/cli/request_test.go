package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
)

func TestRequestsSetTheirAnnotation(t *testing.T) {
	for command, annotation := range map[string]string{
		"cancel app":            `"holdfast.dev/cancel":"` + testToken,
		"retry app":             `"reconcile.fluxcd.io/requestedAt":"` + testToken,
		"unlock app -y":         `"holdfast.dev/unlock":"{\"requestedAt\":\"` + testToken + `\",\"locks\":[\"a\"]}`,
		"force-finalize app -y": `"holdfast.dev/force-finalize":"` + testToken,
		"approve app plan-abc":  `"holdfast.dev/approve":"plan-abc`,
	} {
		t.Run(command, func(t *testing.T) {
			c := newCluster(t, stack("app", running, inFlight, locked, deleting, planned))
			assert.Contains(t, c.expect(4, strings.Fields(command+" --timeout=50ms")...), "the request stands")
			assert.Equal(t, []string{`{"metadata":{"uid":"uid","annotations":{` + annotation + `"}}}`}, c.writes())
			c.expect(0, strings.Fields(command+" --timeout=0")...)
		})
	}
}

func TestRefusedRequestsWriteNothing(t *testing.T) {
	for _, test := range []struct {
		command, typed, says string
		edits                []edit
	}{
		{command: "cancel app", says: "no run in flight"},
		{command: "cancel typo", says: "typo was not found in namespace team"},
		{command: "cancel app more", says: `unexpected argument "more"`},
		{command: "rollout pause first", says: `unknown command "pause"`},
		{command: "retry app", says: "holdfast resume stack/app", edits: []edit{suspended}},
		{command: "suspend app", says: "without a destroy", edits: []edit{deleting}},
		{command: "approve app", says: "missing PLAN-ID", edits: []edit{planned}},
		{command: "approve app plan-ab", says: "not the whole id", edits: []edit{planned}},
		{command: "approve app plan-abc", says: "no plan that waits"},
		{command: "unlock app -y", says: "not waiting for a lock"},
		{command: "unlock app", says: "give --yes", edits: []edit{locked}},
		{command: "unlock app", typed: "n\n", says: "Locked by ada.", edits: []edit{locked}},
		{command: "force-finalize app -y", says: "not being deleted"},
		{command: "force-finalize app", typed: "\n", says: "not confirmed", edits: []edit{deleting}},
		{command: "resolve app --discard c", says: "names no interrupted create", edits: []edit{interrupted("t::a")}},
		{command: "resolve app --discard a", says: "fits several", edits: []edit{interrupted("t::a", "u::a")}},
		{command: "resolve app --import a=", says: "has no id", edits: []edit{interrupted("t::a")}},
		{command: "resolve app --import a", says: "has no id", edits: []edit{interrupted("t::a")}},
		{command: "resolve app --import a=1 --discard t::a", says: "second time", edits: []edit{interrupted("t::a")}},
		{command: "orphans destroy left", says: "give --yes"},
		{command: "orphans forget left", typed: "no\n", says: "not confirmed"},
		{command: "orphans forget left -y -n other", says: "found no orphan record"},
		{command: "orphans forgte left", says: "unexpected argument"},
	} {
		t.Run(test.command, func(t *testing.T) {
			c := newCluster(t, stack("app", ready, test.edits...), orphanRecord("Left."))
			c.typed = test.typed
			assert.Contains(t, c.expect(1, strings.Fields(test.command)...), test.says)
			assert.Empty(t, c.writes())
		})
	}
}

func TestAnswersTellWhatCameOfARequest(t *testing.T) {
	type record = contract.Record
	for _, test := range []struct {
		command, says string
		code          int
		then          record
	}{
		{"cancel app", "is cancelled", 0, record{Handled: contract.Requests{Cancel: testToken}, History: []contract.Run{{Outcome: contract.Cancelled}}}},
		{"cancel app", "ended before", 1, record{Handled: contract.Requests{Cancel: testToken}, History: []contract.Run{{Outcome: contract.Succeeded}}}},
		{"approve app plan-abc", "is approved", 0, record{Approvals: 1}},
		{"approve app plan-abc", "plan changed", 1, record{Handled: contract.Requests{Approve: "plan-abc"}}},
		{"retry app", "a run is requested", 0, record{Request: contract.ReconcileRequest{Flux: testToken}}},
	} {
		t.Run(test.says, func(t *testing.T) {
			c := newCluster(t, stack("app", running, inFlight, planned))
			c.thenBecomes(stack("app", ready, func(_ *pulumiv1.Stack, r *record) { *r = test.then }))
			assert.Contains(t, c.expect(test.code, strings.Fields(test.command)...), test.says)
		})
	}
}

func TestRetryOfABrokenSpecSaysSo(t *testing.T) {
	c := newCluster(t, stack("app", contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonSpecInvalid, Message: "No such Secret."}))
	assert.Contains(t, c.expect(0, "retry", "app"), "until this is fixed: No such Secret.")
}

func TestResolutionsMayHoldEqualsSigns(t *testing.T) {
	asked, _, err := parseResolutions([]string{"urn::t::a=b", "urn::t::c\a"}, []string{"a=b=id=1"}, []string{"c"})
	require.NoError(t, err)
	assert.Equal(t, holdfastv1.ResolveRequest{Import: map[string]string{"urn::t::a=b": "id=1"}, Discard: []string{"urn::t::c\a"}}, asked)
}

func TestSuggestedCommandsAreQuoted(t *testing.T) {
	c := newCluster(t, stack("app", ready, interrupted("urn::a$b::c d")))
	assert.Contains(t, c.expect(0, "resolve", "app"), `--discard 'urn::a$b::c d' -n team`)
}

func cutShortInThreeStages(s *pulumiv1.Stack, _ *contract.Record) {
	s.Status.InterruptedCreates = []holdfastv1.InterruptedCreate{
		{Resource: "made", Progress: "Completed", ID: "vpc-1"}, {Resource: "begun", Progress: "Started"}, {Resource: "later", Progress: "Planned"}, {Resource: "last", Progress: "Planned"},
	}
}

func TestResolveShowsWhichCreatesBegan(t *testing.T) {
	listed := newCluster(t, stack("app", ready, cutShortInThreeStages)).expect(0, "resolve", "app")
	assert.Contains(t, listed, "made (made, with the id vpc-1)")
	assert.Contains(t, listed, "--import made=vpc-1")
	assert.Contains(t, listed, "begun (begun)")
	assert.Regexp(t, `(?s)not seen to begin.*later.*last.*--discard-planned`, listed)
}

func TestResolveDiscardsAllThatDidNotBegin(t *testing.T) {
	c := newCluster(t, stack("app", ready, cutShortInThreeStages))
	c.expect(0, "resolve", "app", "--discard-planned", "--import", "later=sg-2", "--timeout=0")
	require.Len(t, c.writes(), 1)
	assert.Contains(t, c.writes()[0], `\"import\":{\"later\":\"sg-2\"},\"discard\":[\"last\"]`)
}

func TestResolveAsksBeforeDiscardingWhatWasMade(t *testing.T) {
	c := newCluster(t, stack("app", ready, cutShortInThreeStages))
	assert.Contains(t, c.expect(1, "resolve", "app", "--discard", "made", "--timeout=0"), "give --yes")
	assert.Empty(t, c.writes())
	c.expect(0, "resolve", "app", "--discard", "begun", "--timeout=0")
	c.expect(0, "resolve", "app", "--discard", "made", "--yes", "--timeout=0")
}

func orphanRecord(message string) *orphan {
	return &orphan{
		TypeMeta:   metav1.TypeMeta{APIVersion: holdfastv1.GroupVersion.String(), Kind: "OrphanRecord"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "operator", Name: "left"},
		Spec: holdfastv1.OrphanRecordSpec{
			Object: holdfastv1.ObjectReference{Kind: "Stack", Namespace: "team", Name: "old"}, Message: message, Deployment: apiextensionsv1.JSON{Raw: []byte("{}")},
		},
	}
}

func TestForgettingAnOrphanTakesAYes(t *testing.T) {
	c := newCluster(t, orphanRecord("Left."))
	c.typed = "Yes\n"
	assert.Contains(t, c.expect(0, "orphans", "forget", "left"), "Stack team/old left")
	assert.Equal(t, []string{"delete"}, c.writes())
}

func TestOrphanDestroyJoinsOneUnderWay(t *testing.T) {
	record := orphanRecord("Left.")
	record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "earlier"}
	c := newCluster(t, record)
	record.Status = holdfastv1.OrphanRecordStatus{HandledRequest: "earlier", Message: "Refused: it has an owner."}
	c.thenBecomes(record)
	assert.Contains(t, c.expect(1, "orphans", "destroy", "left", "-y"), "it has an owner")
	assert.Empty(t, c.writes())
}

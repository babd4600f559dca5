package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestRequestsSetTheirAnnotation(t *testing.T) {
	for command, annotation := range map[string]string{
		"cancel app":            `"holdfast.dev/cancel":"` + viewtest.Token,
		"retry app":             `"reconcile.fluxcd.io/requestedAt":"` + viewtest.Token,
		"unlock app -y":         `"holdfast.dev/unlock":"{\"requestedAt\":\"` + viewtest.Token + `\",\"locks\":[\"a\"]}`,
		"force-finalize app -y": `"holdfast.dev/force-finalize":"` + viewtest.Token,
		"approve app plan-abc":  `"holdfast.dev/approve":"plan-abc","holdfast.dev/approved-by":"plan-abc approver@example.com`,
	} {
		t.Run(command, func(t *testing.T) {
			c := newCluster(t, viewtest.Stack("app", viewtest.Running, viewtest.InFlight, viewtest.Locked, viewtest.Deleting, viewtest.Planned))
			assert.Contains(t, c.expect(4, strings.Fields(command+" --timeout=50ms")...), "the request stands")
			assert.Equal(t, []string{`{"metadata":{"uid":"uid","annotations":{` + annotation + `"}}}`}, c.Writes())
			c.expect(0, strings.Fields(command+" --timeout=0")...)
		})
	}
}

func TestRefusedRequestsWriteNothing(t *testing.T) {
	for _, test := range []struct {
		command, typed, says string
		edits                []viewtest.Edit
	}{
		{command: "cancel app", says: "no run in flight; `holdfast suspend stack/app -n team` keeps new ones from starting"},
		{command: "cancel typo", says: "typo was not found in namespace team"},
		{command: "cancel app more", says: `unexpected argument "more"`},
		{command: "rollout pause first", says: `unknown command "pause"`},
		{command: "retry app", says: "holdfast resume stack/app", edits: []viewtest.Edit{viewtest.Suspended}},
		{command: "suspend app", says: "without a destroy", edits: []viewtest.Edit{viewtest.Deleting}},
		{command: "approve app", says: "missing PLAN-ID", edits: []viewtest.Edit{viewtest.Planned}},
		{command: "approve app plan-ab", says: "not the whole id", edits: []viewtest.Edit{viewtest.Planned}},
		{command: "approve app plan-def", says: `"plan-def" is not the id of the plan`, edits: []viewtest.Edit{viewtest.Planned}},
		{command: "approve app plan-abc", says: "only previews", edits: []viewtest.Edit{previewed}},
		{command: "approve app plan-abc", says: "no plan that waits for approval; see `holdfast why stack/app -n team`"},
		{command: "unlock app -y", says: "not waiting for a lock"},
		{command: "unlock app", says: "give --yes", edits: []viewtest.Edit{viewtest.Locked}},
		{command: "unlock app", typed: "n\n", says: "Locked by ada.", edits: []viewtest.Edit{viewtest.Locked}},
		{command: "force-finalize app -y", says: "not being deleted; first use `kubectl delete stacks.pulumi.com/app -n team --wait=false`"},
		{command: "force-finalize app", typed: "\n", says: "not confirmed", edits: []viewtest.Edit{viewtest.Deleting}},
		{command: "resolve app --discard c", says: "names no interrupted create", edits: []viewtest.Edit{viewtest.Interrupted("t::a")}},
		{command: "resolve app --discard a", says: "fits several", edits: []viewtest.Edit{viewtest.Interrupted("t::a", "u::a")}},
		{command: "resolve app --import a=", says: "has no id", edits: []viewtest.Edit{viewtest.Interrupted("t::a")}},
		{command: "resolve app --import a", says: "has no id", edits: []viewtest.Edit{viewtest.Interrupted("t::a")}},
		{command: "resolve app --import a=1 --discard t::a", says: "second time", edits: []viewtest.Edit{viewtest.Interrupted("t::a")}},
		{command: "orphans destroy left", says: "give --yes"},
		{command: "orphans forget left", typed: "no\n", says: "not confirmed"},
		{command: "orphans forget left -y -n other", says: "found no orphan record"},
		{command: "orphans forgte left", says: "unexpected argument"},
	} {
		t.Run(test.command, func(t *testing.T) {
			c := newCluster(t, viewtest.Stack("app", viewtest.Ready, test.edits...), viewtest.OrphanRecord("Left."))
			c.typed = test.typed
			assert.Contains(t, c.expect(1, strings.Fields(test.command)...), test.says)
			assert.Empty(t, c.Writes())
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
		{"cancel app", "is cancelled", 0, record{Handled: contract.Requests{Cancel: viewtest.Token}, History: []contract.Run{{Outcome: contract.Cancelled}}}},
		{"cancel app", "ended before", 1, record{Handled: contract.Requests{Cancel: viewtest.Token}, History: []contract.Run{{Outcome: contract.Succeeded}}}},
		{"approve app plan-abc", "is approved", 0, record{Approvals: 1}},
		{"approve app plan-abc", "plan changed", 1, record{Handled: contract.Requests{Approve: "plan-abc"}}},
		{"retry app", "a run is requested", 0, record{Request: contract.ReconcileRequest{Flux: viewtest.Token}}},
	} {
		t.Run(test.says, func(t *testing.T) {
			c := newCluster(t, viewtest.Stack("app", viewtest.Running, viewtest.InFlight, viewtest.Planned))
			c.ThenBecomes(viewtest.Stack("app", viewtest.Ready, func(_ *pulumiv1.Stack, r *record) { *r = test.then }))
			assert.Contains(t, c.expect(test.code, strings.Fields(test.command)...), test.says)
		})
	}
}

func TestRetryOfABrokenSpecSaysSo(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonSpecInvalid, Message: "No such Secret."}))
	assert.Contains(t, c.expect(0, "retry", "app"), "until this is fixed: No such Secret.")
}

func TestResolutionsMayContainEqualsSigns(t *testing.T) {
	asked, err := parseResolutions([]string{"urn::t::a=b", "urn::t::c\a"}, []string{"a=b=id=1"}, []string{"c"})
	require.NoError(t, err)
	assert.Equal(t, request.Resolutions{Import: map[string]string{"urn::t::a=b": "id=1"}, Discard: []string{"urn::t::c\a"}}, asked)
}

func TestSuggestedCommandsAreQuoted(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Interrupted("urn::a$b::c d")))
	assert.Contains(t, c.expect(0, "resolve", "app"), `--discard 'urn::a$b::c d' -n team`)
}

func TestResolveShowsWhichCreatesBegan(t *testing.T) {
	listed := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.InterruptedAtEachStep)).expect(0, "resolve", "app")
	assert.Contains(t, listed, "made (made, with the id vpc-1)")
	assert.Contains(t, listed, "--import made=vpc-1")
	assert.Contains(t, listed, "begun (begun)")
	assert.Regexp(t, `(?s)not seen to begin.*later.*last.*--discard-planned`, listed)
}

func TestResolveDiscardsAllThatDidNotBegin(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.InterruptedAtEachStep))
	c.expect(0, "resolve", "app", "--discard-planned", "--import", "later=sg-2", "--timeout=0")
	require.Len(t, c.Writes(), 1)
	assert.Contains(t, c.Writes()[0], `\"import\":{\"later\":\"sg-2\"},\"discard\":[\"last\"]`)
}

func TestResolveAsksBeforeDiscardingWhatWasMade(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.InterruptedAtEachStep))
	assert.Contains(t, c.expect(1, "resolve", "app", "--discard", "made", "--timeout=0"), "give --yes")
	assert.Empty(t, c.Writes())
	c.expect(0, "resolve", "app", "--discard", "begun", "--timeout=0")
	c.expect(0, "resolve", "app", "--discard", "made", "--yes", "--timeout=0")
}

func TestForgettingAnOrphanTakesAYes(t *testing.T) {
	c := newCluster(t, viewtest.OrphanRecord("Left."))
	c.typed = "Yes\n"
	assert.Contains(t, c.expect(0, "orphans", "forget", "left"), "Stack team/old left")
	assert.Equal(t, []string{"delete"}, c.Writes())
}

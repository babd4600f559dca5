package request

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

type prepare func(Client, *view.Object) (*Request, error)

func approve(id string) prepare {
	return func(c Client, o *view.Object) (*Request, error) { return c.Approve(o, id) }
}

func resolve(resolutions Resolutions) prepare {
	return func(c Client, o *view.Object) (*Request, error) { return c.Resolve(o, resolutions) }
}

func TestPreconditions(t *testing.T) {
	suspend := func(c Client, o *view.Object) (*Request, error) { return nil, c.Suspend(t.Context(), o) }
	for name, test := range map[string]struct {
		prepare prepare
		edits   []viewtest.Edit
		code    view.Code
		remedy  view.Verb
	}{
		"cancel with no run":     {Client.Cancel, nil, NoRunInFlight, view.Suspend},
		"retry when suspended":   {Client.Retry, []viewtest.Edit{viewtest.Suspended}, Suspended, view.Resume},
		"suspend when deleting":  {suspend, []viewtest.Edit{viewtest.Deleting}, Deleting, view.ForceFinalize},
		"approve with no plan":   {approve("plan-abc"), nil, view.NoPlan, view.ShowWhy},
		"approve a prefix":       {approve("plan-ab"), []viewtest.Edit{viewtest.Planned}, WrongPlan, view.ShowPlan},
		"unlock with no lock":    {Client.Unlock, nil, NotLocked, view.ShowWhy},
		"unlock when suspended":  {Client.Unlock, []viewtest.Edit{viewtest.Locked, viewtest.Suspended}, Suspended, view.Resume},
		"finalize a live object": {Client.ForceFinalize, nil, NotDeleting, view.Delete},
		"resolve when suspended": {resolve(Resolutions{Discard: []string{"a"}}), []viewtest.Edit{viewtest.Interrupted("a"), viewtest.Suspended}, Suspended, view.Resume},
		"resolve nothing":        {resolve(Resolutions{}), []viewtest.Edit{viewtest.Interrupted("a")}, BadResolution, view.Resolve},
		"resolve an unknown one": {resolve(Resolutions{Discard: []string{"b"}}), []viewtest.Edit{viewtest.Interrupted("a")}, BadResolution, view.Resolve},
		"resolve one twice":      {resolve(Resolutions{Import: map[string]string{"a": "1"}, Discard: []string{"a"}}), []viewtest.Edit{viewtest.Interrupted("a")}, BadResolution, view.Resolve},
		"import with no id":      {resolve(Resolutions{Import: map[string]string{"a": " "}}), []viewtest.Edit{viewtest.Interrupted("a")}, BadResolution, view.Resolve},
		"discard no planned one": {resolve(Resolutions{DiscardPlanned: true}), []viewtest.Edit{viewtest.Interrupted("a")}, BadResolution, view.Resolve},
	} {
		t.Run(name, func(t *testing.T) {
			c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready, test.edits...))
			_, err := test.prepare(Client{Reader: c.Reader()}, c.Get("app"))
			var refusal *view.Error
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, test.code, refusal.Code)
			assert.Equal(t, view.Action{Verb: test.remedy, Object: viewtest.Ref("app")}, refusal.Remedy)
			assert.Empty(t, c.Writes())
		})
	}
}

func TestAnswers(t *testing.T) {
	type record = contract.Record
	then := func(r record, edits ...viewtest.Edit) *pulumiv1.Stack {
		return viewtest.Stack("app", viewtest.Ready, append(edits, func(_ *pulumiv1.Stack, stored *record) { *stored = r })...)
	}
	cancel := contract.Requests{Cancel: viewtest.Token}
	unlock := contract.Requests{Unlock: `{"requestedAt":"` + viewtest.Token + `","locks":["a"]}`}
	// This name makes the annotation longer than a record keeps it, and has a character that a view removes.
	long := "\u202e" + strings.Repeat("x", 200)
	discard := resolve(Resolutions{Discard: []string{long}})
	resolved := contract.Requests{Resolve: contract.RequestToken(`{"requestedAt":"` + viewtest.Token + `","discard":["` + long + `"]}`)}
	invalid := contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonSpecInvalid, Message: "No such Secret."}
	after := func(setback contract.Setback) viewtest.Edit {
		return func(_ *pulumiv1.Stack, r *record) { r.Setback = &setback }
	}

	for name, test := range map[string]struct {
		prepare prepare
		// then is nil if the object goes.
		then *pulumiv1.Stack
		want Answer
		code view.Code
		err  error
	}{
		"stopping":     {prepare: Client.Cancel, then: then(record{Handled: cancel, Current: &contract.Run{}}), want: Answer{Outcome: RunStopping}},
		"cancelled":    {prepare: Client.Cancel, then: then(record{Handled: cancel, History: []contract.Run{{Outcome: contract.Cancelled}}}), want: Answer{Outcome: RunCancelled}},
		"too late":     {prepare: Client.Cancel, then: then(record{Handled: cancel}), code: RunEnded},
		"no answer":    {prepare: Client.Cancel, then: then(record{Handled: contract.Requests{Cancel: "earlier"}}), err: view.ErrGaveUp},
		"gone":         {prepare: Client.Cancel, err: view.ErrGone},
		"approved":     {prepare: approve("plan-abc"), then: then(record{Approvals: 1}), want: Answer{Outcome: PlanApproved}},
		"plan changed": {prepare: approve("plan-abc"), then: then(record{Handled: contract.Requests{Approve: "plan-abc"}}), code: PlanChanged},
		"requested":    {prepare: Client.Retry, then: then(record{Request: contract.ReconcileRequest{Flux: viewtest.Token}}), want: Answer{Outcome: RunRequested}},
		"destroyed":    {prepare: Client.Retry, want: Answer{Outcome: ObjectGone}},
		"bad inputs":   {prepare: Client.Retry, then: viewtest.Stack("app", invalid), want: Answer{Outcome: RunBlocked, Problem: invalid.Message}},
		"bad inputs after a failure in the same words": {
			prepare: Client.Retry, then: viewtest.Stack("app", invalid, after(contract.Setback{Reason: contract.ReasonRunFailed, Message: invalid.Message})),
			want: Answer{Outcome: RunBlocked, Problem: invalid.Message},
		},
		"an attempt's own problem": {
			prepare: Client.Retry, then: viewtest.Stack("app", invalid, after(contract.Setback{Reason: invalid.Reason, Message: invalid.Message})), err: view.ErrGaveUp,
		},
		"bad inputs after an attempt's problem with the same reason": {
			prepare: Client.Retry, then: viewtest.Stack("app", invalid, after(contract.Setback{Reason: invalid.Reason, Message: "No such file."})),
			want: Answer{Outcome: RunBlocked, Problem: invalid.Message},
		},
		"unlocked":     {prepare: Client.Unlock, then: then(record{Handled: unlock}), want: Answer{Outcome: Unlocked}},
		"another lock": {prepare: Client.Unlock, then: then(record{Handled: unlock, Setback: &contract.Setback{Locks: []string{"b"}}}), code: AnotherLock},
		"finalized":    {prepare: Client.ForceFinalize, want: Answer{Outcome: Finalized}},
		"settled":      {prepare: discard, then: then(record{Handled: resolved}, viewtest.Interrupted("other")), want: Answer{Outcome: Resolved, Settled: 1, Remaining: 1}},
		"not settled":  {prepare: discard, then: then(record{Handled: resolved}, viewtest.Interrupted(long)), code: NotAllSettled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Running, viewtest.InFlight, viewtest.Planned, viewtest.Locked, viewtest.Deleting, viewtest.Interrupted(long, "other")))
				if test.then == nil {
					c.ThenGoes()
				} else {
					c.ThenBecomes(test.then)
				}
				r, err := test.prepare(Client{Reader: c.Reader()}, c.Get("app"))
				require.NoError(t, err)
				require.Empty(t, c.Writes())
				require.NoError(t, r.Send(t.Context()))
				require.Len(t, c.Writes(), 1)

				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				answer, err := r.Await(ctx)
				assert.Equal(t, test.want, answer)
				assert.Equal(t, test.code, view.CodeOf(err))
				if test.code == "" {
					assert.ErrorIs(t, err, test.err)
				}
			})
		})
	}
}

func TestUnlockCoversOnlyTheLockThatWasShown(t *testing.T) {
	c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready, viewtest.Locked))
	r, err := Client{Reader: c.Reader()}.Unlock(c.Get("app"))
	require.NoError(t, err)
	relocked := viewtest.Stack("app", viewtest.Ready, viewtest.Locked, func(_ *pulumiv1.Stack, r *contract.Record) { r.Setback.Locks = []string{"b"} })
	require.NoError(t, c.Tracker().Update(kinds.Stack.Resource, viewtest.Unstructured(t, relocked), "team"))

	assert.Equal(t, LockChanged, view.CodeOf(r.Send(t.Context())))
	assert.Empty(t, c.Writes())
}

func TestARequestToADeletedObjectSaysSo(t *testing.T) {
	c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Ready))
	o := c.Get("app")
	require.NoError(t, c.Tracker().Delete(kinds.Stack.Resource, "team", "app"))
	assert.Equal(t, Replaced, view.CodeOf(Client{Reader: c.Reader()}.Resume(t.Context(), o)))
}

func TestCancelEndsAnOperationThatWaits(t *testing.T) {
	key := contract.OperationKey{Name: "op"}
	waiting := contract.Record{Operation: &contract.ActiveOperation{OperationKey: key}}
	_, err := Client{Reader: &view.Reader{Now: time.Now}}.Cancel(&view.Object{Record: waiting})
	require.NoError(t, err)
	for outcome, cancelled := range map[contract.Outcome]bool{contract.Cancelled: true, contract.Succeeded: false} {
		ended := contract.Record{EndedOperations: []contract.EndedOperation{{OperationKey: key, Outcome: outcome}}}
		assert.Equal(t, cancelled, cancelledOperation(waiting, ended))
	}
}

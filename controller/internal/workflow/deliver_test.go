package workflow

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/controller/internal/workflow/workflowtest"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/temporalconn"
)

func clientOf(server *workflowtest.Temporal) *Client {
	ledgers := &ledger.Store{Client: fake.NewFakeClient(), Namespace: "system"}
	return NewClient(temporalconn.Client{Client: server}, ledgers, time.Hour, logr.Discard())
}

func TestAnIdleWorkflowIsSignalledOnlyIfItIsOutOfStep(t *testing.T) {
	desired := idleObject("app")
	desired.Record.Sequence = 7
	for seen, sent := range map[contract.IdleState]bool{
		{Desired: desired.Digest, Sequence: 7, Indexed: true}: false,
		{Desired: desired.Digest, Sequence: 7}:                true,
		{Desired: desired.Digest, Sequence: 6, Indexed: true}: true,
		{Desired: desired.Digest, Sequence: 8, Indexed: true}: true,
		{Desired: "another", Sequence: 7, Indexed: true}:      true,
	} {
		server := workflowtest.New(contract.WorkflowQueue)
		memo, err := converter.GetDefaultDataConverter().ToPayload(seen)
		require.NoError(t, err)
		server.Described.WorkflowExecutionInfo.Memo = &commonpb.Memo{Fields: map[string]*commonpb.Payload{contract.IdleStateMemo: memo}}
		c := clientOf(server)
		assert.Equal(t, sent, c.Deliver(t.Context(), desired).Sent, "%+v", seen)
		assert.False(t, c.Deliver(t.Context(), desired).Sent, "no check is due")
	}
}

func TestAWorkflowThatIsBehindItsStatusIsReplaced(t *testing.T) {
	for run, replacements := range map[string]int{"run": 1, "one that has been replaced": 0} {
		server := workflowtest.New(contract.WorkflowQueue)
		c, desired := clientOf(server), runningObject()
		c.Deliver(t.Context(), desired)
		c.Resync(desired.Object, run)
		assert.True(t, c.Deliver(t.Context(), desired).Sent)
		assert.Len(t, server.Replaced, replacements)
	}
}

func TestChecksOnACrowdAreSpreadOut(t *testing.T) {
	c := clientOf(workflowtest.New(contract.WorkflowQueue))
	const crowd = 100 * busyChecksPerSecond
	object := func(i int) contract.ObjectRef {
		return contract.ObjectRef{Kind: "Stack", Name: fmt.Sprint(i), UID: "uid"}
	}
	for i := range crowd {
		c.Deliver(t.Context(), contract.Desired{Object: object(i), Digest: "digest"})
	}
	assert.Equal(t, 100*time.Second, c.checkInterval(true))

	for i := range crowd {
		c.forget(object(i))
	}
	assert.Equal(t, BusyCheckInterval, c.checkInterval(true))
}

func TestAWorkflowCountsAsServedOnlySinceTheLastOutageOrTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, desired := workflowtest.New(contract.WorkflowQueue), runningObject()
		c := clientOf(server)
		assert.Equal(t, time.Now(), c.State(desired.Object).ServedSince, "the controller has just started")

		server.Described.PendingActivities = pending("Apply", "", enumspb.PENDING_ACTIVITY_STATE_SCHEDULED)
		require.NotNil(t, c.Deliver(t.Context(), desired).Trouble)
		time.Sleep(time.Hour)
		server.Described.PendingActivities = nil
		c.Deliver(t.Context(), desired)
		assert.Equal(t, time.Now(), c.State(desired.Object).ServedSince, "a worker has just taken it")

		c.setOutage(errors.New("down"))
		time.Sleep(time.Hour)
		c.setOutage(nil)
		assert.Equal(t, time.Now(), c.State(desired.Object).ServedSince, "Temporal is just back")
	})
}

package controller

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"

	"holdfast.dev/holdfast/internal/contract"
)

func TestARestingWorkflowIsSignalledOnlyIfItIsOutOfStep(t *testing.T) {
	desired := idleObject("app")
	desired.Record.Sequence = 7
	for seen, sent := range map[contract.IdleState]bool{
		{Desired: desired.Digest, Sequence: 7, Indexed: true}: false,
		{Desired: desired.Digest, Sequence: 7}:                true,
		{Desired: desired.Digest, Sequence: 6, Indexed: true}: true,
		{Desired: desired.Digest, Sequence: 8, Indexed: true}: true,
		{Desired: "another", Sequence: 7, Indexed: true}:      true,
	} {
		temporal := newFakeTemporal(contract.WorkflowQueue)
		memo, err := converter.GetDefaultDataConverter().ToPayload(seen)
		require.NoError(t, err)
		temporal.described.WorkflowExecutionInfo.Memo = &commonpb.Memo{Fields: map[string]*commonpb.Payload{contract.IdleStateMemo: memo}}
		l := temporal.link()
		assert.Equal(t, sent, l.deliver(t.Context(), desired).sent, "%+v", seen)
		assert.False(t, l.deliver(t.Context(), desired).sent, "no check is due")
	}
}

func TestAWorkflowThatIsBehindItsStatusIsReplaced(t *testing.T) {
	for run, replacements := range map[string]int{"run": 1, "one that has been replaced": 0} {
		temporal := newFakeTemporal(contract.WorkflowQueue)
		l, desired := temporal.link(), runningObject()
		l.deliver(t.Context(), desired)
		l.doubt(desired.Object, run)
		assert.True(t, l.deliver(t.Context(), desired).sent)
		assert.Len(t, temporal.replaced, replacements)
	}
}

func TestChecksOnACrowdAreSpreadOut(t *testing.T) {
	l := newFakeTemporal(contract.WorkflowQueue).link()
	const crowd = 100 * busyChecksPerSecond
	object := func(i int) contract.ObjectRef {
		return contract.ObjectRef{Kind: "Stack", Name: fmt.Sprint(i), UID: "uid"}
	}
	for i := range crowd {
		l.deliver(t.Context(), contract.Desired{Object: object(i), Digest: "digest"})
	}
	assert.Equal(t, 100*time.Second, l.period(true))

	for i := range crowd {
		l.remember(object(i), nil)
	}
	assert.Equal(t, busyCheck, l.period(true))
}

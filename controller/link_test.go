package controller

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

func TestARestartSignalsOnlyAWorkflowThatTurnsOutToBeAstray(t *testing.T) {
	l := newFakeTemporal(contract.WorkflowQueue).link()
	desired := contract.Desired{Object: contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}}
	desired.Record = contract.Record{Status: contract.Status{Phase: contract.PhaseReady}, Settled: &contract.Settlement{}, Heard: digestOfDesired(desired)}
	assert.False(t, l.deliver(t.Context(), desired).sent)
	assert.False(t, l.deliver(t.Context(), desired).sent)

	desired.Record.Heard = "an input that was changed, and changed back during the restart"
	assert.True(t, l.deliver(t.Context(), desired).sent)
	assert.False(t, l.deliver(t.Context(), desired).sent)
}

func TestChecksOnACrowdAreSpreadOut(t *testing.T) {
	l := newFakeTemporal(contract.WorkflowQueue).link()
	const crowd = 100 * busyChecksPerSecond
	object := func(i int) contract.ObjectRef {
		return contract.ObjectRef{Kind: "Stack", Name: fmt.Sprint(i), UID: "uid"}
	}
	for i := range crowd {
		l.deliver(t.Context(), contract.Desired{Object: object(i)})
	}
	assert.Equal(t, 100*time.Second, l.period(true))

	for i := range crowd {
		l.remember(object(i), nil)
	}
	assert.Equal(t, busyCheck, l.period(true))
}

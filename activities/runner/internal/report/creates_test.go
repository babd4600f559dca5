package report

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
)

func TestEveryInterruptedCreateCanBeNamedAsItIsShown(t *testing.T) {
	var creates []contract.InterruptedCreate
	for _, address := range []string{"a::plain", "a::hunter2", "a::x-hunter2", "a::hunter2-swordfish", "b::\x1b[1mbold", "c::\u202ehunter2", "d::(hunter2)#1/2", "a::hunter2"} {
		creates = append(creates, contract.InterruptedCreate{Resource: address})
	}
	sent := outgoing(mask.New("hunter2", "swordfish"), runnerapi.Message{Result: &runnerapi.Result{Result: contract.Result{State: &contract.StateSummary{Interrupted: creates}}}})
	for i, shown := range sent.Result.State.Interrupted {
		assert.NotContains(t, shown.Resource, "hunter2")
		assert.Equal(t, creates[i].Resource, Unmask(contract.Resolution{Resource: shown.Resource}, creates).Resource)
	}
}

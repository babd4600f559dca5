package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

func TestARolloutNamesTheLimitThatItsSourceIsOver(t *testing.T) {
	for limit, overBudget := range map[string]bool{"--max-snapshot-bytes": false, "--snapshot-budget-bytes": true} {
		run := contract.ObjectRef{Kind: "StackRollout", Namespace: "team", Name: "first", UID: "uid"}
		s := newServer(t, run.WorkflowID())
		var status contract.RolloutStatus
		s.activities[contract.LoadRolloutActivity] = answering(s, contract.Rollout{Object: run, Targets: []contract.Target{{Object: self, Phase: contract.TargetSelected}}})
		s.activities[contract.FreezeTargetsActivity] = answering(s, []contract.Frozen{{Keep: &contract.FetchRequest{Object: self}}})
		s.activities[contract.FetchActivity] = answering(s, contract.Result{Outcome: contract.Succeeded, Fetched: &contract.Fetched{}, OverBudget: overBudget})
		s.activities[contract.AdvanceRolloutActivity] = func(c *call) {
			status = inputOf[contract.RolloutUpdate](c).Status
			answering(s, contract.RolloutView{})(c)
		}
		s.start(contract.RolloutWorkflow, run)
		s.advance(time.Minute)

		assert.Equal(t, contract.RolloutRefused, status.Phase)
		assert.Contains(t, status.Message, limit)
	}
}

func answering[T any](s *server, result T) func(*call) {
	return func(c *call) { s.after(moment, func() { s.answer(c, result, nil) }) }
}

package workflows

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestOrphanDestroy(t *testing.T) {
	for name, test := range map[string]struct {
		refusal string
		replies []reply
		remains string
	}{
		"succeeds":                         {"", []reply{succeeds}, ""},
		"is refused":                       {"A live object owns it.", nil, "A live object owns it."},
		"fails":                            {"", []reply{fails}, fails.Message},
		"is resumed":                       {"", []reply{isLost, isPreceded, succeeds}, ""},
		"keeps being lost":                 {"", slices.Repeat([]reply{isLost}, orphanAttempts), "stopped answering"},
		"finds no worker":                  {"", []reply{hasNoWorker}, "No worker"},
		"doubts, and succeeds as deployed": {"", []reply{doubtsCredentials, succeeds}, ""},
		"doubts, and fails as deployed":    {"", []reply{doubtsCredentials, fails}, "--current-inputs"},
		"may have left more":               {"", []reply{succeeds.leaving("bucket")}, "bucket"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			serve(h.fakeController, contract.AdmitOrphanActivity, func(contract.OrphanRequest) contract.OrphanAdmission {
				run := contract.RunRequest{Operation: contract.Destroy, Run: strconv.Itoa(len(h.called(destroyActivity)))}
				return contract.OrphanAdmission{Refusal: test.refusal, PooledRun: contract.PooledRun{Run: run}}
			})
			serve(h.fakeController, contract.ConcludeOrphanActivity, func(contract.OrphanConclusion) struct{} { return struct{}{} })
			h.activities[destroyActivity] = func(c *call) { h.finish(c, h.nextReply(c.name).taking(runTime), func(reply) {}) }
			h.script(destroyActivity, test.replies...)
			h.start(contract.OrphanDestroyWorkflow, contract.OrphanRequest{Name: "left-over"})
			h.advance(time.Hour)

			assert.False(t, h.running())
			assert.Len(t, h.called(destroyActivity), len(test.replies))
			assert.Len(t, h.called(contract.AdmitOrphanActivity), max(1, len(test.replies)), "each attempt is admitted afresh")
			conclusions := h.called(contract.ConcludeOrphanActivity)
			require.Len(t, conclusions, 1)
			remains := inputOf[contract.OrphanConclusion](conclusions[0]).Remains
			assert.Equal(t, test.remains == "", remains == "")
			assert.Contains(t, remains, test.remains)
			assert.Len(t, inputOf[contract.OrphanConclusion](conclusions[0]).Runs, len(test.replies), "each try is on record")
		})
	}
}

package activities

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/internal/queues"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestWhatAnErrorBeforeTheEngineLeadsTo(t *testing.T) {
	for err, want := range map[error]contract.Result{
		queues.Redirect("other"):                                   {Redirect: "other"},
		contract.Problemf(contract.ReasonWriteRefused, "Refused."): {Outcome: contract.Failed, Reason: contract.ReasonWriteRefused, ReachedNoResource: true},
		snapshot.ErrUnusable:                                       {Outcome: contract.Failed, Reason: contract.ReasonWorkspaceFailed, ReachedNoResource: true},
		errors.New("connection lost"):                              {Outcome: contract.Interrupted, ReachedNoResource: true},
	} {
		got := notStarted(fmt.Errorf("starting: %w", err))
		got.Message = ""
		assert.Equal(t, want, got, err)
	}
}

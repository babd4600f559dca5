package ownership

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
)

func TestADestroyWaitsForACopyThatSwitchedBetweenFluxAndGit(t *testing.T) {
	git := source.Spec{Git: &source.Git{URL: "https://host/infra"}}
	otherGit := source.Spec{Git: &source.Git{URL: "https://host/other"}}
	flux := source.Spec{Flux: &source.Reference{}}
	for name, test := range map[string]struct {
		from, to source.Spec
		want     time.Duration
	}{
		"to git":                {flux, git, lookAlikeWait},
		"to Flux":               {git, flux, lookAlikeWait},
		"to another repository": {git, otherGit, 0},
	} {
		now := time.Now()
		old := contract.Fetched{Identity: contract.Identity{Backend: "old", Stack: "dev"}}
		deleted := createdBefore(now, "old", time.Hour, contract.Record{Deployed: &contract.Deployment{Fetched: old}, Managed: "managed"})
		deleted.Spec.Source, deleted.Spec.Policy.DestroyOnDelete = test.from, true
		copied := &contract.Fetched{Identity: contract.Identity{Backend: "new", Stack: "dev"}}
		other := createdBefore(now, "copy", 0, contract.Record{Fetched: copied, Current: &contract.Run{}})
		other.Resource.SetDeletionTimestamp(nil)
		other.Spec.Source = test.to
		assert.Equal(t, test.want, renameWait(deleted, other), name)
	}
}

package object

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

func TestRestoredCopyMustClaimItsStackAnew(t *testing.T) {
	identity := contract.Identity{Backend: "s3://state", Project: "app", Stack: "dev"}
	record := restored(contract.Record{Deployed: &contract.Deployment{Fetched: contract.Fetched{Identity: identity, DestroyFiles: "theirs"}, Confirmed: true, Populated: true}})

	assert.False(t, record.Owns(identity))
	assert.Nil(t, record.Fetched, "it does not want the stack either, until it has fetched")
	assert.Equal(t, identity, record.Identity())
	assert.True(t, record.Deployed.Confirmed)
	assert.True(t, record.Deployed.Populated)
	assert.NotContains(t, record.Snapshots(), "theirs")
}

package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOrphanCanFinishTheJob(t *testing.T) {
	identity := Identity{Backend: "s3://state", Project: "app", Stack: "dev"}
	fetched := Fetched{Identity: identity, DestroyFiles: "fetched"}
	own := Fetched{Identity: identity, DestroyFiles: "deployed"}
	another := Fetched{Identity: Identity{Project: "another"}}
	for name, test := range map[string]struct {
		deployed      Fetched
		snapshotsLost bool
		want          Fetched
	}{
		"with snapshots of its own":   {own, false, own},
		"whose snapshots were lost":   {own, true, fetched},
		"inherited without snapshots": {Fetched{Identity: Identity{Project: "app"}}, true, fetched},
		"of another stack":            {another, true, another},
	} {
		record := Record{Deployed: &Deployment{Fetched: test.deployed}, Fetched: &fetched}
		orphan := record.Orphan(Policy{DestroyOnDelete: true}, test.snapshotsLost, ReasonForceFinalized, "")
		assert.Equal(t, test.want, orphan.Deployment.Fetched, name)
	}
}

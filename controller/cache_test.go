package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheLogsOfOrphanRecordsAreWatchedBesideTheTenants(t *testing.T) {
	options := CacheOptions("operator", []string{"team"})
	watched := options.DefaultNamespaces
	for object, own := range options.ByObject {
		if object.GetObjectKind().GroupVersionKind().Kind == "RunLog" {
			watched = own.Namespaces
		}
	}
	assert.Equal(t, only("operator", "team"), watched)
}

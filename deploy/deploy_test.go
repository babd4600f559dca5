package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

// A release that kept the last one's task queues would replay its workflows.
func TestTaskQueuesHaveTheChartsVersion(t *testing.T) {
	assert.Equal(t, contract.Version, Version())
}

package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseQueue(t *testing.T) {
	for queue, want := range map[string][2]string{
		WorkflowQueue:                     {"holdfast-workflows", Version},
		PoolQueue("eu-1"):                 {"holdfast-pool-eu-1", Version},
		LightQueue(""):                    {"holdfast-pool-default", Version},
		WorkerQueue("gpu", "ip-10.0.0.1"): {"holdfast-pool-gpu", Version},
		"holdfast-pool-eu-1-1.12.0-rc.1":  {"holdfast-pool-eu-1", "1.12.0-rc.1"},
		"holdfast-pool-eu-1":              {"holdfast-pool-eu-1", "0.1.0"},
	} {
		family, version := ParseQueue(queue)
		assert.Equal(t, want, [2]string{family, version}, queue)
	}
}

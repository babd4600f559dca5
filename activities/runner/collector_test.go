package runner

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAQuickStartEndsWithTheFirstCollection(t *testing.T) {
	t.Setenv("GOGC", "off")
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))

	endQuickStart()
	assert.Empty(t, os.Getenv("GOGC"), "an engine would never collect")
	var garbage []byte
	assert.Eventually(t, func() bool {
		garbage = make([]byte, 1<<20)
		return debug.SetMemoryLimit(-1) == math.MaxInt64
	}, time.Minute, time.Millisecond, "a large job would collect without end")
	runtime.KeepAlive(garbage)
	assert.Equal(t, usualGCPercent, debug.SetGCPercent(usualGCPercent))
}

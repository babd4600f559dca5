package runner

import (
	"os"
	"runtime"
	"runtime/debug"

	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// firstCollection is the memory at which a runner first collects garbage. A short job needs less, and so never does.
	firstCollection = 48 << 20
	usualGCPercent  = 100
)

// endQuickStart keeps runnerapi.QuickStart from the runner's children, and ends it in the runner at firstCollection.
func endQuickStart() {
	if "GOGC="+os.Getenv("GOGC") != runnerapi.QuickStart {
		return
	}
	_ = os.Unsetenv("GOGC") // It fails on no supported system.
	usualLimit := debug.SetMemoryLimit(firstCollection)
	runtime.AddCleanup(new(*byte), func(limit int64) { // Its object is garbage already, so it runs after that collection.
		debug.SetGCPercent(usualGCPercent)
		debug.SetMemoryLimit(limit)
	}, usualLimit)
}

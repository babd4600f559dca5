package audit

import (
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

var commandLines struct {
	sync.Mutex
	seen map[string]bool
}

// watchCommandLines samples the machine's processes from now on. It misses one that lives for less than a tick.
var watchCommandLines = sync.OnceFunc(func() {
	commandLines.seen = map[string]bool{}
	go func() {
		// A process gets its command line when it execs, soon after its start, so an old one need not be read again.
		const reads = 5
		var ages map[string]int
		for range time.Tick(25 * time.Millisecond) {
			proc, err := os.Open("/proc")
			if err != nil {
				return // This system has none.
			}
			names, _ := proc.Readdirnames(0) // Those that were read will do.
			_ = proc.Close()
			older := make(map[string]int, len(names))
			for _, name := range names {
				if older[name] = ages[name] + 1; older[name] <= reads {
					line, _ := os.ReadFile("/proc/" + name + "/cmdline") // It may have ended, or be no process.
					commandLines.Lock()
					commandLines.seen[strings.ReplaceAll(string(line), "\x00", " ")] = true
					commandLines.Unlock()
				}
			}
			ages = older
		}
	}()
})

func seenCommandLines() string {
	commandLines.Lock()
	defer commandLines.Unlock()
	return strings.Join(slices.Collect(maps.Keys(commandLines.seen)), "\n")
}

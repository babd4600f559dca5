package pulumi

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
)

// leftOut replaces withheld output that cannot be masked.
const leftOut = "(what the program and its providers said is left out, as it may repeat a secret of the state that could not be read)"

// release logs one stream's withheld lines.
func (e *pulumiEngine) release(lines *engine.Withheld) {
	log := e.job.Observer.Log()
	defer log.Close()
	lines.Release(func(line string) { _, _ = fmt.Fprintln(log, line) })
}

// withheld is the output that waits until the state's secrets can be masked.
type withheld struct {
	streams []*engine.Withheld
	// hasUnreadSecrets says that it may repeat a secret of the state, and that the state has not been read since.
	hasUnreadSecrets bool
	// isLeftOut says that earlier output has been discarded.
	isLeftOut bool
}

// leaveOut discards the output so far, which can never be masked.
func (w *withheld) leaveOut() {
	for _, s := range w.streams {
		s.Discard()
		w.isLeftOut = true
	}
	w.streams = nil
}

// logWithheld logs what was withheld, once the state's secrets are known.
func (e *pulumiEngine) logWithheld(ctx context.Context) {
	if e.withheld.hasUnreadSecrets {
		reading, cancel := engine.WithStopGrace(ctx)
		defer cancel()
		if _, err := e.export(reading); err != nil && !errors.Is(err, errNoStack) {
			e.withheld.leaveOut()
		}
	}
	if e.withheld.isLeftOut {
		e.job.Log(leftOut)
	}
	for _, s := range e.withheld.streams {
		e.release(s)
	}
	e.withheld = withheld{}
}

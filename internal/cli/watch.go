package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// sighting is one line of watch.
type sighting struct {
	summary

	Time     time.Time            `json:"time"`
	Progress *holdfastv1.Progress `json:"progress,omitempty"`
}

func newWatch(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := a.onObject(&cobra.Command{
		Use:   "watch NAME",
		Short: "Follow a stack's status and resources until it settles",
		Long: `Follow a stack's status, and the resources that its run is working on.

Exits with 0 once it is ready or deleted, 3 once it is stalled, and 4 on a
timeout or an interrupt.`,
	}, func(ctx context.Context, o *object, _ []string) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		return a.runWatch(ctx, o)
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "how long to watch at most; 0 means no limit")
	return a.withJSON(cmd)
}

func (a *app) runWatch(ctx context.Context, o *object) error {
	log := watchLog{out: a.out, json: a.format == formatJSON}
	err := a.followObject(ctx, o, func(o *object) (bool, error) {
		seen := sighting{summary: o.summary(), Time: a.now(), Progress: o.Status.Progress}
		err := log.print(seen)
		return seen.Phase == contract.PhaseReady && !seen.Deleting || seen.Phase == contract.PhaseStalled && !o.running(), err
	})
	switch {
	case errors.Is(err, errGone):
		gone := summary{ObjectRef: o.ref, Status: contract.Status{Phase: phaseMissing, Reason: "Deleted", Message: "The object is gone."}}
		return log.print(sighting{summary: gone, Time: a.now()})
	case errors.Is(err, errGaveUp):
		a.err.linef("Stopped watching before %s settled.", shortName(o.ref))
		return exitUnfinished
	case err == nil && log.last.Phase == contract.PhaseStalled:
		a.err.linef("It is stalled; see `%s`.", a.commandFor(o, "why"))
		return exitStuck
	}
	return err
}

// watchLog prints what changes from one sighting to the next.
type watchLog struct {
	out  printer
	json bool
	last sighting
	// trace is the last printed rest of a message of several lines, which later statuses quote.
	trace string
}

func (l *watchLog) print(seen sighting) error {
	last := l.last
	l.last = seen
	newStatus := l.out.headline(seen.Status) != l.out.headline(last.Status) || seen.Message != last.Message || seen.Next != last.Next
	progress := describeProgress(seen.Progress)
	newProgress := progress != "" && progress != describeProgress(last.Progress)
	if l.json && (newStatus || newProgress) {
		return json.NewEncoder(l.out.w).Encode(seen)
	}
	if newStatus {
		l.printStatus(seen)
	}
	if newProgress {
		l.out.linef("%s    %s", seen.Time.Format(time.TimeOnly), progress)
	}
	return nil
}

func (l *watchLog) printStatus(seen sighting) {
	lead := fmt.Sprintf("%s  %s: ", seen.Time.Format(time.TimeOnly), l.out.headline(seen.Status))
	first, trace, _ := strings.Cut(strings.TrimSpace(seen.Message), "\n")
	if trace == "" || trace == l.trace {
		l.out.linef("%s%s", lead, strings.Join(strings.Fields(first+" "+seen.Next), " "))
		return
	}
	l.trace = trace
	l.out.linef("%s%s", lead, first)
	// Indented, no line can pass for a status.
	indent := strings.Repeat(" ", len(time.TimeOnly)+4)
	for line := range strings.Lines(trace + "\n" + seen.Next) {
		l.out.linef("%s", strings.TrimRight(indent+line, " \n"))
	}
}

func describeProgress(p *holdfastv1.Progress) string {
	if p == nil {
		return ""
	}
	text := p.Stage
	if p.Done > 0 {
		text += fmt.Sprintf(" (%d done)", p.Done)
	}
	if len(p.Active) > 0 {
		text += ": " + strings.Join(p.Active, ", ")
	}
	return strings.Join(strings.Fields(text), " ")
}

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
	"holdfast.dev/holdfast/internal/view"
)

// watchEntry is one line of watch.
type watchEntry struct {
	view.Summary

	Time     time.Time            `json:"time"`
	Progress *holdfastv1.Progress `json:"progress,omitempty"`
}

func newWatch(a *app) *cobra.Command {
	var timeout time.Duration
	cmd := a.onObject(&cobra.Command{
		Use:   "watch NAME",
		Short: "Follow an object's status and resources until it is ready or stalled",
		Long: `Follow an object's status, and the resources that its run is working on.

Exits with 0 once it is ready or deleted, or has made its plan if it only
previews; with 3 once it is stalled; and with 4 on a timeout or an interrupt.`,
	}, func(ctx context.Context, o *view.Object, _ []string) error {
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

func (a *app) runWatch(ctx context.Context, o *view.Object) error {
	log := watchLog{out: a.out, json: a.format == formatJSON}
	err := a.reader.FollowObject(ctx, o, func(current *view.Object) (bool, error) {
		o = current
		return current.AtRest(), log.print(watchEntry{Summary: current.Summary(), Time: a.now(), Progress: current.Status.Progress})
	})
	switch {
	case errors.Is(err, view.ErrGone):
		gone := contract.Status{Phase: view.PhaseMissing, Reason: "Deleted", Message: "The object is gone."}
		return log.print(watchEntry{Summary: view.Summary{ObjectRef: o.Ref, Status: gone}, Time: a.now()})
	case errors.Is(err, view.ErrGaveUp):
		a.err.linef("Stopped watching before %s was ready or stalled.", view.ShortName(o.Ref))
		return exitUnfinished
	case err == nil && log.last.Phase == contract.PhaseStalled:
		a.err.linef("It is stalled; see `%s`.", a.command(o.Action(view.ShowWhy)))
		return exitStuck
	case err == nil && o.HasPreviewed():
		a.err.linef("Its plan is made; see `%s`.", a.command(o.Action(view.ShowPlan)))
	}
	return err
}

// watchLog prints what changes from one entry to the next.
type watchLog struct {
	out  printer
	json bool
	last watchEntry
	// trace is what followed the first line of the last long message. Later statuses quote it, and it is printed once.
	trace string
}

func (l *watchLog) print(entry watchEntry) error {
	last := l.last
	l.last = entry
	newStatus := l.out.headline(entry.Status) != l.out.headline(last.Status) || entry.Message != last.Message || entry.Next != last.Next
	progress := describeProgress(entry.Progress)
	newProgress := progress != "" && progress != describeProgress(last.Progress)
	if l.json && (newStatus || newProgress) {
		return json.NewEncoder(l.out.w).Encode(entry)
	}
	if newStatus {
		l.printStatus(entry)
	}
	if newProgress {
		l.out.linef("%s    %s", entry.Time.Format(time.TimeOnly), progress)
	}
	return nil
}

func (l *watchLog) printStatus(entry watchEntry) {
	lead := fmt.Sprintf("%s  %s: ", entry.Time.Format(time.TimeOnly), l.out.headline(entry.Status))
	first, trace, _ := strings.Cut(strings.TrimSpace(entry.Message), "\n")
	if trace == "" || trace == l.trace {
		l.out.linef("%s%s", lead, oneLine(first+" "+entry.Next))
		return
	}
	l.trace = trace
	l.out.linef("%s%s", lead, first)
	// The indent keeps a line of the message from passing for a status.
	indent := strings.Repeat(" ", len(time.TimeOnly)+4)
	for line := range strings.Lines(trace + "\n" + entry.Next) {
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
	return oneLine(text)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// maxShownTargets is how many targets a stage may have before those at rest are counted rather than listed.
const maxShownTargets = 12

func newRolloutStatus(a *app) *cobra.Command {
	cmd := a.withJSON(&cobra.Command{
		Use:   "status NAME",
		Short: "Show a rollout, stage by stage",
		Long: `Show a rollout, stage by stage.

Exits with 0 if it has succeeded, 3 if it has failed, and 4 while it is under way.`,
	})
	watch := cmd.Flags().BoolP("watch", "w", false, "follow it until it ends")
	all := cmd.Flags().Bool("all", false, "list every target of a large stage")
	return a.onRollout(cmd, func(ctx context.Context, rollout *holdfastv1.StackRollout, _ []string) error {
		var lastText string
		phase := view.RolloutPhase(rollout)
		show := func(current *holdfastv1.StackRollout) (ended bool, err error) {
			var text strings.Builder
			a.printRollout(printer{w: &text, colored: a.out.colored}, current, *all)
			err = a.show(current, func() { a.redraw(lastText, text.String(), *watch) })
			lastText = text.String()
			phase = view.RolloutPhase(current)
			return phase.Ended(), err
		}
		var err error
		if *watch {
			err = a.reader.FollowRollout(ctx, rollout, show)
		} else {
			_, err = show(rollout)
		}
		switch {
		case err != nil && !errors.Is(err, view.ErrGaveUp):
			return err
		case !phase.Ended():
			return exitUnfinished
		case phase != contract.RolloutSucceeded:
			return exitStuck
		}
		return nil
	})
}

// redraw replaces the last text on a terminal that is watching, and elsewhere prints only the lines that are new.
func (a *app) redraw(lastText, text string, watching bool) {
	if watching && a.out.colored {
		_, _ = fmt.Fprint(a.out.w, "\x1b[H\x1b[2J", text)
		return
	}
	shown := map[string]bool{}
	for line := range strings.Lines(lastText) {
		shown[oneLine(line)] = true
	}
	for line := range strings.Lines(text) {
		if !shown[oneLine(line)] {
			_, _ = fmt.Fprint(a.out.w, line)
		}
	}
}

func (a *app) printRollout(out printer, rollout *holdfastv1.StackRollout, allTargets bool) {
	out.linef("%s: %s", rollout.Name, view.RolloutPhase(rollout))
	out.field("  ", "Status", view.RolloutMessage(rollout))
	if gate, stage := view.OpenGate(rollout); gate != nil {
		out.field("  ", "Approve", a.rolloutCommand(rollout.Namespace, rollout.Name, "approve", stage))
	}

	for _, stage := range rollout.Status.Stages {
		out.linef("\nStage %s: %s (%d at once, %d may fail)", stage.Name, stage.Phase, stage.MaxConcurrency, stage.ToleratedFailures)
		rows := slices.Concat(
			gateRows(stage, holdfastv1.BeforeStage), targetRows(stage, rollout.Namespace, allTargets), gateRows(stage, holdfastv1.AfterStage))
		if len(rows) > 0 {
			var table strings.Builder
			printer{w: &table}.table(rows)
			out.linef("  %s", strings.ReplaceAll(strings.TrimSpace(table.String()), "\n", "\n  "))
		}
	}
}

func targetRows(stage holdfastv1.StageStatus, namespace string, all bool) [][]string {
	var rows [][]string
	counted := map[string]int{}
	for _, target := range stage.Targets {
		if view.TargetAtRest(target) && !all && len(stage.Targets) > maxShownTargets {
			counted[target.Phase]++
			continue
		}
		name := nameFrom(namespace, contract.ObjectRef(target.ObjectReference))
		rows = append(rows, []string{name, target.Phase, shortRevision(target.Revision), shortRevision(target.Message)})
	}
	for _, phase := range slices.Sorted(maps.Keys(counted)) {
		rows = append(rows, []string{fmt.Sprintf("%d stacks", counted[phase]), phase, "", ""})
	}
	return rows
}

func gateRows(stage holdfastv1.StageStatus, side holdfastv1.GateSide) [][]string {
	var rows [][]string
	for _, gate := range stage.Gates {
		if gate.When != side {
			continue
		}
		name := "approval"
		if gate.Type == holdfastv1.TimedWaitTask {
			name = "wait " + gate.WaitTime.Duration.String()
		}
		phase := view.PhaseOfGate(stage, gate)
		detail := gate.Approval
		if detail == "" && phase == view.GateWaiting {
			detail = "until " + gate.OpenedAt.Add(gate.WaitTime.Duration).UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{"[" + name + "]", string(phase), "", detail})
	}
	return rows
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// maxShownTargets is how many targets a stage may have before those at rest are counted rather than listed.
const maxShownTargets = 12

func newRolloutStatus(a *app) *cobra.Command {
	cmd := a.withJSON(&cobra.Command{
		Use:   "status NAME",
		Short: "Show a rollout, stage by stage",
		Long: `Show a rollout, stage by stage.

Exits with 0 if it has succeeded, 3 if it has failed, 4 while it is under way,
and 5 if it was superseded or undone.`,
	})
	watch := cmd.Flags().BoolP("watch", "w", false, "follow it until it ends")
	all := cmd.Flags().Bool("all", false, "list every target of a large stage")
	return a.onRollout(cmd, func(ctx context.Context, rollout *holdfastv1.StackRollout, _ []string) error {
		var lastText string
		show := func(current *holdfastv1.StackRollout) (ended bool, err error) {
			var text strings.Builder
			a.printRollout(printer{w: &text, colored: a.out.colored}, current, *all)
			err = a.show(current, func() { a.redraw(lastText, text.String(), *watch) })
			lastText = text.String()
			rollout = current
			return rolloutview.Over(current), err
		}
		var err error
		if *watch {
			err = view.Follow(ctx, a.reader, rolloutview.Resource, rollout, show)
		} else {
			_, err = show(rollout)
		}
		if err != nil && !errors.Is(err, view.ErrGaveUp) {
			return err
		}
		return rolloutExit(rollout)
	})
}

func rolloutExit(rollout *holdfastv1.StackRollout) error {
	switch phase := rolloutview.Phase(rollout); {
	case !rolloutview.Over(rollout):
		return exitUnfinished
	case phase == contract.RolloutSucceeded:
		return nil
	case phase == contract.RolloutSuperseded, phase == contract.RolloutUndone:
		return exitWithdrawn
	}
	return exitStuck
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

// rolloutLabels are the labels of the commands that a rollout's status suggests.
var rolloutLabels = map[view.Verb]string{
	view.ApproveGate: "Approve", view.ResumeRollout: "Resume", view.UndoRollout: "Undo",
	view.ShowWhy: "Why", view.RetryTarget: "Retry", view.SkipTarget: "Skip",
}

// endings explain the ends that are neither a success nor a failure.
var endings = map[contract.RolloutPhase]string{
	contract.RolloutSuperseded: " (a newer rollout has taken over)",
	contract.RolloutUndone:     " (taken back on request)",
}

func (a *app) printRollout(out printer, rollout *holdfastv1.StackRollout, allTargets bool) {
	phase, message := rolloutview.Phase(rollout), rolloutview.Message(rollout)
	out.linef("%s: %s%s", rollout.Name, phase, endings[phase])
	out.field("  ", "Status", message)
	if !strings.Contains(message, rollout.Status.Failure) {
		out.field("  ", "Failure", rollout.Status.Failure)
	}
	out.field("  ", "Pinned", describeRevisions(rollout.Status.Revisions))
	a.printRolloutCommands(out, "  ", rolloutview.Suggestions(rollout))

	for _, stage := range rollout.Status.Stages {
		out.linef("\nStage %s: %s (%d at once, %d may fail)", stage.Name, stage.Phase, stage.MaxConcurrency, stage.ToleratedFailures)
		out.indentedTable(slices.Concat(
			gateRows(stage, holdfastv1.BeforeStage), targetRows(stage, rollout.Namespace, allTargets), gateRows(stage, holdfastv1.AfterStage)))
	}
	a.printPlans(out, rollout, allTargets)
}

func (a *app) printRolloutCommands(out printer, indent string, suggestions []view.Suggestion) {
	for _, s := range suggestions {
		out.field(indent, rolloutLabels[s.Action.Verb], a.command(s.Action))
	}
}

func describeRevisions(revisions []holdfastv1.RolloutRevision) string {
	var parts []string
	for _, r := range revisions {
		revision := shortRevision(r.Revision)
		if _, err := strconv.Atoi(r.Revision); err == nil { // A Program's generation would read as a count.
			revision = "revision " + revision
		}
		parts = append(parts, revision+" of "+r.Repository)
	}
	return strings.Join(parts, "\n")
}

func targetRows(stage holdfastv1.StageStatus, namespace string, all bool) [][]string {
	var rows [][]string
	counted := map[string]int{}
	for _, target := range stage.Targets {
		if rolloutview.TargetAtRest(target) && !target.SkippedByName && !all && len(stage.Targets) > maxShownTargets {
			counted[target.Phase]++
			continue
		}
		name, phase := targetName(namespace, contract.ObjectRef(target.ObjectReference)), target.Phase
		if target.SkippedByName {
			phase += " (skipped by name)"
		}
		rows = append(rows, []string{name, phase, shortRevision(target.Revision), shortRevision(target.Message)})
	}
	for _, phase := range slices.Sorted(maps.Keys(counted)) {
		rows = append(rows, []string{countStacks(counted[phase]), phase, "", ""})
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
		phase := rolloutview.PhaseOfGate(stage, gate)
		detail := gate.Approval
		switch {
		case gate.AutoApproved:
			detail = "approved automatically, by the rule " + string(gate.AutoApprove)
		case gate.Type == holdfastv1.TimedWaitTask && phase == rolloutview.GateWaiting:
			detail = "until " + gate.OpenedAt.Add(gate.WaitTime.Duration).UTC().Format(time.RFC3339)
		}
		rows = append(rows, []string{"[" + name + "]", string(phase), "", detail})
	}
	return rows
}

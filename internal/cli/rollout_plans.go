package cli

import (
	"fmt"
	"strings"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// printPlans shows what a review or an open gate would release. A plan that destroys something is never left out.
func (a *app) printPlans(out printer, rollout *holdfastv1.StackRollout, all bool) {
	for _, stage := range rolloutview.PlansToDecide(rollout).Stages {
		out.linef("\nPlans of the stage %s: %s", stage.Name, out.planTotals(stage.PlanTotals))
		var rows [][]string
		for i, target := range stage.Targets {
			if !all && i >= maxShownTargets && target.Destroys() == 0 {
				rows = append(rows, []string{fmt.Sprintf("%d more", len(stage.Targets)-i), "--all lists them", ""})
				break
			}
			rows = append(rows, a.planRow(out, rollout, target))
		}
		out.indentedTable(rows)
	}
}

func (a *app) planRow(out printer, rollout *holdfastv1.StackRollout, target rolloutview.Target) []string {
	name := targetName(rollout.Namespace, target.Ref())
	switch plan := target.Plan; {
	case plan == nil:
		return []string{name, "not planned yet", ""}
	case plan.Summary == nil:
		return []string{name, out.paint(red, "no plan"), plan.Error}
	case plan.ID == "":
		return []string{name, out.changes(target.Changes()), ""}
	}
	return []string{name, out.changes(target.Changes()), a.command(view.Action{Verb: view.ShowPlan, Object: target.Ref()})}
}

// planTotals never says that there are no changes without saying how many plans are missing.
func (p printer) planTotals(totals rolloutview.PlanTotals) string {
	var parts []string
	if totals.Planned > 0 {
		parts = append(parts, p.changes(totals.Changes)+" in "+countStacks(totals.Planned))
	}
	if totals.Provisional > 0 {
		parts = append(parts, countStacks(totals.Provisional)+" planned with outputs that are about to change")
	}
	if totals.Failed > 0 {
		parts = append(parts, countStacks(totals.Failed)+" could not be planned")
	}
	if totals.Awaited > 0 {
		parts = append(parts, countStacks(totals.Awaited)+" not planned yet")
	}
	return strings.Join(parts, "; ")
}

// changes names the counts that are not zero, the destructive ones first.
func (p printer) changes(c contract.Counts) string {
	var parts []string
	for _, part := range []struct {
		action       string
		count, color int
	}{
		{"delete", c.Delete, red}, {"replace", c.Replace, red}, {"forget", c.Forget, red}, {"create", c.Create, 0},
		{"update", c.Update, 0}, {"import", c.Import, 0}, {"move", c.Move, 0}, {"other", c.Other, 0},
	} {
		if part.count > 0 {
			parts = append(parts, p.paint(part.color, fmt.Sprintf("%s %d", part.action, part.count)))
		}
	}
	if len(parts) == 0 {
		return "no changes"
	}
	return strings.Join(parts, ", ")
}

func countStacks(n int) string {
	if n == 1 {
		return "1 stack"
	}
	return fmt.Sprintf("%d stacks", n)
}

package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// shownPlan is the JSON of plan.
type shownPlan struct {
	holdfastv1.Plan

	Text string `json:"text,omitempty"`
	// NoValues says why the text has only addresses and actions, if so.
	NoValues string `json:"noValues,omitempty"`
}

func newPlan(a *app) *cobra.Command {
	return a.withJSON(a.onObject(&cobra.Command{Use: "plan NAME", Short: "Show the plan that waits for approval"}, a.runPlan))
}

func (a *app) runPlan(ctx context.Context, o *view.Object, _ []string) error {
	if err := o.RequirePlan(); err != nil {
		return err
	}
	read, err := a.reader.Plan(ctx, o)
	if err != nil {
		return fmt.Errorf("cannot read the text of plan %s: %w", o.PendingPlan(), a.advise(err))
	}
	plan := shownPlan{Plan: read.Plan, Text: read.Text, NoValues: a.describeNoValues(o, read)}
	return a.show(plan, func() {
		a.out.linef("%s\n", strings.TrimRight(plan.Text, "\n"))
		// The fields come last, so that a program's own output cannot pass for them.
		a.out.field("", "Plan", plan.Pending)
		a.out.field("", "Revision", plan.Revision)
		if plan.Summary != nil {
			a.out.field("", "Changes", contract.Counts(*plan.Summary).String())
		}
		if plan.NoValues != "" {
			a.out.field("", "Values", "not shown: "+plan.NoValues)
		}
		a.out.field("", "Approve", a.command(view.Action{Verb: view.Approve, Object: o.Ref, PlanID: plan.Pending}))
	})
}

func (a *app) describeNoValues(o *view.Object, plan view.Plan) string {
	switch plan.NoValues {
	case view.ValuesNotStored:
		return fmt.Sprintf("they could not be stored; `%s` may say why", a.command(o.Action(view.Describe)))
	case view.ValuesForbidden:
		return fmt.Sprintf("you lack the right to get the Secret %s in the namespace %s", plan.ValuesSecret, o.Namespace)
	case view.ValuesGone:
		return fmt.Sprintf("the Secret %s is gone; it is restored while the plan waits", plan.ValuesSecret)
	}
	return ""
}

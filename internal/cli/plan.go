package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/runview"
)

// shownPlan is the JSON of plan.
type shownPlan struct {
	holdfastv1.Plan

	Text string `json:"text,omitempty"`
	// NoValues says why the text and the document have only addresses and actions, if so.
	NoValues string `json:"noValues,omitempty"`
	// Outdated says why the plan may be out of date, if so.
	Outdated string           `json:"outdated,omitempty"`
	Document *escapedDocument `json:"document,omitempty"`
	// Run is set if the plan was asked for by its run.
	Run *runview.Run `json:"run,omitempty"`
}

// escapedDocument keeps a document's values exact, and still sends no control character to a terminal.
type escapedDocument plandoc.Document

// unescaped matches the control characters that encoding/json writes as they are.
var unescaped = regexp.MustCompile(`[\x7f-\x9f\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

func (d *escapedDocument) MarshalJSON() ([]byte, error) { return escapedJSON((*plandoc.Document)(d)) }

// escapedJSON encodes a value with every control character as an escape.
func escapedJSON(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return unescaped.ReplaceAllFunc(encoded, func(found []byte) []byte { return fmt.Appendf(nil, `\u%04x`, []rune(string(found))[0]) }), err
}

var outdatedReasons = map[view.Outdated]string{
	view.SpecChanged:    "the spec has changed since this plan was made",
	view.LaterRunFailed: "a later run has failed",
	view.LaterRunGoesOn: "a newer plan is being made",
}

func newPlan(a *app) *cobra.Command {
	var past pastFlags
	cmd := &cobra.Command{
		Use:               "plan NAME",
		Short:             "Show the plan that waits for approval, that of a held change, a preview's latest plan, or a past run's",
		Args:              argsAsInUse,
		ValidArgsFunction: a.completeObjects,
		RunE: a.onCluster(func(ctx context.Context, args []string) error {
			if past != (pastFlags{}) {
				return a.runPastPlan(ctx, args, past)
			}
			o, err := a.find(ctx, args[0])
			if err != nil {
				return err
			}
			return a.runPlan(ctx, o)
		}),
	}
	past.bind(a, cmd, "show the plan that this run made or carried out")
	return a.withJSON(cmd)
}

func (a *app) runPastPlan(ctx context.Context, args []string, past pastFlags) error {
	if past.run == "" {
		return errors.New("only a past plan is read from the archive; name its run with --run")
	}
	subject, err := a.subject(args, past)
	if err != nil {
		return err
	}
	read, run, err := runview.PastPlan(ctx, a.reader, subject, past.run)
	if err != nil {
		return err
	}
	return a.showPlan(run.Object, read, &run)
}

func (a *app) runPlan(ctx context.Context, o *view.Object) error {
	read, err := a.reader.Plan(ctx, o)
	if view.CodeOf(err) == view.NoPlan {
		return err
	} else if err != nil {
		return fmt.Errorf("cannot read the text of plan %s: %w", o.PlanToRead(), a.advise(err))
	}
	return a.showPlan(o.Ref, read, nil)
}

func (a *app) showPlan(object contract.ObjectRef, read view.Plan, run *runview.Run) error {
	plan := a.newShownPlan(object, read, run)
	return a.show(plan, func() { a.printPlan(object, plan) })
}

func (a *app) newShownPlan(object contract.ObjectRef, read view.Plan, run *runview.Run) shownPlan {
	return shownPlan{
		Plan: read.Plan, Text: read.Text, NoValues: a.describeNoValues(object, read), Outdated: outdatedReasons[read.Outdated],
		Document: (*escapedDocument)(read.Document), Run: run,
	}
}

func (a *app) printPlan(object contract.ObjectRef, plan shownPlan) {
	a.out.linef("%s\n", a.out.diff(strings.TrimRight(plan.Text, "\n")))
	// The fields come last, so that a program's own output cannot pass for them.
	a.out.field("", "Plan", plan.ID)
	if plan.StackOperation != "" {
		a.out.field("", "For", "the StackOperation "+plan.StackOperation)
	}
	a.out.field("", "Revision", plan.Revision)
	if plan.Summary != nil {
		a.out.field("", "Changes", contract.Counts(*plan.Summary).String())
	}
	if run := plan.Run; run != nil {
		a.out.field("", "Run", run.Name+": "+a.describeRun(*run))
		a.out.field("", "Approver", run.ApprovedBy)
	}
	a.out.field("", "Note", view.DescribeWarnings(plan.Warnings))
	a.out.field("", "Stale", plan.Outdated)
	if plan.NoValues != "" {
		a.out.field("", "Values", "not shown: "+plan.NoValues)
	}
	switch {
	case plan.Pending != "":
		a.out.field("", "Approve", a.command(view.Action{Verb: view.Approve, Object: object, PlanID: plan.Pending}))
	case plan.Held:
		a.out.field("", "Held", "a rollout has yet to promote this change")
	case plan.Preview:
		a.out.field("", "Preview", "nothing applies this plan")
	}
}

// lineColors has the colour of a line of a plan's text or outline, by its first word.
var lineColors = map[string]int{
	"+": green, "create": green,
	"~": yellow, "update": yellow, "Warning:": yellow,
	"-": red, "delete": red, "-/+": red, "replace": red, ".": red, "forget": red, "Destructive": red, "Failed": red, "Not": red,
	"<-": cyan, "import": cyan, "->": cyan, "move": cyan,
}

// diff colours a plan's text.
func (p printer) diff(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		first, _, _ := strings.Cut(strings.TrimLeft(line, " "), " ")
		lines[i] = p.paint(lineColors[first], line)
	}
	return strings.Join(lines, "\n")
}

func (a *app) describeNoValues(object contract.ObjectRef, plan view.Plan) string {
	switch {
	case plan.Archived && plan.NoValues == view.ValuesForbidden:
		return "you lack the right to get Secrets in the namespace, and a past plan's values come in one"
	case plan.Archived && plan.NoValues != "":
		return "their Secret was deleted before it could be read; run this again"
	}
	switch plan.NoValues {
	case view.ValuesNotStored:
		return fmt.Sprintf("they could not be stored; `%s` may say why", a.command(view.Action{Verb: view.Describe, Object: object}))
	case view.ValuesForbidden:
		return fmt.Sprintf("you lack the right to get the Secret %s in the namespace %s", plan.ValuesSecret, object.Namespace)
	case view.ValuesGone:
		return fmt.Sprintf("the Secret %s is gone; the controller restores it", plan.ValuesSecret)
	}
	return ""
}

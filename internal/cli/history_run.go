package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/runview"
)

func (a *app) showRun(ctx context.Context, args []string, f pastFlags) error {
	if len(args) == 0 {
		return errors.New("--run needs the NAME of the run's object")
	}
	subject, err := a.subject(args, f)
	if err != nil {
		return err
	}
	record, err := runview.ReadRecord(ctx, a.reader, subject, f.run)
	if err != nil {
		return err
	}
	err = a.show(record, func() {
		a.printRun(record)
		for i, attempt := range record.Attempts {
			a.out.linef("\nAttempt %d of %d", i+1, len(record.Attempts))
			a.printAttempt(attempt)
		}
	})
	a.remark(record.Incomplete)
	return err
}

func (a *app) printRun(run runview.Record) {
	field := func(label, text string) { a.out.field("", label, text) }
	field("Run", run.Name)
	field("Object", view.ShortName(run.Object)+" -n "+run.Object.Namespace+fateMarks[run.ObjectFate])
	field("What", run.Operation+prefixed(" for the StackOperation ", run.StackOperation))
	field("Revision", run.Revision)
	field("Why", run.Cause)
	field("Plan", run.PlanID)
	if run.ApprovedBy != "" {
		field("Approver", run.ApprovedBy+prefixed(", at ", timestamp(run.Approver.At)))
	}
	field("Started", a.when(timeOf(run.StartedAt)))
	field("Ended", a.when(timeOf(run.EndedAt)))
	if run.Site != nil {
		field("Where", run.Site.Message)
	}
	field("Link", run.Permalink)
	switch {
	case run.Outcome == "":
		field("Outcome", "it has not ended")
	case run.Reason != "":
		field("Outcome", fmt.Sprintf("%s (%s)", run.Outcome, run.Reason))
	default:
		field("Outcome", run.Outcome)
	}
	field("Message", run.Message)
}

func (a *app) printAttempt(attempt runrecord.Attempt) {
	field := func(label, text string) { a.out.field("  ", label, text) }
	field("Started", timestamp(attempt.StartedAt)+prefixed(", and took ", took(attempt.StartedAt, attempt.EndedAt)))
	field("Worker", attempt.Worker)
	field("Pod", attempt.Pod)
	var versions []string
	for _, version := range attempt.Versions {
		versions = append(versions, version.Name+" "+version.Version)
	}
	field("Uses", strings.Join(versions, "\n"))
	field("Outcome", string(attempt.Outcome))
	field("Message", attempt.Message)
	switch log := attempt.Log; {
	case log.Lost:
		field("Log", "some or all of it is lost to the archive; `holdfast logs` shows what is left")
	case log.Lines > 0:
		field("Log", fmt.Sprintf("%d lines, %d bytes", log.Lines, log.Bytes))
	}

	steps := [][]string{{"STEP", "STARTED", "TOOK"}}
	for _, step := range attempt.Steps {
		steps = append(steps, []string{step.Description, timestamp(step.StartedAt), took(step.StartedAt, step.EndedAt)})
	}
	resources := [][]string{{"RESOURCE", "ACTION", "OUTCOME", "STARTED", "TOOK"}}
	for _, r := range attempt.Resources {
		resources = append(resources, []string{r.Address, r.Action, string(r.Outcome), timestamp(r.StartedAt), took(r.StartedAt, r.EndedAt)})
	}
	for _, rows := range [][][]string{steps, resources} {
		if len(rows) > 1 {
			a.out.linef("")
			a.out.indentedTable(withoutEmptyColumns(rows))
		}
	}
}

// prefixed is empty if the text is.
func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

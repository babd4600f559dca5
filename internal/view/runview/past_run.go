package runview

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/query"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/view"
)

// Record is all that is known of one run. Scripts read its JSON.
type Record struct {
	Run

	// Reason is why the run did not succeed.
	Reason    contract.Reason     `json:"reason,omitempty"`
	Approver  contract.Approver   `json:"approver,omitzero"`
	Permalink string              `json:"permalink,omitempty"`
	Attempts  []runrecord.Attempt `json:"attempts,omitempty"`

	Incomplete Gaps `json:"incomplete,omitempty"`
}

func newRecord(run Run, attempts []runrecord.Attempt, gaps Gaps) Record {
	return Record{
		Run: run, Reason: run.record.Reason, Approver: run.record.Approver, Permalink: run.record.Permalink, Attempts: attempts, Incomplete: gaps,
	}
}

// pastRun is a run that was asked for by name.
type pastRun struct {
	nameHolder
	Subject
	ref holdfastv1.RunRef
}

func findPastRun(ctx context.Context, r *view.Reader, s Subject, run string) (pastRun, error) {
	if len(validation.IsDNS1123Subdomain(run)) > 0 {
		return pastRun{}, view.Errorf(view.NoSuchRun, s.listRuns(), "%q is not the name of a run", run)
	}
	holder, err := findNamed(ctx, r, &s)
	return pastRun{nameHolder: holder, Subject: s, ref: holdfastv1.RunRef{ObjectFilter: s.filter(), Run: run}}, err
}

func (s Subject) listRuns() view.Action {
	return view.Action{Verb: view.ShowHistory, Object: contract.ObjectRef{Kind: string(s.filter().Kind), Namespace: s.Namespace, Name: s.Name}}
}

// inStatus returns the run if the live object's status has it, whether it has ended or not.
func (p pastRun) inStatus() (Run, bool) {
	if p.live == nil {
		return Run{}, false
	}
	runs := endedRuns(p.live)
	if current := p.live.Record.Current; current != nil {
		unended := *current
		unended.Outcome = "" // That is only its last attempt's.
		runs = append(runs, newRun(p.live.RefWithUID(), unended))
	}
	if i := slices.IndexFunc(runs, func(run Run) bool { return run.Name == p.ref.Run }); i >= 0 {
		return runs[i], true
	}
	return Run{}, false
}

// ReadRecord returns the record of a run of the subject, which must have a name. Where the archive does not give it, it
// returns what the status and the run's log in Kubernetes have.
func ReadRecord(ctx context.Context, r *view.Reader, s Subject, name string) (Record, error) {
	p, err := findPastRun(ctx, r, s, name)
	if err != nil {
		return Record{}, err
	}
	var gaps Gaps
	client := archiveClient(ctx, r, s)
	client.OnIncomplete = gaps.add
	archived, err := client.Run(ctx, p.ref)
	if unanswered, ok := errors.AsType[*query.Error](err); ok {
		return recordInCluster(ctx, r, p, unanswered)
	} else if err != nil {
		return Record{}, err
	}
	archived, err = view.PlainCopy(archived)
	run := archivedRun(archived)
	run.ObjectFate = p.fate(run.Object)
	return newRecord(run, archived.Attempts, gaps), err
}

func recordInCluster(ctx context.Context, r *view.Reader, p pastRun, unanswered *query.Error) (Record, error) {
	run, inStatus := p.inStatus()
	log, err := keptLog(ctx, r, p)
	forbidden := apierrors.IsForbidden(err)
	if err != nil && !forbidden && !apierrors.IsNotFound(err) {
		return Record{}, err
	}
	switch {
	case inStatus || log != nil:
	case p.denied != nil:
		return Record{}, fmt.Errorf("%s, and %w", clause(unanswered), p.denied)
	default:
		return Record{}, view.Errorf(view.NoSuchRun, p.listRuns(),
			"Kubernetes has no run %s of %s, and %s", p.ref.Run, p.Name, clause(unanswered))
	}

	var gaps Gaps
	var attempts []runrecord.Attempt
	switch {
	case forbidden:
		gaps.add(fmt.Sprintf("Steps and resources are missing, because you lack the right to list %s in the namespace %s, and %s.",
			runlog.Resource.GroupResource(), p.Namespace, clause(unanswered)))
	case log == nil:
		gaps.add("Steps and resources are missing, because Kubernetes has no log of this run, and " + clause(unanswered) + ".")
	default:
		var omitted int
		if attempts, omitted = log.Records(); omitted > 0 {
			gaps.add(fmt.Sprintf("%d resources are left out of the record that Kubernetes keeps, and %s.", omitted, clause(unanswered)))
		}
		// A run's end may be in the status before its last chunk is stored.
		for _, start := range log.Unended(run.Outcome != "" && run.record.LostAttempts > len(log.Unended(false))) {
			attempts = append(attempts, runrecord.Attempt{
				Format: runrecord.Format, StartedAt: start, Outcome: contract.Interrupted, Message: runrecord.WorkerLost,
			})
		}
		slices.SortStableFunc(attempts, func(a, b runrecord.Attempt) int { return a.StartedAt.Compare(b.StartedAt) })
	}
	if attempts, err = view.PlainCopy(attempts); err != nil {
		return Record{}, err
	}
	if !inStatus {
		only := "Only the run's log is left"
		if p.denied != nil {
			only = "You may read only the run's log"
		}
		gaps.add(only + ", which does not say why it ran or who approved it, and " + clause(unanswered) + ".")
		if run, err = runOfLog(log, attempts); err != nil {
			return Record{}, err
		}
	}
	run.ObjectFate = p.fate(run.Object)
	return newRecord(run, attempts, gaps), nil
}

// keptLog returns what Kubernetes has of the run's log, or nil.
func keptLog(ctx context.Context, r *view.Reader, p pastRun) (*runlog.Log, error) {
	chunks, _, err := listChunks(ctx, r, p.Subject)
	if err != nil {
		return nil, err
	}
	for _, log := range runlog.Join(chunks...) {
		if log.Name == p.ref.Run {
			return log, nil
		}
	}
	return nil, nil
}

func runOfLog(log *runlog.Log, attempts []runrecord.Attempt) (Run, error) {
	record := runrecord.Run{
		Object: log.Object, Run: contract.Run{Name: log.Name, Operation: log.Operation, StartedAt: log.Started(), Outcome: log.Outcome()},
	}
	if len(attempts) > 0 && record.Outcome != "" {
		last := attempts[len(attempts)-1]
		record.EndedAt, record.Message, record.Site = last.EndedAt, last.Message, last.Site
	}
	record, err := view.PlainCopy(record)
	return archivedRun(record), err
}

// PastPlan returns the plan that a run made or carried out, with its values if the user may read them. Where the archive
// does not give it, it returns the plan beside the object, if that is the same.
func PastPlan(ctx context.Context, r *view.Reader, s Subject, name string) (plan view.Plan, run Run, err error) {
	p, err := findPastRun(ctx, r, s, name)
	if err != nil {
		return plan, run, err
	}
	run, inStatus := p.inStatus()
	isBeside := inStatus && run.PlanID != "" && run.PlanID == p.live.PlanToRead()
	client := archiveClient(ctx, r, s)
	err = client.Plan(ctx, p.ref, func(record runrecord.Run, described holdfastv1.Plan) (err error) {
		if record, err = view.PlainCopy(record); err != nil {
			return err
		}
		if described, err = view.PlainCopy(described); err != nil {
			return err
		}
		run = archivedRun(record)
		plan, err = r.PlanWithText(ctx, client.Namespace, view.Plan{Plan: described, Archived: true})
		plan.ConfigMap = "" // It goes with the query.
		return err
	})
	unanswered, isUnanswered := errors.AsType[*query.Error](err)
	// Rights that name the waiting plan's ConfigMap and Secret do not cover an answer's.
	withheld := apierrors.IsForbidden(err) || plan.NoValues == view.ValuesForbidden
	switch {
	case isBeside && (isUnanswered || withheld):
		plan, err = r.Plan(ctx, p.live)
	case isUnanswered && errors.Is(err, query.ErrNotFound):
		err = view.Errorf(view.NoPlan, p.listRuns(), "%s", clause(unanswered))
	case isUnanswered && p.denied != nil:
		err = fmt.Errorf("%s, and %w", clause(unanswered), p.denied)
	case isUnanswered:
		err = view.Errorf(view.NoPlan, view.Action{}, "the plan of %s is not beside its object, and %s", name, clause(unanswered))
	case apierrors.IsForbidden(err): // The API server's message names the answer, which is gone by now.
		err = view.Errorf(view.NoPlan, view.Action{},
			"you lack the right to get ConfigMaps in the namespace %s, and a past plan comes in one", client.Namespace)
	case isBeside && err == nil:
		plan.Pending = p.live.PendingPlan()
	}
	run.ObjectFate = p.fate(run.Object)
	return plan, run, err
}

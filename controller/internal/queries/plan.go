package queries

import (
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/publish"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runrecord"
)

// maxPlanRecordBytes keeps the run's record, which comes with a plan, from making the answer exceed maxAnswerBytes.
const maxPlanRecordBytes = 64 << 10

func (a *Answerer) plan(ctx context.Context, scope archive.Scope, name string) (answer, error) {
	key, run, err := a.find(ctx, scope, name)
	if err != nil {
		return answer{}, err
	}
	document, err := a.Archive.Plan(ctx, key)
	if errors.Is(err, archive.ErrNotFound) && run.PlanID != "" {
		document, err = a.planCarriedOut(ctx, scope, run)
	} else if errors.Is(err, archive.ErrNotFound) {
		return unanswered(holdfastv1.QueryNotFound, "the run %s made no plan and carried none out", name), nil
	}
	if err != nil {
		return answer{}, err
	}

	run.Attempts = nil
	record := encode(run)
	if len(record.Raw) > maxPlanRecordBytes {
		return unanswered(holdfastv1.QueryFailed, "the record of %s is too large", name), nil
	}
	plan := &holdfastv1.Plan{
		ID: run.PlanID, Revision: run.Revision, Summary: new(holdfastv1.PlanSummary(document.Counts())),
		Warnings: len(document.Warnings) + document.Omitted.Warnings, ConfigMap: objectName(),
	}
	outline, values, err := publish.PastPlan(plan.ConfigMap, plan.ID, document)
	if err != nil {
		return unanswered(holdfastv1.QueryFailed, "%v", err), nil
	}
	return answered(holdfastv1.StackQueryStatus{Runs: []apiextensionsv1.JSON{record}, Plan: plan}, values, outline), nil
}

// planCarriedOut finds the plan of a run that did not make it, among the same object's runs before it.
func (a *Answerer) planCarriedOut(ctx context.Context, scope archive.Scope, run runrecord.Run) (*plandoc.Document, error) {
	scope.Namespace, scope.Kind, scope.Name = run.Object.Namespace, run.Object.Kind, run.Object.Name
	// The plan is nearly always the run just before, so the first page is small.
	q := archive.Query{Scope: scope, Until: run.StartedAt}
	for _, q.Limit = range []int{4, maxPageRuns} {
		page, err := a.Archive.List(ctx, q)
		if err != nil {
			return nil, err
		}
		for _, earlier := range page.Runs {
			if earlier.Run.Object != run.Object || earlier.Run.PlanID != run.PlanID {
				continue
			}
			if document, err := a.Archive.Plan(ctx, earlier.Key); !errors.Is(err, archive.ErrNotFound) {
				return document, err
			}
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			break
		}
	}
	return nil, fmt.Errorf("the plan of the run %s is %w", run.Name, archive.ErrNotFound)
}

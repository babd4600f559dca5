package queries

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
)

// maxPageRuns bounds the reads of the bucket for one answer.
const maxPageRuns = 200

func (a *Answerer) runs(ctx context.Context, scope archive.Scope, filter holdfastv1.RunFilter, cursor string) (answer, error) {
	q := archive.Query{Scope: scope, Cursor: cursor, Limit: int(min(cmp.Or(filter.Limit, maxPageRuns), maxPageRuns))}
	if filter.Since != nil {
		q.Since = filter.Since.Time
	}
	if filter.Until != nil {
		q.Until = filter.Until.Time
	}
	page, err := a.Archive.List(ctx, q)
	if err != nil {
		return answer{}, err
	}
	status := holdfastv1.StackQueryStatus{Continue: page.Next}
	size, unreadable := 0, page.Unreadable
	for i, listed := range page.Runs {
		record := encode(listed.Run)
		if len(record.Raw) > maxPageBytes {
			unreadable = append(unreadable, fmt.Errorf("the record of %s is too large", listed.Key.Run))
			continue
		}
		if size += len(record.Raw); size > maxPageBytes {
			status.Continue = page.Runs[i-1].Cursor
			break
		}
		status.Runs = append(status.Runs, record)
	}
	if len(unreadable) > 0 {
		status.Incomplete = []string{
			fmt.Sprintf("Runs that cannot be read are left out: %s.", contract.Clip(unreadable[0].Error(), maxMessage)),
		}
	}
	for _, day := range page.Dropped {
		status.Incomplete = append(status.Incomplete, day.String())
	}
	if health := a.Archive.Health(); health.Failing() {
		status.Incomplete = append(status.Incomplete, health.String())
	}
	return answered(status), nil
}

func (a *Answerer) run(ctx context.Context, scope archive.Scope, name string) (answer, error) {
	_, run, err := a.find(ctx, scope, name)
	if err != nil {
		return answer{}, err
	}
	record, incomplete := fit(run)
	if len(record.Raw) > maxPageBytes {
		return unanswered(holdfastv1.QueryFailed, "the record of %s is too large", name), nil
	}
	return answered(holdfastv1.StackQueryStatus{Runs: []apiextensionsv1.JSON{record}, Incomplete: incomplete}), nil
}

func (a *Answerer) find(ctx context.Context, scope archive.Scope, name string) (archive.Key, runrecord.Run, error) {
	key, err := a.Archive.Find(ctx, scope, name)
	if err != nil {
		return key, runrecord.Run{}, err
	}
	run, err := a.Archive.Get(ctx, key)
	return key, run, err
}

// fit encodes a run for one page. It leaves out resources, those that succeeded first, and then the oldest attempts.
func fit(run runrecord.Run) (record apiextensionsv1.JSON, incomplete []string) {
	count := func() (resources, most int) {
		for _, attempt := range run.Attempts {
			resources, most = resources+len(attempt.Resources), max(most, len(attempt.Resources))
		}
		return resources, most
	}
	allResources, _ := count()
	allAttempts := len(run.Attempts)
	for record = encode(run); len(record.Raw) > maxPageBytes && len(run.Attempts) > 0; record = encode(run) {
		_, most := count()
		if most == 0 {
			run.Attempts = run.Attempts[(len(run.Attempts)+1)/2:]
			continue
		}
		most = most * maxPageBytes / len(record.Raw) * 9 / 10
		for i, attempt := range run.Attempts {
			run.Attempts[i] = runlog.WithAtMost(attempt, most)
		}
	}
	if resources, _ := count(); resources < allResources {
		incomplete = append(incomplete, fmt.Sprintf("The record is too large, so %d of its %d resources are left out.",
			allResources-resources, allResources))
	}
	if len(run.Attempts) < allAttempts {
		incomplete = append(incomplete, fmt.Sprintf("The record is too large, so its first %d attempts are left out.",
			allAttempts-len(run.Attempts)))
	}
	return record, incomplete
}

func encode(run runrecord.Run) apiextensionsv1.JSON {
	encoded, _ := json.Marshal(run) // It was decoded from JSON.
	return apiextensionsv1.JSON{Raw: encoded}
}

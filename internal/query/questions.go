package query

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/runrecord"
)

var runLogResource = holdfastv1.GroupVersion.WithResource("runlogs")

// Runs returns the archived runs that the filter selects, newest first and without their attempts. It reads as many
// pages as the filter's limit takes, or all if that is zero. With an error, it returns the runs that it has read so far.
func (c Client) Runs(ctx context.Context, filter holdfastv1.RunFilter) (runs []runrecord.Run, err error) {
	limited := filter.Limit > 0
	err = c.askPages(ctx, holdfastv1.StackQuerySpec{Runs: &filter}, func(page holdfastv1.StackQueryStatus) (bool, error) {
		decoded, err := decodeRuns(page)
		runs = append(runs, decoded...)
		if limited {
			filter.Limit -= int32(len(decoded))
		}
		return !limited || filter.Limit > 0, err
	})
	return runs, err
}

// Run returns an archived run's record, with its attempts.
func (c Client) Run(ctx context.Context, ref holdfastv1.RunRef) (run runrecord.Run, err error) {
	err = c.ask(ctx, holdfastv1.StackQuerySpec{Run: &ref}, func(answer holdfastv1.StackQueryStatus) (err error) {
		run, err = onlyRun(answer)
		return err
	})
	return run, err
}

// Plan calls read with an archived run and its plan. The plan's ConfigMap and Secret exist until read returns.
func (c Client) Plan(ctx context.Context, ref holdfastv1.RunRef, read func(runrecord.Run, holdfastv1.Plan) error) error {
	return c.ask(ctx, holdfastv1.StackQuerySpec{Plan: &ref}, func(answer holdfastv1.StackQueryStatus) error {
		run, err := onlyRun(answer)
		if err != nil {
			return err
		}
		if answer.Plan == nil {
			return &Error{Reason: ErrFailed, Message: "the answer has no plan"}
		}
		return read(run, *answer.Plan)
	})
}

// Log calls visit with each chunk of an archived run's log, in order, and holds one page of it at a time. It reports
// whether some or all of the log could not be stored in the archive.
func (c Client) Log(ctx context.Context, ref holdfastv1.RunRef, visit func(*holdfastv1.RunLog) error) (lost bool, err error) {
	for question := (holdfastv1.StackQuerySpec{Log: &ref}); ; {
		// The query is deleted before any visit, since a reader such as a pager may take longer than a query lasts.
		var chunks []*holdfastv1.RunLog
		err := c.ask(ctx, question, func(page holdfastv1.StackQueryStatus) (err error) {
			lost, question.Continue = lost || page.LogLost, page.Continue
			chunks, err = c.chunks(ctx, page.RunLogs)
			return err
		})
		for i := 0; i < len(chunks) && err == nil; i++ {
			err = visit(chunks[i])
		}
		if err != nil || question.Continue == "" {
			return lost, err
		}
	}
}

func (c Client) chunks(ctx context.Context, names []string) ([]*holdfastv1.RunLog, error) {
	chunks := make([]*holdfastv1.RunLog, len(names))
	for i, name := range names {
		raw, err := c.Cluster.Resource(runLogResource).Namespace(c.Namespace).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, &Error{Reason: ErrFailed, Message: fmt.Sprintf("the RunLog %s was deleted before it could be read", name)}
		} else if err != nil {
			return nil, c.explainForbidden(err, "get", runLogResource.GroupResource())
		}
		chunks[i] = &holdfastv1.RunLog{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, chunks[i]); err != nil {
			return nil, fmt.Errorf("cannot read the RunLog %s: %w", name, err)
		}
	}
	return chunks, nil
}

// Addresses returns the sorted addresses of the resources in an object's state, as of its last run. It needs no archive.
func (c Client) Addresses(ctx context.Context, ref holdfastv1.StackRef) (addresses []string, err error) {
	err = c.askPages(ctx, holdfastv1.StackQuerySpec{Addresses: &ref}, func(page holdfastv1.StackQueryStatus) (bool, error) {
		addresses = append(addresses, page.Addresses...)
		return true, nil
	})
	return addresses, err
}

func decodeRuns(answer holdfastv1.StackQueryStatus) ([]runrecord.Run, error) {
	runs := make([]runrecord.Run, len(answer.Runs))
	for i, encoded := range answer.Runs {
		if err := json.Unmarshal(encoded.Raw, &runs[i]); err != nil {
			return nil, fmt.Errorf("cannot read a run's record: %w", err)
		}
	}
	return runs, nil
}

func onlyRun(answer holdfastv1.StackQueryStatus) (runrecord.Run, error) {
	runs, err := decodeRuns(answer)
	if err != nil {
		return runrecord.Run{}, err
	}
	if len(runs) != 1 {
		return runrecord.Run{}, &Error{Reason: ErrFailed, Message: fmt.Sprintf("the answer has %d runs, and not one", len(runs))}
	}
	return runs[0], nil
}

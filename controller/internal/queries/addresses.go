package queries

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// addresses answers from the snapshot that the object's record names. A tenant may have written that record, and the store
// refuses a snapshot of any other object.
func (a *Answerer) addresses(ctx context.Context, query *holdfastv1.StackQuery) answer {
	asked := query.Spec.Addresses
	ref := contract.ObjectRef{Kind: string(asked.Kind), Namespace: query.Namespace, Name: asked.Name, UID: string(asked.UID)}
	first, err := strconv.Atoi(cmp.Or(query.Spec.Continue, "0"))
	if err != nil || first < 0 {
		return unanswered(holdfastv1.QueryRefused, "%.80q is not a cursor", query.Spec.Continue)
	}
	var managed snapshot.Managed
	o, err := a.Objects.Live(ctx, ref)
	if err == nil && o.Record.Managed != "" {
		err = a.Snapshots.Get(ctx, o.Ref, o.Record.Managed, &managed)
	}
	switch {
	case errors.Is(err, object.ErrGone):
		return unanswered(holdfastv1.QueryNotFound, "%s does not exist", ref)
	case errors.Is(err, snapshot.ErrUnusable):
		return unanswered(holdfastv1.QueryNotFound, "the resources of %s are not known until its next run", ref)
	case err != nil:
		return unanswered(holdfastv1.QueryFailed, "%v", err)
	}

	var status holdfastv1.StackQueryStatus
	for i, size := first, 0; i < len(managed.Addresses); i++ {
		encoded, _ := json.Marshal(managed.Addresses[i]) // A string always encodes.
		if size += len(encoded) + 1; size > maxPageBytes && i > first {
			status.Continue = strconv.Itoa(i)
			break
		}
		if size <= maxPageBytes {
			status.Addresses = append(status.Addresses, managed.Addresses[i])
		}
	}
	return answered(status)
}

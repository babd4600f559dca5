package observe

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

const maxApproverName = 256

// requestsOf reads the annotations, and the fields of the spec, through which people steer an object.
func requestsOf(o *object.Object) contract.Requests {
	token := func(annotation string) string { return contract.RequestToken(o.Annotation(annotation)) }
	requests := contract.Requests{
		Approve:       token(holdfastv1.ApproveAnnotation),
		ApproveInSpec: contract.RequestToken(o.Spec.Approval),
		Cancel:        token(holdfastv1.CancelAnnotation),
		Unlock:        token(holdfastv1.UnlockAnnotation),
		UnlockInSpec:  contract.RequestToken(o.Spec.Unlock),
	}
	if requests.Approve != "" {
		requests.Approver = contract.Approver{
			Route: contract.ByAnnotation, Name: approvedBy(o, requests.Approve), Manager: managerOf(o, holdfastv1.ApproveAnnotation),
		}
	}
	if requests.ApproveInSpec != "" {
		requests.ApproverInSpec = contract.Approver{Route: contract.BySpec, Manager: managerOf(o, "approvePlan")}
	}
	if requests.Unlock != "" && requests.Unlock != o.Record.Handled.Unlock {
		requests.Locks = locksToOverride(o)
	}
	// A resolve is the one request that runs in spite of a problem, and nothing may run from a spec that is only partly
	// decoded.
	if !o.Spec.PartlyDecoded {
		requests.Resolve = token(holdfastv1.ResolveAnnotation)
		if requests.Resolve != o.Record.Handled.Resolve {
			requests.Resolutions = resolutionsIn(o.Annotation(holdfastv1.ResolveAnnotation))
		}
	}
	return requests
}

// approvedBy is the name that came with the approval of this very plan. A name that an earlier approval left is not.
func approvedBy(o *object.Object, planID string) string {
	name, found := strings.CutPrefix(o.Annotation(holdfastv1.ApprovedByAnnotation), planID+" ")
	if !found {
		return ""
	}
	return plainName(name)
}

// managerOf names the field manager that wrote a field or an annotation.
func managerOf(o *object.Object, name string) string {
	for _, entry := range o.Resource.GetManagedFields() {
		if kube.SetsField(entry, name) {
			return plainName(entry.Manager)
		}
	}
	return ""
}

// plainName makes a name that a tenant wrote fit for one line of an event or a table.
func plainName(name string) string {
	return contract.Clip(strings.Join(strings.Fields(mask.Plain(name)), " "), maxApproverName)
}

// resolutionsIn reads the resolve annotation. It returns nil unless all of that makes sense.
func resolutionsIn(annotation string) (resolutions []contract.Resolution) {
	var request holdfastv1.ResolveRequest
	if json.Unmarshal([]byte(annotation), &request) != nil {
		return nil
	}
	for _, resource := range slices.Sorted(maps.Keys(request.Import)) {
		if request.Import[resource] == "" {
			return nil // An import with no id must not pass for a discard.
		}
		resolutions = append(resolutions, contract.Resolution{Resource: resource, ImportID: request.Import[resource]})
	}
	for _, resource := range request.Discard {
		resolutions = append(resolutions, contract.Resolution{Resource: resource})
	}
	return resolutions
}

// locksToOverride lists the locks that the unlock annotation names, or else those that its author could see in the
// status.
func locksToOverride(o *object.Object) []string {
	var unlock holdfastv1.UnlockRequest
	if json.Unmarshal([]byte(o.Annotation(holdfastv1.UnlockAnnotation)), &unlock) == nil && unlock.Locks != nil {
		return unlock.Locks
	}
	return ptr.Deref(o.Record.Hindrance(), contract.Setback{}).Locks
}

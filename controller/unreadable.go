package controller

import (
	"encoding/json"
	"errors"

	"k8s.io/utils/ptr"

	"holdfast.dev/holdfast/internal/contract"
)

// errUnreadable fails a workflow's call, which Temporal repeats until the record can be read or its object has gone.
var errUnreadable = errors.New("the object's record is damaged, or was written by a later release of Holdfast")

// claimsOnly keeps, of a record that is not wholly understood, what holds others back: its
// stack is not free, and its prerequisites are not destroyed. Nothing of it lets anything go ahead.
func claimsOnly(r contract.Record) contract.Record {
	claims := contract.Record{UID: r.UID}
	if d := r.Deployed; d != nil {
		claims.Deployed = &contract.Deployment{Fetched: contract.Fetched{Identity: d.Identity}, Unclaimed: d.Unclaimed, Prerequisites: d.Prerequisites}
	}
	return claims
}

// unreadableOrphan is what an object with such a record may leave when it is forced to go.
func unreadableOrphan(s *subject, message string) *contract.Orphan {
	if !s.spec.Policy.DestroyOnDelete {
		return nil
	}
	return &contract.Orphan{
		Reason: contract.ReasonForceFinalized, Deployment: ptr.Deref(s.record.Deployed, contract.Deployment{}),
		Message: message + " Its status could not be read, so this record cannot destroy the stack. Create the object again to take the stack over.",
	}
}

// unreadableDeployment wraps the object's record as it is. No release decodes that, so none
// destroys by it, and all the object's snapshots are kept.
func unreadableDeployment(s *subject) ([]byte, error) {
	return json.Marshal(map[string]json.RawMessage{"unreadable": s.Lifecycle().Lifecycle.Raw})
}

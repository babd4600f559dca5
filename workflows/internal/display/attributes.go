package display

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"holdfast.dev/holdfast/internal/contract"
)

// UpsertStatus sets the search attributes that stacks and rollouts share, and any further ones. Temporal must be known to
// have them all, as with Desired.Indexed. Each call adds an event to the history.
func UpsertStatus(ctx workflow.Context, object contract.ObjectRef, status contract.Status, further ...temporal.SearchAttributeUpdate) {
	// The upsert fails only for a malformed update, and a workflow matters more than its listing.
	_ = workflow.UpsertTypedSearchAttributes(ctx, append([]temporal.SearchAttributeUpdate{
		Keyword(contract.KindAttribute, object.Kind),
		Keyword(contract.NamespaceAttribute, object.Namespace),
		Keyword(contract.NameAttribute, object.Name),
		Keyword(contract.PhaseAttribute, string(status.Phase)),
		Keyword(contract.ReasonAttribute, string(status.Reason)),
		temporal.NewSearchAttributeKeyTime(contract.SinceAttribute).ValueSet(status.Since),
	}, further...)...)
}

// Keyword sets one search attribute.
func Keyword(name, value string) temporal.SearchAttributeUpdate {
	return temporal.NewSearchAttributeKeyKeyword(name).ValueSet(value)
}

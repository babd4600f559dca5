package pulumi

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// planRefresh plans what the state would take from the cloud.
func (e *pulumiEngine) planRefresh(ctx context.Context, s stackop.State) (stateEdit, error) {
	if s.IsEmpty() {
		return stateEdit{}, engine.Refused("The stack has no state to refresh.")
	}
	if err := e.prepare(ctx, false); err != nil {
		return stateEdit{}, err
	}
	e.job.Observer.Stage("Planning")
	// The program may be broken, so it is run only if the providers' settings in the state do not work.
	mayRunProgram := e.options.RunProgram && !e.isStub
	e.options.RunProgram = false
	previewed, err := e.previewRefresh(ctx, nil, nil)
	if err != nil && !classified(err) && mayRunProgram {
		e.options.RunProgram = true
		previewed, err = e.previewRefresh(ctx, nil, e.runProgram())
	}
	if err != nil {
		return stateEdit{}, e.explainMissingFiles(err)
	}

	edit := stateEdit{verb: pulumiopts.Refresh, config: e.options.RunProgram, document: plandoc.Document{Changes: previewed.found}}
	edit.isDone = e.appliesNext() && len(previewed.found) == 0
	edit.write = func(ctx context.Context, outcome *engine.Outcome) error {
		refreshed, err := e.operate(ctx, outcome, e.refresh)
		outcome.Changes = (&plandoc.Document{Changes: refreshed.found}).Counts()
		return e.explainMissingFiles(err)
	}
	edit.document.Providers, err = e.providerVersions(previewed.providers.inUse())
	return edit, err
}

// foundByRefresh is what the state takes from a refresh that has found a resource changed, or gone.
func foundByRefresh(event apitype.StepEventMetadata) plandoc.Change {
	r := stackop.Resource{URN: resource.URN(event.URN)}
	if event.Old != nil {
		r.ID, r.Delete = event.Old.ID, event.Old.Delete
	}
	if event.Op == apitype.OpDelete {
		r.Inputs = refreshedValues(event.Old, nil)
		c := changeOf(r, plandoc.Forget)
		c.Vanished = true
		return c
	}

	var changed []string
	for _, path := range newStep(event).diffPaths() {
		if key, isKey := path[0].(string); isKey { // The rest may lead into a secret.
			changed = append(changed, key)
		}
	}
	r.Inputs = refreshedValues(event.Old, changed)
	c := changeOf(r, plandoc.Update)
	c.After = withoutInternals(decodeProperties(refreshedValues(event.New, changed)))
	for _, key := range slices.Compact(changed) {
		if c.Before.Fields[key].Equal(c.After.Fields[key]) { // Events blank a secret.
			c.Paths = append(c.Paths, documentPath(resource.PropertyPath{key}))
		}
	}
	return c
}

// refreshedValues are a resource's inputs, with its outputs for the changed keys: not every provider's refresh corrects the
// inputs. The other outputs are left out, as some differ each time that they are read.
func refreshedValues(r *apitype.StepEventStateMetadata, changed []string) json.RawMessage {
	values := map[string]any{}
	if r != nil {
		maps.Copy(values, r.Inputs)
		for _, key := range changed {
			if output, has := r.Outputs[key]; has && !hasSecret(values[key]) {
				values[key] = output
			}
		}
	}
	return encodeProperties(values)
}

package tofu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// Recover implements engine.Engine.
func (e *tofuEngine) Recover(ctx context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: "import"}
	if len(e.job.Journal) == 0 && len(resolutions) == 0 {
		return outcome, nil
	}
	if err := e.open(ctx, true); err != nil {
		return outcome, err
	}
	var err error
	switch {
	case len(resolutions) > 0:
		if err = e.requireSameCLI(); err == nil {
			err = engine.SettleAll(ctx, resolutions, e.settle)
		}
	// An import writes the state, and with changed credentials it may find another account's resource.
	case e.requireSameCLI() == nil && !e.job.Renewed && !e.job.InDoubt:
		err = e.importKnown(ctx, &outcome)
		outcome.ImportsInterrupted = err == nil && e.job.HoldOnInterruptedCreate && e.moduleImportsAll(ctx)
	}
	e.summarizeState(&outcome)
	return outcome, err
}

// importKnown imports each interrupted create whose id is known and whose address is free. A create that cannot be
// imported is left for a person to settle.
func (e *tofuEngine) importKnown(ctx context.Context, outcome *engine.Outcome) error {
	for _, create := range e.journal.interrupted() {
		if _, taken := e.state.instances()[create.Resource]; create.ID == "" || taken {
			continue
		}
		event := contract.Event{
			Reason:  contract.ReasonResolving,
			Message: fmt.Sprintf("Imported %s, whose create was cut short, as %q.", create.Resource, create.ID),
		}
		if err := e.settle(ctx, contract.Resolution{Resource: create.Resource, ImportID: create.ID}); engine.Classified(err) {
			return err
		} else if err != nil {
			event.Warning, event.Message = true, fmt.Sprintf("%s was made, but Holdfast %v", create.Resource, err)
		}
		outcome.Events = append(outcome.Events, event)
	}
	return nil
}

// moduleImportsAll reports whether the module has an import block for every interrupted create.
func (e *tofuEngine) moduleImportsAll(ctx context.Context) bool {
	files, _ := e.moduleFiles() // Finding the backend has reported any error.
	hasImports := slices.ContainsFunc(files, func(file moduleFile) bool {
		parsed, _ := file.parse()
		return len(blocksOf(parsed.Body, hcl.BlockHeaderSchema{Type: "import"})) > 0
	})
	if len(e.journal.entries) == 0 || !hasImports {
		return false
	}
	if _, err := e.prepare(ctx); err != nil {
		return false
	}
	return !slices.ContainsFunc(e.journal.interrupted(), func(create contract.InterruptedCreate) bool {
		return !slices.ContainsFunc(e.chosen.resources, func(r *tfjson.ResourceChange) bool {
			return r.Address == create.Resource && r.Change.Importing != nil
		})
	})
}

// settle imports or discards one interrupted create. The journal's entry is dropped last, so a failure loses nothing.
func (e *tofuEngine) settle(ctx context.Context, resolution contract.Resolution) error {
	address, id := resolution.Resource, resolution.ImportID
	if !e.journal.has(address) {
		return engine.ErrNotInterrupted
	}
	switch existing, managed := e.state.instances()[address]; {
	case id == "", managed && existing.id() == id:
	case managed:
		return engine.AlreadyCreated(existing.id(), id)
	default:
		if other := e.addressWithID(address, id); other != "" {
			return engine.AlreadyManaged(other)
		}
		e.job.Observer.Stage("Importing " + address)
		if err := e.runLocking(ctx, nil, "import", "-no-color", "-input=false", e.lockTimeout(), "--", address, id); err != nil {
			return fmt.Errorf("cannot import %q: %w", id, err)
		}
		imported, err := e.pull(ctx)
		if err != nil {
			return err
		}
		e.state = imported
	}
	e.journal.settle(address, id)
	return nil
}

// addressWithID returns the address of a resource in the state that has this id, and the same type as the resource at
// the given address. It is empty if there is none.
func (e *tofuEngine) addressWithID(address, id string) string {
	for other, i := range e.state.instances() {
		if i.id() == id && strings.Contains("."+address, "."+i.resourceType+".") {
			return other
		}
	}
	return ""
}

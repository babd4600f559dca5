package tofu

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// Recover implements engine.Engine.
func (e *Engine) Recover(ctx context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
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
	// An import writes the state, and with credentials that are in doubt may find another account's resource.
	case e.requireSameCLI() == nil && !e.job.Renewed && !e.job.InDoubt:
		err = e.importKnown(ctx, &outcome)
		outcome.ImportsInterrupted = err == nil && e.job.HoldOnInterruptedCreate && e.moduleImportsAll(ctx)
	}
	e.survey(&outcome)
	return outcome, err
}

// importKnown imports each create whose id is known and whose address is free. One that cannot be imported waits for a person.
func (e *Engine) importKnown(ctx context.Context, outcome *engine.Outcome) error {
	for _, create := range e.journal.interrupted() {
		if _, taken := e.state.instances()[create.Resource]; create.ID == "" || taken {
			continue
		}
		event := contract.Event{Reason: contract.ReasonResolving, Message: fmt.Sprintf("Imported %s, whose create was cut short, as %q.", create.Resource, create.ID)}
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
func (e *Engine) moduleImportsAll(ctx context.Context) bool {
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
		return !slices.ContainsFunc(e.saved.resources, func(r *tfjson.ResourceChange) bool { return r.Address == create.Resource && r.Change.Importing != nil })
	})
}

// settle imports or discards one interrupted create. Its entry goes last, so a failure loses nothing.
func (e *Engine) settle(ctx context.Context, resolution contract.Resolution) error {
	address, id := resolution.Resource, resolution.ImportID
	if !e.journal.has(address) {
		return errors.New("it is not an interrupted create")
	}
	switch existing, managed := e.state.instances()[address]; {
	case id == "", managed && existing.id() == id:
	case managed:
		return fmt.Errorf("the stack already manages it as %q; delete the duplicate %q by hand and discard the create", existing.id(), id)
	default:
		if other := e.holderOf(address, id); other != "" {
			return engine.AlreadyManaged(other)
		}
		e.job.Observer.Stage("Importing " + address)
		if err := e.locking(ctx, nil, "import", "-no-color", "-input=false", e.lockTimeout(), "--", address, id); err != nil {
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

// holderOf returns the address under which the state has a resource of an interrupted create's type and of this id.
func (e *Engine) holderOf(address, id string) string {
	for other, i := range e.state.instances() {
		if i.id() == id && strings.Contains("."+address, "."+i.resourceType+".") {
			return other
		}
	}
	return ""
}

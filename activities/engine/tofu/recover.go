package tofu

import (
	"context"
	"fmt"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// Recover implements engine.Engine.
func (e *Engine) Recover(ctx context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: "import", Survey: &contract.Survey{Populated: e.job.ResourcesExpected}}
	if len(e.job.Journal) == 0 && len(resolutions) == 0 {
		return outcome, nil
	}
	err := e.open(ctx, true)
	if err != nil {
		return engine.Outcome{}, err
	}
	imported := false
	for _, resolution := range resolutions {
		if err = e.settle(ctx, resolution); err != nil {
			break
		}
		imported = imported || resolution.ImportID != ""
	}
	outcome.Survey = e.survey()
	outcome.Survey.Populated = outcome.Survey.Populated || imported
	return outcome, err
}

// settle imports or discards one interrupted create. Its entry goes last, so a failure loses nothing.
func (e *Engine) settle(ctx context.Context, resolution contract.Resolution) error {
	address, id := resolution.Resource, resolution.ImportID
	if !e.journal.has(address) {
		return fmt.Errorf("%s: it is not an interrupted create", address)
	}
	switch existing, managed := e.state.instances()[address]; {
	case id == "", managed && existing.id() == id:
	case managed:
		return fmt.Errorf("%s: the stack already manages it as %q; delete the duplicate %q by hand and discard the create", address, existing.id(), id)
	default:
		e.job.Observer.Stage("Importing " + address)
		if err := e.locking(ctx, nil, "import", "-no-color", "-input=false", e.lockTimeout(), "--", address, id); err != nil {
			return fmt.Errorf("%s: cannot import %q: %w", address, id, err)
		}
	}
	e.journal.settle(address, id)
	return nil
}

package tofu

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/address"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// edit is a change of the state that commands make, with no plan's file.
type edit struct {
	// command is run once for each list of arguments.
	command   []string
	arguments [][]string
	// destinations are the addresses that a move fills.
	destinations []string
	// done reports whether a state's instances are as the edit leaves them.
	done func(instances []address.Address) bool
}

// editPlan returns the plan of an edit. With no changes, it is that of an edit which an earlier attempt has made.
func editPlan(change edit, changes []plandoc.Change) *plan {
	return &plan{edit: &change, done: len(changes) == 0, document: plandoc.New(plandoc.Document{Engine: tofuopts.Engine, Changes: changes})}
}

func (e *tofuEngine) planForget(addresses []address.Address) (*plan, error) {
	forget := edit{command: []string{"state", "rm"}, arguments: [][]string{address.Strings(addresses)}}
	forget.done = func(instances []address.Address) bool {
		return !slices.ContainsFunc(instances, func(instance address.Address) bool { return anyContains(addresses, instance) })
	}
	instances := e.state.addresses()
	if e.mayRepeat() && forget.done(instances) {
		return editPlan(forget, nil), nil
	}
	forgotten, err := instancesAt(addresses, instances)
	if err != nil {
		return nil, err
	}
	var changes []plandoc.Change
	stored := e.state.instances()
	for _, instance := range forgotten {
		changes = append(changes, editOf(plandoc.Forget, instance, stored[instance.String()]))
	}
	return editPlan(forget, changes), nil
}

func (e *tofuEngine) planMove(from address.Address) (*plan, error) {
	operation, instances := e.job.StackOperation, e.state.addresses()
	to, err := address.Parse(operation.To)
	if err != nil {
		return nil, engine.Refused("Cannot move %s to %s: %v.", from, operation.To, err)
	}
	asked := address.Move{From: from, To: to}
	move := edit{command: []string{"state", "mv"}, done: asked.Done}
	if e.mayRepeat() && move.done(instances) {
		return editPlan(move, nil), nil
	}
	if _, err := instancesAt([]address.Address{from}, instances); err != nil {
		return nil, err
	}
	moves, err := asked.Expand(instances)
	if err != nil {
		return nil, engine.Refused("Cannot move %s to %s: %v.", from, to, err)
	}
	for _, command := range moves.Commands {
		move.arguments = append(move.arguments, []string{command.From.String(), command.To.String()})
	}
	var changes []plandoc.Change
	stored := e.state.instances()
	for _, moved := range moves.Instances {
		change := editOf(plandoc.Move, moved.To, stored[moved.From.String()])
		change.PreviousAddress, change.After = moved.From.String(), change.Before
		changes, move.destinations = append(changes, change), append(move.destinations, change.Address)
	}
	return editPlan(move, changes), nil
}

// editOf shows no attribute but the id, since a state need not say which of the others are sensitive.
func editOf(action plandoc.Action, at address.Address, stored instance) plandoc.Change {
	shown := map[string]any{}
	if stored.id() != "" {
		shown["id"] = stored.id()
	}
	return plandoc.Change{Address: at.String(), Type: at.Type, Action: action, ID: stored.id(), Before: plandoc.FromJSON(shown)}
}

// applyEdit runs the commands of an edit.
func (e *tofuEngine) applyEdit(ctx context.Context, p *plan) error {
	e.journal.occupy(p.edit.destinations)
	command := slices.Concat(p.edit.command, []string{"-no-color", e.lockTimeout()})
	if e.backend.kind == "local" {
		// The CLI insists on a backup of a local state, and would leave one beside it each time. It makes none of any other.
		backup := filepath.Join(e.job.Scratch, "state-before-edit")
		defer os.Remove(backup)
		command = append(command, "-backup="+backup)
	}
	for _, arguments := range p.edit.arguments {
		if err := e.runLocking(ctx, nil, slices.Concat(command, []string{"--"}, arguments)...); err != nil {
			return failed(tofuopts.ApplyFailed, "Cannot "+e.job.StackOperation.String(), err)
		}
	}
	return nil
}

// confirm fails unless the state shows the edit. The plan was not the CLI's, and a version of that may read an address
// otherwise.
func (change *edit) confirm(after state) error {
	if change == nil || change.done(after.addresses()) {
		return nil
	}
	return engine.Failed(tofuopts.ApplyFailed, "The CLI reported success, but the state does not show the edit.")
}

// reportEdits reports a step for each resource of a plan that changes only the state, since the CLI reports none.
func (e *tofuEngine) reportEdits(p *plan, step engine.Step) {
	if !e.editsOnlyState() {
		return
	}
	for _, change := range p.document.Changes {
		step.Resource, step.Action = change.Address, string(change.Action)
		e.job.Observer.Step(step)
	}
}

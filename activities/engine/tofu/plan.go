package tofu

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// plan is a saved plan. Its file stays in the run's scratch folder, as it contains secrets.
type plan struct {
	file  string
	whole *tfjson.Plan
	// resources and outputs are the plan's changes, without the no-ops.
	resources []*tfjson.ResourceChange
	outputs   map[string]*tfjson.Change
	text      string
}

// plan saves a plan, reads it back and masks its secrets.
func (e *tofuEngine) plan(ctx context.Context, destroy, lock bool) (*plan, error) {
	e.job.Observer.Stage("Planning")
	p := &plan{file: filepath.Join(e.job.Scratch, "tfplan"), outputs: map[string]*tfjson.Change{}}
	args := []string{
		"plan", "-json", "-input=false", "-out=" + p.file, fmt.Sprint("-lock=", lock), e.lockTimeout(), fmt.Sprint("-destroy=", destroy),
	}
	for _, target := range e.options.Targets {
		args = append(args, "-target="+target)
	}
	if err := e.runLocking(ctx, nil, args...); err != nil {
		return nil, failed(tofuopts.PlanFailed, "", err)
	}

	var err error
	if p.whole, err = e.cli.showPlan(ctx, p.file); err != nil {
		return nil, failed(tofuopts.PlanFailed, "Cannot read the plan", err)
	}
	for _, r := range p.whole.ResourceChanges {
		moved := r.PreviousAddress != "" && r.PreviousAddress != r.Address
		if r.Mode == tfjson.ManagedResourceMode && (!r.Change.Actions.NoOp() || moved || r.Change.Importing != nil) {
			p.resources = append(p.resources, r)
		}
	}
	for name, change := range p.whole.OutputChanges {
		if !change.Actions.NoOp() {
			p.outputs[name] = change
		}
	}
	e.concealPlan(p)
	return p, nil
}

func (p *plan) counts() contract.Counts {
	counts := contract.Counts{Other: len(p.outputs)}
	for _, r := range p.resources {
		switch actions := r.Change.Actions; {
		case actions.Replace():
			counts.Replace++
		case actions.Delete():
			counts.Delete++
		case slices.Contains(actions, tfjson.ActionCreate):
			counts.Create++
		case actions.Update():
			counts.Update++
		case r.Change.Importing != nil:
			counts.Import++
		default:
			counts.Other++
		}
	}
	return counts
}

func (p *plan) addresses() (addresses []string) {
	for _, r := range p.resources {
		addresses = append(addresses, r.Address)
	}
	for name := range p.outputs {
		addresses = append(addresses, "output."+name)
	}
	return addresses
}

func (p *plan) outline() string {
	var steps []engine.Step
	for _, r := range p.resources {
		steps = append(steps, engine.Step{Resource: r.Address, Action: actionOf(r.Change)})
	}
	for name, change := range p.outputs {
		steps = append(steps, engine.Step{Resource: "output." + name, Action: actionOf(change)})
	}
	return engine.Outline(steps)
}

// actionOf names the action of a change that is not a plain no-op.
func actionOf(change *tfjson.Change) string {
	switch actions := change.Actions; {
	case actions.Replace():
		return "replace"
	case !actions.NoOp():
		names := make([]string, len(actions))
		for i, action := range actions {
			names[i] = string(action)
		}
		return strings.Join(names, " and ")
	case change.Importing != nil:
		return "import"
	}
	return "move"
}

// creates lists the plan's creates that would leave something in the cloud if they were interrupted.
func (p *plan) creates() (creates []contract.InterruptedCreate) {
	for _, r := range p.resources {
		if slices.Contains(r.Change.Actions, tfjson.ActionCreate) && !stateOnly(r.Type) {
			creates = append(creates, contract.InterruptedCreate{Resource: r.Address, Type: r.Type, Progress: contract.CreatePlanned})
		}
	}
	return creates
}

// describePlan fills in the outcome's counts, fingerprint and text.
func (e *tofuEngine) describePlan(ctx context.Context, p *plan, outcome *engine.Outcome) (err error) {
	outcome.Changes = p.counts()
	outcome.Fingerprint, err = json.Marshal([]any{p.resources, p.outputs})
	if err != nil || outcome.Changes == (contract.Counts{}) {
		return err
	}
	if p.text == "" {
		whole, err := e.cli.read(ctx, "show", "-no-color", p.file)
		if err != nil {
			return failed(tofuopts.PlanFailed, "Cannot read the plan", err)
		}
		var head engine.Head
		_, _ = head.Write(whole) // It never fails.
		p.text = head.String()
	}
	outcome.Text.Text, outcome.Text.Outline = p.text, p.outline()
	if e.options.PlanJSON {
		outcome.JSON, err = e.maskedJSON(p)
	}
	return err
}

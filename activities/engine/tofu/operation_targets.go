package tofu

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/address"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// maxTargetedInstances is how many dependents are named one by one. The flags must fit a variable of 128 KiB.
const maxTargetedInstances = 500

func flags(flag string, addresses []address.Address) (all []string) {
	for _, a := range addresses {
		all = append(all, flag+"="+a.String())
	}
	return slices.Compact(all)
}

// planTargets plans an update of the addresses alone. The CLI ignores a target that names nothing.
func (e *tofuEngine) planTargets(ctx context.Context, addresses []address.Address) (*plan, error) {
	e.planFlags = flags("-target", addresses)
	p, err := e.choosePlan(ctx)
	if err != nil || e.likeReviewed {
		return p, err
	}
	known := append(e.state.addresses(), p.plannedInstances()...)
	for _, a := range addresses {
		if !slices.ContainsFunc(known, a.Contains) {
			return nil, engine.UnknownAddress(a.String(), append(address.Strings(e.state.addresses()), e.addressesToCreate(ctx)...))
		}
	}
	return p, nil
}

// plannedInstances lists the resources that a plan has looked at, and the data sources that it has read.
func (p *plan) plannedInstances() (instances []address.Address) {
	add := func(text string) {
		if parsed, err := address.Parse(text); err == nil {
			instances = append(instances, parsed)
		}
	}
	for _, r := range p.whole.ResourceChanges {
		add(r.Address)
	}
	for _, r := range p.priorResources() {
		add(r.Address)
	}
	return instances
}

// addressesToCreate lists the instances that the module has and the state lacks, as far as it can be planned. It costs a
// plan, so it serves only to answer a wrong address.
func (e *tofuEngine) addressesToCreate(ctx context.Context) (addresses []string) {
	printed, _ := e.cli.read(ctx, "plan", "-json", "-input=false", "-lock=false", "-refresh=false") // A part will do.
	for line := range strings.Lines(string(printed)) {
		var m message
		if json.Unmarshal([]byte(line), &m) == nil && m.Type == "planned_change" && m.Change.Action == "create" {
			addresses = append(addresses, m.Change.Resource.Address)
		}
	}
	return addresses
}

// planReplace plans the replacement of the instances at the addresses. It targets them and their dependents, so that no
// other resource is changed, or has to work, unless they need it.
func (e *tofuEngine) planReplace(ctx context.Context, addresses []address.Address) (*plan, error) {
	managed := slices.DeleteFunc(e.state.addresses(), func(a address.Address) bool { return a.Data })
	subjects, err := instancesAt(addresses, managed)
	if err != nil {
		return nil, err
	}
	e.job.Observer.Stage("Finding the dependents")
	graph, err := e.cli.read(ctx, "graph", "-no-color", "-type=plan")
	if err != nil {
		return nil, failed(tofuopts.PlanFailed, "Cannot find the dependents", err)
	}
	dependents := address.ReadGraph(graph).Dependents(subjects, managed)
	if len(dependents) > maxTargetedInstances {
		for i := range dependents {
			dependents[i] = dependents[i].WholeResource()
		}
	}
	e.planFlags = slices.Concat(flags("-replace", subjects), flags("-target", subjects), flags("-target", dependents))
	p, err := e.choosePlan(ctx)
	if err != nil {
		return nil, err
	}
	return p, p.requireReplaces(subjects)
}

// requireReplaces refuses a plan that would not make one of the instances anew. The CLI passes over such an instance.
func (p *plan) requireReplaces(instances []address.Address) error {
	created := map[string]bool{}
	for _, r := range p.resources {
		if slices.Contains(r.Change.Actions, tfjson.ActionCreate) {
			created[r.Address] = true
		}
	}
	for _, instance := range instances {
		if !created[instance.String()] {
			return engine.Refused("Cannot replace %s: the module no longer has it at that address.", instance)
		}
	}
	return nil
}

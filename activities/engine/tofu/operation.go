package tofu

import (
	"context"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/address"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// action is that of the job's StackOperation. It is empty if there is none.
func (e *tofuEngine) action() contract.Action {
	if e.job.StackOperation == nil {
		return ""
	}
	return e.job.StackOperation.Action
}

func (e *tofuEngine) operationUID() string {
	if e.job.StackOperation == nil {
		return ""
	}
	return e.job.StackOperation.UID
}

func (e *tofuEngine) editsOnlyState() bool { return e.action() != "" && e.action().StateOnly() }

// fitOptionsToOperation sets aside the options that describe the stack's own plan.
func (e *tofuEngine) fitOptionsToOperation() error {
	operation := e.job.StackOperation
	switch {
	case operation == nil:
		return nil
	case e.options.Mode != "":
		return engine.Refused("Cannot %s: the object applies nothing, and its state may be another object's.", operation)
	case operation.Action.StateOnly():
		e.options.Webhooks, e.options.PlanJSON = nil, false
	case e.options.Destroy:
		return engine.Refused("Cannot %s while spec.destroy is set.", operation)
	}
	e.options.Destroy, e.options.Targets = false, nil
	return nil
}

// needsState reports whether the job has nothing to act on unless there is a state, and so must not create one.
func (e *tofuEngine) needsState() bool {
	return !slices.Contains([]contract.Action{"", contract.ActionImport, contract.ActionTargets}, e.action())
}

// mayRepeat reports whether the job carries out a reviewed edit of the state, which an earlier attempt may have made
// just before it died. A plan was made, so the addresses were right then.
func (e *tofuEngine) mayRepeat() bool { return e.editsOnlyState() && e.appliesNext() }

func (e *tofuEngine) appliesNext() bool { return e.job.PlanToApply && !e.job.SavePlan }

// planOperation returns the plan of the job's StackOperation.
func (e *tofuEngine) planOperation(ctx context.Context) (*plan, error) {
	if !e.selected || e.needsState() && e.state.blank() {
		return nil, engine.Refused("Cannot %s: the stack has no state yet.", e.job.StackOperation)
	}
	addresses, err := e.parseAddresses()
	if err != nil {
		return nil, err
	}
	switch e.action() {
	case contract.ActionReplace:
		return e.planReplace(ctx, addresses)
	case contract.ActionTargets:
		return e.planTargets(ctx, addresses)
	case contract.ActionRefresh:
		return e.planRefresh(ctx)
	case contract.ActionImport:
		return e.planImport(ctx, addresses[0])
	case contract.ActionForget:
		return e.planForget(addresses)
	case contract.ActionMove:
		return e.planMove(addresses[0])
	}
	return nil, engine.Refused("This worker does not know the action %q.", e.action())
}

func (e *tofuEngine) parseAddresses() (addresses []address.Address, err error) {
	operation := e.job.StackOperation
	takesOne := operation.Action == contract.ActionImport || operation.Action == contract.ActionMove
	if given := len(operation.Addresses); (given == 0) != (operation.Action == contract.ActionRefresh) || takesOne && given > 1 {
		return nil, engine.Refused("The action %s does not take %d addresses.", operation.Action, given)
	}
	for _, text := range operation.Addresses {
		parsed, err := address.Parse(text)
		if err != nil && !e.needsState() {
			return nil, engine.Refused("Cannot read %s: %v.", text, err)
		} else if err != nil {
			return nil, engine.UnknownAddress(text, address.Strings(e.state.addresses()))
		}
		addresses = append(addresses, parsed)
	}
	return addresses, nil
}

// instancesAt returns the instances that the addresses contain. It refuses an address that contains none.
func instancesAt(addresses, instances []address.Address) ([]address.Address, error) {
	for _, a := range addresses {
		if !slices.ContainsFunc(instances, a.Contains) {
			return nil, engine.UnknownAddress(a.String(), address.Strings(instances))
		}
	}
	return slices.DeleteFunc(slices.Clone(instances), func(instance address.Address) bool { return !anyContains(addresses, instance) }), nil
}

func anyContains(addresses []address.Address, instance address.Address) bool {
	return slices.ContainsFunc(addresses, func(a address.Address) bool { return a.Contains(instance) })
}

// planRefresh plans to make the state match the cloud. If the state has moved since the review and now does, that is done.
func (e *tofuEngine) planRefresh(ctx context.Context) (*plan, error) {
	e.planFlags = []string{"-refresh-only"}
	if !e.mayRepeat() || e.reviewed == nil || e.reviewed.Frozen.State == e.state.digest() {
		return e.choosePlan(ctx)
	}
	p, err := e.planAfresh(ctx)
	if err == nil {
		p.done = p.empty()
	}
	return p, err
}

// describeOperation adds to what the outcome says of an operation's plan.
func (e *tofuEngine) describeOperation(p *plan, outcome *engine.Outcome) {
	outcome.Rejoined, outcome.ApprovalCause = p.done, p.approvalCause
	if e.needsOnlyBackend() {
		// No variable has a part in the edit, and the module that would tell which are credentials may be broken.
		outcome.Config, outcome.Credentials = nil, nil
		for variable := range e.job.Inputs.Scoped(tofuopts.Variable) {
			outcome.Credentials = append(outcome.Credentials, engine.ConfigName{Scope: tofuopts.Variable, Name: variable})
		}
	}
	if e.action() == "" || e.state.blank() { // A blank state may have another lineage each time that it is pulled.
		return
	}
	// A replacement may get the old resource's id, and a second replace would then have the plan of the first.
	if e.editsOnlyState() || e.action() == contract.ActionReplace {
		outcome.Config = append(outcome.Config, e.state.digest()...)
	}
}

// backUp returns the state that an operation was planned from, encrypted if the backend's is. The job that carries the
// operation out needs none.
func (e *tofuEngine) backUp(ctx context.Context) ([]byte, error) {
	if e.action() == "" || e.appliesNext() || e.state.blank() {
		return nil, nil
	}
	encrypted, err := e.encrypt(ctx, e.state.text)
	if err != nil || encrypted != nil {
		return encrypted, failed(tofuopts.PlanFailed, "Cannot encrypt the backup of the state", err)
	}
	return e.state.text, nil
}

// warnsOfTargets reports whether a warning only says that the plan is limited, which an operation's is meant to be.
func warnsOfTargets(summary string) bool {
	return strings.HasPrefix(summary, "Resource targeting is in effect")
}

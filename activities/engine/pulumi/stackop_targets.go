package pulumi

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// untargetedPattern captures a target, and the new resource that it needs. The CLI's text has the word "was" twice.
var untargetedPattern = regexp.MustCompile(`Resource '(.*)' depends on '(.*)' which (?:was )+not specified in --target list`)

// strandedPattern captures a resource that the program has dropped, and that depends on a target which it has dropped too.
var strandedPattern = regexp.MustCompile(`Resource '(.*)' will be destroyed but was not specified in --target list`)

// protectedPattern matches the CLI's refusal to replace or delete a protected resource.
var protectedPattern = regexp.MustCompile(`as it is currently marked for protection|cannot be deleted\s+because it is protected`)

// planTargeted plans a replace or an update of some targets. It sets the options with which Apply is an ordinary update.
func (e *pulumiEngine) planTargeted(ctx context.Context, op contract.StackOperation, s stackop.State) (engine.Outcome, error) {
	replaced, err := e.chooseTargets(ctx, op, s)
	if err != nil {
		return engine.Outcome{Verb: pulumiopts.Preview}, err
	}
	outcome, err := e.plan(ctx)
	if err != nil {
		return outcome, asRefusal(err)
	}

	// A replacement may get the old resource's id. Its time of creation then tells that the plan has been carried out.
	var created []string
	for _, r := range replaced {
		i := slices.IndexFunc(outcome.Document.Changes, func(c plandoc.Change) bool { return c.Address == r.Address() })
		if i < 0 || !slices.Contains([]plandoc.Action{plandoc.Replace, plandoc.Create}, outcome.Document.Changes[i].Action) {
			return engine.Outcome{Verb: outcome.Verb}, engine.Refused("The program no longer declares %s, so it cannot be replaced.", r.URN)
		}
		created = append(created, r.Created)
	}
	outcome.Config, err = json.Marshal([]any{outcome.Config, created})
	return outcome, err
}

// chooseTargets sets the update's options from the operation's addresses, and returns the resources to replace.
func (e *pulumiEngine) chooseTargets(
	ctx context.Context, op contract.StackOperation, s stackop.State,
) (replaced []stackop.Resource, err error) {
	if verb := e.options.Verb; verb == pulumiopts.Refresh || verb == pulumiopts.Destroy {
		return nil, engine.Refused("The stack's spec.updateTemplate asks for a %s, so its resources are never updated.", verb)
	}
	if err := e.requireResources(ctx); err != nil {
		return nil, err
	}
	if op.Action == contract.ActionReplace {
		if replaced, err = s.ToReplace(op.Addresses); err != nil {
			return nil, err
		}
	}
	if err := e.prepareProgram(ctx); err != nil {
		return nil, err
	}

	targets := stackop.URNs(replaced)
	if op.Action == contract.ActionTargets || slices.ContainsFunc(targets, stackop.HasWildcard) {
		program, err := e.surveyUnchecked(ctx)
		if err != nil && !classified(err) { // A provider may need a resource that is yet to be created.
			program, err = e.survey(ctx)
		}
		if err != nil {
			return nil, err
		}
		if op.Action == contract.ActionTargets {
			chosen, err := s.Targets(op.Addresses, program.Resources)
			if err != nil {
				return nil, err
			}
			targets = stackop.URNs(chosen)
		}
		if err := stackop.RequireLiteral(targets, slices.Concat(s.Resources, program.Resources)); err != nil {
			return nil, err
		}
	}
	e.options.Targets, e.options.Replace, e.options.TargetDependents = targets, stackop.URNs(replaced), len(replaced) > 0
	return replaced, nil
}

// asRefusal turns a preview's error into a refusal, if the operation itself is at fault.
func asRefusal(err error) error {
	if classified(err) {
		return err
	}
	if m := untargetedPattern.FindStringSubmatch(err.Error()); m != nil {
		return engine.Refused("%s needs %s, which does not exist yet. Update that as a target too.", m[1], m[2])
	}
	if m := strandedPattern.FindStringSubmatch(err.Error()); m != nil {
		return engine.Refused("The update would also delete %s, which depends on a target. Update that as a target too.", m[1])
	}
	if protectedPattern.MatchString(err.Error()) {
		return engine.Refused("%v", err)
	}
	return err
}

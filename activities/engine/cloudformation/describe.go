package cloudformation

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// scope is one stack of a plan: the root, or a nested one.
type scope struct {
	*listing
	// action is what happens to the stack.
	action plandoc.Action
	// secrets starts at the secret parameters that the stack's own templates do not show to be so.
	secrets taint
	// fleeting starts at what is another in each plan: the id and the generated name of a stack that is yet to be created.
	fleeting taint
}

// describe adds to a plan what only its reader needs: the values, the warnings, and all else that its id must cover.
func (e *cfnEngine) describe(ctx context.Context, p *plan) error {
	if p.described || p.listing == nil {
		return nil
	}
	root := scope{listing: p.listing, action: plandoc.Update, secrets: taint{parameters: e.secretParameters(), secret: true}}
	root.secrets = root.secrets.with(e.dynamicParameters()...)
	if p.creates {
		root.action, root.fleeting = plandoc.Create, taint{parameters: []string{"AWS::StackId"}}
	}
	p.fetched = map[string]string{}
	if _, err := e.describeScope(ctx, p, root); err != nil {
		return err
	}
	p.warnings, p.described = append(p.warnings, e.validationWarnings(ctx, p.listing.changeSet)...), true
	return nil
}

// describeScope describes one stack and those nested in it. It returns the names of the stack's secret parameters.
func (e *cfnEngine) describeScope(ctx context.Context, p *plan, s scope) ([]string, error) {
	if err := e.readValues(ctx, s.listing); err != nil {
		return nil, err
	}
	wanted, err := e.wantedTemplate(ctx, p, s)
	if err != nil {
		return nil, err
	}
	deployed, err := e.deployedTemplate(ctx, p, s)
	if err != nil {
		return nil, err
	}
	p.cover(s.listing, wanted)
	for _, stage := range slices.Concat(wanted, deployed) {
		s.secrets = s.secrets.with(stage.noEcho()...).with(stage.dynamicDefaults()...)
	}
	if s.prefix == "" && deployed != nil {
		s.secrets = s.secrets.with(e.droppedParameters(deployed[0])...)
	}
	s.secrets, s.fleeting = s.secrets.spread(slices.Concat(wanted, deployed)), s.fleeting.spread(wanted)

	for _, listed := range s.entries {
		if err := e.describeNested(ctx, p, s, listed, wanted, deployed); err != nil {
			return nil, err
		}
		s.hide(listed, wanted, deployed)
	}
	return s.secrets.parameters, nil
}

// hide marks what is fleeting or secret in an entry's values. What is secret by either template is so on both sides.
func (s scope) hide(listed *entry, wanted, deployed []template) {
	name, hadValues, hasValues := aws.ToString(listed.LogicalResourceId), !listed.before.IsZero(), !listed.after.IsZero()
	listed.after = s.fleeting.mark(wanted, name, listed.after)
	for _, side := range []*plandoc.Value{&listed.before, &listed.after} {
		if hasValues {
			*side = s.secrets.mark(wanted, name, *side)
		}
		if hadValues && deployed == nil {
			*side = side.Concealed()
		} else if hadValues {
			*side = s.secrets.mark(deployed, name, *side)
		}
	}
}

// describeNested describes the stack that an entry of the parent stands for, if it stands for one.
func (e *cfnEngine) describeNested(ctx context.Context, p *plan, parent scope, listed *entry, wanted, deployed []template) error {
	name := aws.ToString(listed.LogicalResourceId)
	action, _ := listed.action()
	if listed.nested == nil {
		if listed.isStack() && listed.Action != cfntypes.ChangeActionRemove {
			p.warnings = append(p.warnings, plandoc.Warning{
				Summary: "The plan does not cover this nested stack", Address: listed.address,
				Detail: "AWS has made no change set for it, so it is deployed from whatever its URL has at the time.",
			})
		}
		return nil
	}
	child := scope{
		listing: listed.nested, action: action,
		secrets:  parent.secrets.passedTo(slices.Concat(wanted, deployed), name, listed.nested),
		fleeting: parent.fleeting.passedTo(wanted, name, listed.nested),
	}
	if action == plandoc.Create {
		child.fleeting = child.fleeting.with("AWS::StackId", "AWS::StackName")
	}
	secrets, err := e.describeScope(ctx, p, child)
	for _, passed := range []map[string]plandoc.Value{passedParameters(listed.before), passedParameters(listed.after)} {
		for name, value := range passed {
			if slices.Contains(secrets, name) {
				passed[name] = value.Concealed()
			}
		}
	}
	return err
}

// cover makes the plan's id depend on what AWS has fetched for a stack: its template, and its values from Systems Manager.
func (p *plan) cover(l *listing, stages []template) {
	resolved := map[string]string{}
	for _, parameter := range l.parameters {
		if parameter.ResolvedValue != nil {
			resolved[aws.ToString(parameter.ParameterKey)] = *parameter.ResolvedValue
		}
	}
	p.fetched[l.prefix] = fmt.Sprintf("%q", resolved)
	for _, stage := range stages {
		p.fetched[l.prefix] += fmt.Sprintf(" %x", stage.digest())
	}
}

// wantedTemplate returns the stages of the template that a change set would deploy.
func (e *cfnEngine) wantedTemplate(ctx context.Context, p *plan, s scope) (stages []template, err error) {
	request := cfn.GetTemplateInput{ChangeSetName: &s.changeSet, StackName: &s.stackID}
	switch {
	case s.action == plandoc.Delete, s.action == plandoc.Forget:
	case s.prefix == "":
		stages, err = e.withProcessed(ctx, request, p.template)
	default:
		stages, err = e.templateStages(ctx, request)
	}
	return stages, failed(cfnopts.CallFailed, "Cannot read a nested or transformed template, which the plan must cover", err)
}

// deployedTemplate returns the stages of the template from which a stack's earlier values were made. It returns none if
// there are no such values, or if it may not read the template.
func (e *cfnEngine) deployedTemplate(ctx context.Context, p *plan, s scope) ([]template, error) {
	if !slices.ContainsFunc(s.entries, func(listed *entry) bool { return !listed.before.IsZero() || listed.nested != nil }) ||
		s.action == plandoc.Create {
		return nil, nil
	}
	stages, err := e.templateStages(ctx, cfn.GetTemplateInput{StackName: &s.stackID})
	if refusedWith(err, "AccessDenied", "AccessDeniedException") && !slices.ContainsFunc(s.entries, (*entry).isStack) {
		p.warnings = append(p.warnings, plandoc.Warning{
			Summary: "The values of existing resources are hidden",
			Detail:  "Only the deployed template tells which of them are secret. Allow cloudformation:GetTemplate to see the rest.",
		})
		return nil, nil
	}
	return stages, failed(cfnopts.CallFailed, "Cannot read the deployed template", err)
}

// templateStages returns a template as it was written and, if AWS may have rewritten it, as it was processed.
func (e *cfnEngine) templateStages(ctx context.Context, request cfn.GetTemplateInput) ([]template, error) {
	request.TemplateStage = cfntypes.TemplateStageOriginal
	original, err := e.api.GetTemplate(ctx, &request)
	if err != nil {
		return nil, err
	}
	return e.withProcessed(ctx, request, parseTemplate([]byte(aws.ToString(original.TemplateBody))))
}

func (e *cfnEngine) withProcessed(ctx context.Context, request cfn.GetTemplateInput, original template) ([]template, error) {
	if !original.transformed() {
		return []template{original}, nil
	}
	request.TemplateStage = cfntypes.TemplateStageProcessed
	processed, err := e.api.GetTemplate(ctx, &request)
	if err != nil {
		return nil, err
	}
	return []template{original, parseTemplate([]byte(aws.ToString(processed.TemplateBody)))}, nil
}

// validationWarnings returns what AWS's early validation has found in a change set that it let pass.
func (e *cfnEngine) validationWarnings(ctx context.Context, changeSet string) (warnings []plandoc.Warning) {
	// Not every endpoint has this call, and warnings are not worth minutes of retries.
	for _, event := range e.validationEvents(ctx, changeSet, func(o *cfn.Options) { o.Retryer = aws.NopRetryer{} }) {
		warnings = append(warnings, plandoc.Warning{
			Summary: aws.ToString(event.ValidationName), Detail: *event.ValidationStatusReason, Address: aws.ToString(event.LogicalResourceId),
		})
	}
	return warnings
}

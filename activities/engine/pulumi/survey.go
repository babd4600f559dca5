package pulumi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
)

// rootURN is the URN of the stack's own resource.
func (e *pulumiEngine) rootURN() resource.URN {
	return resource.DefaultRootStackURN(tokens.QName(path.Base(e.options.Stack.Name)), e.project.Name)
}

// surveyUnchecked is a survey in which no provider checks a resource, so that an invalid one hides no other. Its resources
// lack their inputs.
func (e *pulumiEngine) surveyUnchecked(ctx context.Context) (stackop.Program, error) {
	// Only a pattern may match nothing. With the root for a target, a resource that the program has dropped would be an error.
	return e.survey(ctx, resource.URNPrefix+"*::*::holdfast:index:Nothing::*")
}

// survey runs a preview to find out what the program declares. With an error, it returns what it had found until then.
func (e *pulumiEngine) survey(ctx context.Context, targets ...string) (program stackop.Program, err error) {
	e.job.Observer.Stage("Looking for the resources in the program")
	var creates, plan string
	if e.job.StackOperation.Action.StateOnly() {
		creates, plan = filepath.Join(e.job.Scratch, "creates.json"), filepath.Join(e.job.Scratch, "survey-plan.json")
	}
	s, err := e.follow(ctx, func(ctx context.Context, to sinks) error {
		_, err := e.stack.Preview(ctx, preset[optpreview.Options]{optpreview.Options{
			Message: e.message(), Parallel: e.options.Parallel, Target: targets, ImportFile: creates, Plan: plan,
			SuppressOutputs: true, SuppressProgress: true,
			DebugLogOpts: e.logging(), ProgressStreams: to.stdout, ErrorProgressStreams: to.stderr, EventStreams: to.events,
		}})
		return err
	}, func(log *guardedLog, s *stream) io.Writer {
		program.Resources = nil
		s.observer, s.programLog, log.inMessages = withoutSteps{s.observer}, log, true
		s.onBegin = func(event apitype.StepEventMetadata) {
			if r, is := declaredBy(event); is {
				if len(targets) > 0 && event.Op == apitype.OpSame { // It has not been checked.
					r.Inputs = nil
				}
				program.Resources = append(program.Resources, r)
			}
		}
		return io.Discard
	})
	if err == nil {
		err = s.programError()
	}
	if err != nil || creates == "" {
		return program, err
	}
	var saved struct { // Events lack this option.
		ResourcePlans map[resource.URN]struct {
			Goal struct{ AdditionalSecretOutputs []string }
		}
	}
	err = errors.Join(readJSON(creates, &program.Creates), readJSON(plan, &saved))
	for i, r := range program.Resources {
		program.Resources[i].AdditionalSecretOutputs = saved.ResourcePlans[r.URN].Goal.AdditionalSecretOutputs
	}
	return program, err
}

// surveyAlone adds what an unchecked survey lacks for the import of a resource, by one in which only that resource is checked:
// its inputs, and the settings of its new provider. It adds nothing if it does not get that far.
func (e *pulumiEngine) surveyAlone(ctx context.Context, s stackop.State, r *stackop.Resource, program *stackop.Program) error {
	targets, err := s.Targets([]string{r.Address()}, program.Resources)
	if err != nil {
		return err
	}
	alone, err := e.survey(ctx, stackop.URNs(targets)...)
	if err != nil && classified(err) {
		return err
	}
	if i := slices.IndexFunc(alone.Resources, func(o stackop.Resource) bool { return o.URN == r.URN }); i >= 0 {
		r.Inputs, program.Creates = alone.Resources[i].Inputs, alone.Creates
	}
	return nil
}

func readJSON(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// declaredBy returns the resource for which the program has asked, if the step is the one that each such resource has.
func declaredBy(event apitype.StepEventMetadata) (r stackop.Resource, is bool) {
	switch event.Op {
	case apitype.OpRefresh, apitype.OpCreateReplacement, apitype.OpImportReplacement, apitype.OpReadReplacement:
		return r, false
	default:
	}
	if event.New == nil {
		return r, false
	}
	r = stackop.Resource{
		URN: resource.URN(event.URN), Parent: resource.URN(event.New.Parent), Provider: event.New.Provider,
		Custom: event.New.Custom, External: event.New.External, Protect: event.New.Protect, RetainOnDelete: event.New.RetainOnDelete,
		Inputs: steps.EncodeProperties(event.New.Inputs),
	}
	if event.Old != nil && !steps.Imports(event.Op) {
		r.ID = event.Old.ID
	}
	return r, true
}

// withoutSteps is the observer of a command whose steps are not the run's.
type withoutSteps struct{ engine.Observer }

func (withoutSteps) Step(engine.Step) {}

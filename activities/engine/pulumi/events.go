package pulumi

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/failure"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// stream reads the events of one command. The Automation API closes the channel
// only if the engine started, and blocks the CLI, lock and all, if it is not
// read. So it is read until the command has returned, and its close is never awaited.
type stream struct {
	events chan events.EngineEvent
	stop   chan struct{}
	done   chan struct{}

	observer engine.Observer
	// plannedLog receives each planned step, and programLog what the program prints. They are set before any event comes.
	plannedLog, programLog io.Writer
	// onBegin is called as each step begins. It too is set before any event comes.
	onBegin func(apitype.StepEventMetadata)
	// preview has what a preview says, and taken the steps that a real operation has taken.
	preview *steps.Preview
	taken   steps.List
	// imported is the latest resource that a preview has read for an import.
	imported apitype.StepEventStateMetadata
	// providers are those of all the steps, a refresh's too.
	providers steps.ProviderUse
	// began says that at least one step has begun, and planning that the latest is part of a preview.
	began, planning bool
	// sawSecret says that the state has or had a secret. changedSecret says that a step may have replaced or removed one.
	sawSecret, changedSecret bool
	// refreshing counts, by URN, the resources that a refresh is reading. found has those that it found changed.
	refreshing map[string]int
	found      []plandoc.Change
	// missing names the resources that a refresh did not find, or in whose place it found others.
	missing []string
	// kept has the resources that an update leaves in the state, by URN.
	kept    map[string]stateResource
	failure failure.Operation
	// refused names the steps that the plan did not allow. hasFailed says that something else has gone wrong.
	refused   []string
	hasFailed bool
	// programFailed says that an error was reported of the stack as a whole.
	programFailed bool
	// outputs are the stack's outputs, with secrets blanked.
	outputs map[string]any
	// pending says that the state may have pending operations.
	pending bool
	// populated says that a resource was in the state for a refresh to read, or stays in it after an update.
	populated bool
}

func newStream(observer engine.Observer) *stream {
	s := &stream{
		events: make(chan events.EngineEvent), stop: make(chan struct{}), done: make(chan struct{}),
		observer: observer, plannedLog: io.Discard, programLog: io.Discard, onBegin: func(apitype.StepEventMetadata) {},
		refreshing: map[string]int{}, kept: map[string]stateResource{}, preview: steps.NewPreview(), providers: steps.NewProviderUse(),
	}
	go func() {
		defer close(s.done)
		for {
			select {
			case event, open := <-s.events:
				if !open {
					return
				}
				s.read(event.EngineEvent)
			case <-s.stop:
				return
			}
		}
	}()
	return s
}

// finish stops reading events, and replaces the CLI's bare "update failed" with the errors that the events gave.
func (s *stream) finish(err error) error {
	close(s.stop)
	<-s.done
	s.preview.Steps.Sort()
	if err = cause(err); err == nil || classified(err) {
		return err
	}
	// Errors that the program prints after a refused step only come from its being stopped.
	if len(s.refused) > 0 && !s.hasFailed {
		return &beyondPlanError{steps: s.refused}
	}
	if !errors.Is(err, errUnexplained) {
		s.failure.Failed("", err.Error())
	}
	return errors.New(cmp.Or(s.failure.Message(), err.Error()))
}

// programError returns what the program reported as an error. The CLI calls such a run failed, and yet exits
// with 0 if the program did, as a YAML one does after an error in an expression that waited for an output.
func (s *stream) programError() error {
	if s.programFailed {
		return errors.New(s.failure.Message())
	}
	return nil
}

func (s *stream) read(event apitype.EngineEvent) {
	// The CLI prints the other severities on stderr.
	if d := event.DiagnosticEvent; d != nil && !d.Ephemeral && strings.HasPrefix(d.Severity, "info") {
		_, _ = fmt.Fprintln(s.programLog, strings.TrimSuffix(colors.Never.Colorize(d.Prefix+d.Message), "\n"))
	}
	switch {
	case event.ResourcePreEvent != nil:
		s.begin(event.ResourcePreEvent.Metadata, event.ResourcePreEvent.Planning)
	case event.ResOpFailedEvent != nil:
		s.report(event.ResOpFailedEvent.Metadata, engine.Step{Done: true, Failed: true, Planning: s.planning})
		s.hasFailed = true
	case event.ResOutputsEvent != nil:
		s.end(event.ResOutputsEvent.Metadata, event.ResOutputsEvent.Planning)
	case event.DiagnosticEvent != nil && event.DiagnosticEvent.Severity == "warning":
		s.pending = s.pending || strings.Contains(event.DiagnosticEvent.Message, "pending operations")
		s.preview.Warn(event.DiagnosticEvent)
	case event.DiagnosticEvent != nil && event.DiagnosticEvent.Severity == "error":
		s.diagnose(event.DiagnosticEvent)
	case event.DiagnosticEvent != nil && event.DiagnosticEvent.Severity == "info#err":
		s.failure.Printed(colors.Never.Colorize(event.DiagnosticEvent.Message))
	case event.PolicyEvent != nil && isBlocking(event.PolicyEvent):
		s.noteViolation(event.PolicyEvent)
	case event.PolicyEvent != nil:
		s.preview.Advise(event.PolicyEvent)
	}
}

// isBlocking reports whether a policy violation fails the operation.
func isBlocking(p *apitype.PolicyEvent) bool {
	return p.EnforcementLevel == string(apitype.Mandatory) && len(p.Exceptions) == 0
}

// keeps reports whether a step leaves in the state a resource that the stack manages.
func keeps(step apitype.StepEventMetadata) bool {
	kept := []apitype.OpType{apitype.OpSame, apitype.OpCreate, apitype.OpUpdate, apitype.OpReplace, apitype.OpImport, apitype.OpRefresh}
	subject := cmp.Or(step.New, step.Old)
	return steps.InCloud(step.Type) && slices.Contains(kept, step.Op) && subject != nil && !subject.External
}

// report completes a step with the event's resource and action, and tells the observer.
func (s *stream) report(event apitype.StepEventMetadata, step engine.Step) {
	step.Resource, step.Action = steps.ShortName(event.URN), string(event.Op)
	if s.refreshing[event.URN] > 0 && event.Op == apitype.OpDelete { // A refresh deletes nothing.
		step.Action = string(plandoc.Forget)
	}
	if steps.InCloud(event.Type) {
		s.observer.Step(step)
	}
}

func (s *stream) noteSecrets(step apitype.StepEventMetadata, planning bool) {
	had := step.Old != nil && steps.HasSecret(step.Old.Inputs, step.Old.Outputs)
	s.sawSecret = s.sawSecret || had || !planning && step.New != nil && steps.HasSecret(step.New.Inputs, step.New.Outputs)
	s.changedSecret = s.changedSecret || had && !planning && step.Op != apitype.OpSame
}

func (s *stream) begin(step apitype.StepEventMetadata, planning bool) {
	s.began, s.planning = true, planning
	s.report(step, engine.Step{Planning: planning})
	s.providers.Note(step)
	s.onBegin(step)
	s.noteSecrets(step, planning)
	s.populated = s.populated || keeps(step)
	s.noteKept(step, false)
	switch {
	case step.Op == apitype.OpRefresh:
		s.refreshing[step.URN]++
		s.pending = true // A refresh does not warn of pending operations, so there may be some.
	case planning:
		s.preview.Begin(step)
		if step.Op != apitype.OpSame && step.Op != apitype.OpRead {
			_, _ = fmt.Fprintln(s.plannedLog, step.Op, steps.ShortName(step.URN))
		}
	case !hasEnd(step):
		s.taken.Add(step)
	}
}

// end handles a finished step. A refresh reports its finding here, as an update or a delete.
func (s *stream) end(step apitype.StepEventMetadata, planning bool) {
	s.report(step, engine.Step{Done: true, Planning: planning})
	s.noteSecrets(step, planning)
	if step.Type == string(resource.RootStackType) && step.New != nil {
		s.outputs = map[string]any{}
		maps.Copy(s.outputs, step.New.Outputs)
	}
	switch {
	case s.refreshing[step.URN] > 0:
		s.refreshing[step.URN]--
		s.noteMissing(step)
		s.preview.Refreshed(step)
		if steps.InCloud(step.Type) && (step.Op == apitype.OpUpdate || step.Op == apitype.OpDelete) {
			s.found = append(s.found, steps.FoundByRefresh(step))
		}
	case planning:
		s.preview.End(step)
		if steps.Imports(step.Op) && step.New != nil && step.New.Custom {
			s.imported = *step.New
		}
	default:
		s.noteKept(step, true)
		if hasEnd(step) {
			s.taken.Add(step)
		}
	}
}

// hasEnd reports whether an update always sends an event at the end of the step. For a component it may not.
func hasEnd(step apitype.StepEventMetadata) bool {
	subject := cmp.Or(step.New, step.Old)
	return subject == nil || subject.Custom
}

// counts counts what a preview would do, or what a real operation has done.
func (s *stream) counts() contract.Counts { return s.preview.Steps.Counts().Plus(s.taken.Counts()) }

func (s *stream) diagnose(d *apitype.DiagnosticEvent) {
	message, subject := colors.Never.Colorize(d.Message), steps.SubjectOf(d.URN)
	if m := refusalPattern.FindStringSubmatch(message); m != nil {
		s.refused = append(s.refused, strings.TrimSpace(m[1]+" "+subject))
	} else if len(s.refused) == 0 {
		s.hasFailed = true
	}
	s.programFailed = s.programFailed || subject == ""
	s.failure.Failed(subject, message)
}

func (s *stream) noteViolation(p *apitype.PolicyEvent) {
	s.hasFailed = true
	message := fmt.Sprintf("violates the policy %s of %s: %s", p.PolicyName, p.PolicyPackName, colors.Never.Colorize(p.Message))
	s.failure.Failed(steps.SubjectOf(p.ResourceURN), message)
}

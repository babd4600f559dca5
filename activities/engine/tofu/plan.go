package tofu

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/document"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/planjson"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// plan is a plan that the CLI has saved, or else an edit, which has only its document.
type plan struct {
	// file lies in the run's scratch folder, as it contains secrets.
	file     string
	warnings []tfjson.Diagnostic

	// The rest is set once the plan has been read.
	whole *tfjson.Plan
	// resources and outputs are the plan's changes, without the no-ops.
	resources []*tfjson.ResourceChange
	outputs   map[string]*tfjson.Change
	document  *plandoc.Document

	edit *edit
	// done says that an earlier attempt has carried the operation out.
	done          bool
	approvalCause string
}

// plan saves a plan and reads it back.
func (e *tofuEngine) plan(ctx context.Context, destroy, lock bool) (*plan, error) {
	p, err := e.savePlan(ctx, destroy, lock)
	if err != nil {
		return nil, err
	}
	return p, e.readPlan(ctx, p)
}

// savePlan has the CLI plan into a new file.
func (e *tofuEngine) savePlan(ctx context.Context, destroy, lock bool) (*plan, error) {
	e.job.Observer.Stage("Planning")
	e.plansMade++
	p := &plan{file: filepath.Join(e.job.Scratch, fmt.Sprint("tfplan-", e.plansMade))}
	args := []string{
		"plan", "-json", "-input=false", "-out=" + p.file, fmt.Sprint("-lock=", lock), e.lockTimeout(), fmt.Sprint("-destroy=", destroy),
	}
	for _, target := range e.options.Targets {
		args = append(args, "-target="+target)
	}
	args = append(args, e.planFlags...)
	onMessage := func(m message) {
		if m.Diagnostic.Severity == tfjson.DiagnosticSeverityWarning && (e.action() == "" || !warnsOfTargets(m.Diagnostic.Summary)) {
			m.Diagnostic.Snippet = nil // It has values of the state, and warnings are stored.
			p.warnings = append(p.warnings, m.Diagnostic)
		}
	}
	err := e.runLocking(ctx, onMessage, args...)
	if err != nil && e.action() != "" && strings.HasPrefix(err.Error(), "Moved resource instances excluded by targeting") {
		return p, engine.Failed(tofuopts.PlanFailed, "The module has moved blocks that the state has yet to follow. Refresh it first.")
	}
	return p, failed(tofuopts.PlanFailed, "", err)
}

// readPlan has the CLI print a plan's file, which costs about as much as planning does.
func (e *tofuEngine) readPlan(ctx context.Context, p *plan) error {
	whole, err := e.cli.showPlan(ctx, p.file)
	if err != nil {
		return failed(tofuopts.PlanFailed, "Cannot read the plan", err)
	}
	e.fillPlan(p, whole)
	return nil
}

// fillPlan picks out a plan's changes, makes its document, and tells the masker of its secrets.
func (e *tofuEngine) fillPlan(p *plan, whole *tfjson.Plan) {
	p.whole, p.outputs = whole, map[string]*tfjson.Change{}
	changes, refreshOnly := whole.ResourceChanges, e.action() == contract.ActionRefresh
	if refreshOnly {
		changes = document.Refreshed(whole)
	}
	for _, r := range changes {
		moved := r.PreviousAddress != "" && r.PreviousAddress != r.Address
		if r.Mode == tfjson.ManagedResourceMode && (!r.Change.Actions.NoOp() || moved || r.Change.Importing != nil) {
			p.resources = append(p.resources, r)
		}
	}
	for name, change := range whole.OutputChanges {
		if !change.Actions.NoOp() {
			p.outputs[name] = change
		}
	}
	p.document = document.Of(
		document.Plan{Whole: whole, Resources: p.resources, Outputs: p.outputs, Warnings: p.warnings, RefreshOnly: refreshOnly},
		selectedProviders(e.lockFile()))
	e.concealPlan(p)
}

func (p *plan) counts() contract.Counts { return p.document.Counts() }

func (p *plan) empty() bool { return p.counts() == contract.Counts{} }

func (p *plan) addresses() (addresses []string) {
	for _, r := range p.resources {
		addresses = append(addresses, r.Address)
	}
	for name := range p.outputs {
		addresses = append(addresses, "output."+name)
	}
	return addresses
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

// describePlan fills in what the outcome says of the plan.
func (e *tofuEngine) describePlan(p *plan, outcome *engine.Outcome) (err error) {
	outcome.Changes, outcome.Document = p.counts(), p.document
	outcome.LikeReviewed = e.likeReviewed
	e.describeConfig(outcome)
	e.describeOperation(p, outcome)
	if e.options.PlanJSON && !p.empty() {
		outcome.JSON, err = planjson.Masked(p.whole, e.masker)
	}
	return err
}

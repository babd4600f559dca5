package pulumi

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

// unimportablePattern matches the CLI's errors for an id that no further try would import.
var unimportablePattern = regexp.MustCompile(`resource '.*' does not exist|provider does not support importing resources`)

func (e *pulumiEngine) planImport(ctx context.Context, s stackop.State, wanted stackop.Import) (stateEdit, error) {
	if r, is := s.Imported(wanted); is && e.appliesNext() {
		edit := alreadyDone(verbImport)
		edit.write = func(ctx context.Context, _ *engine.Outcome) error {
			return e.finishImport(ctx, s, r, r.SecretInputs())
		}
		return edit, nil
	}
	if err := e.prepare(ctx, false); err != nil {
		return stateEdit{}, err
	}
	r, program, warnings, err := e.placeImport(ctx, s, wanted)
	if err == nil {
		err = s.CheckImport(r, wanted.ID)
	}
	if err == nil && r.Inputs == nil && wanted.IsAmong(program.Resources) {
		err = e.surveyAlone(ctx, s, &r, &program)
	}
	if err != nil {
		return stateEdit{}, err
	}
	file, err := s.ImportFile(r, wanted.ID, program)
	if err != nil {
		return stateEdit{}, engine.Refused("%v Import that first, or update it as a target.", err)
	}
	if r.Inputs == nil {
		warnings = append(warnings, plandoc.Warning{
			Summary: "The program has not said which values are secret", Address: r.Address(), Detail: "All the inputs are stored as secrets.",
		})
	}
	// An import cannot set retainOnDelete, and a destroy may come before the update that does.
	protect := r.Protect || r.RetainOnDelete

	e.job.Observer.Stage("Planning")
	previewed, err := e.previewImport(ctx, r, file)
	if err != nil && !classified(err) && unimportablePattern.MatchString(err.Error()) {
		return stateEdit{}, engine.Refused("Cannot import %v", err)
	} else if err != nil {
		return stateEdit{}, e.explainMissingFiles(err)
	}
	if len(previewed.exposed) > 0 {
		return stateEdit{}, engine.Refused("Pulumi %s would store these in clear, though they may be secret: %s. "+
			"Use 3.277.0 or later, or give the resource the import option in the program.", e.cli.version, contract.List(previewed.exposed))
	}
	id := cmp.Or(previewed.imported.ID, wanted.ID) // The provider may know the resource by another.
	if err := s.CheckImport(r, id); err != nil {
		return stateEdit{}, err
	}

	changes := previewed.preview.Steps.Changes()
	edit := stateEdit{
		verb: verbImport, document: plandoc.Document{Changes: changes, Warnings: warnings}, approvalCause: s.ImportApprovalCause(r, id),
		config: []any{previewed.preview.Steps.Digest(), protect, r.Parent, file.NameTable, e.checkedIn},
		write: func(ctx context.Context, outcome *engine.Outcome) error {
			if err := e.withSteps(ctx, outcome, changes, e.importing(previewed.file, importFlags(protect)...)); err != nil {
				return e.explainMissingFiles(err)
			}
			return e.finishImport(ctx, s, r, previewed.secrets)
		},
	}
	edit.document.Providers, err = e.providerVersions(previewed.providers.InUse())
	return edit, err
}

// placeImport finds the URN, the parent and the provider that the program gives the import's resource. If the program fails
// before it declares that, they come from its interrupted create, or else are inferred.
func (e *pulumiEngine) placeImport(
	ctx context.Context, s stackop.State, wanted stackop.Import,
) (r stackop.Resource, program stackop.Program, warnings []plandoc.Warning, err error) {
	failure := e.whyNoProgram()
	if failure == nil {
		program, failure = e.survey(ctx)
		if failure != nil && !classified(failure) {
			program, failure = e.surveyUnchecked(ctx)
		}
		if failure != nil && classified(failure) {
			return r, program, nil, failure
		}
	}
	switch creates := s.InterruptedCreates(); {
	case failure == nil || wanted.IsAmong(program.Resources):
		r, err = wanted.Declared(program.Resources)
	case wanted.IsAmong(creates):
		r, err = wanted.Declared(creates)
	default:
		if r, err = s.Infer(wanted, e.rootURN()); err != nil {
			err = engine.Refused("%v The program cannot be run: %v", err, failure)
		}
		warnings = []plandoc.Warning{{
			Summary: "The program cannot be run, so it has not confirmed this address", Address: r.Address(),
			Detail: "The resource is protected until an update finds it in the program.",
		}}
	}
	return r, program, warnings, err
}

// whyNoProgram returns an error if the program is known not to run.
func (e *pulumiEngine) whyNoProgram() error {
	if e.isStub {
		return errors.New("its source could not be had")
	}
	return cmp.Or(e.dependencies, &dependencies{}).err
}

// finishImport tidies the state after an import. secrets names the inputs that may be placeholders.
func (e *pulumiEngine) finishImport(ctx context.Context, s stackop.State, imported stackop.Resource, secrets []string) error {
	if err := e.dropInterruptedCreate(ctx, s, imported); err != nil || len(secrets) == 0 {
		return err
	}
	return e.dropPlaceholders(ctx, imported.URN)
}

// dropInterruptedCreate settles the interrupted create of a resource that has been imported, if it has one.
func (e *pulumiEngine) dropInterruptedCreate(ctx context.Context, s stackop.State, imported stackop.Resource) error {
	if !slices.ContainsFunc(s.InterruptedCreates(), func(r stackop.Resource) bool { return r.URN == imported.URN }) {
		return nil
	}
	if err := e.prepare(ctx, false); err != nil {
		return err
	}
	current, err := e.export(ctx)
	if err != nil {
		return err
	}
	return e.refreshRoot(ctx, current, optrefresh.PendingCreate{URN: string(imported.URN), ID: "settled"})
}

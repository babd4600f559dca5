package pulumi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/stackop"
	"holdfast.dev/holdfast/activities/engine/pulumi/internal/steps"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// Recover implements engine.Engine. Pulumi keeps an interrupted create in the
// state as a pending operation, through any number of later runs.
func (e *pulumiEngine) Recover(ctx context.Context, resolutions []contract.Resolution) (engine.Outcome, error) {
	outcome := engine.Outcome{Verb: pulumiopts.Refresh}
	if len(resolutions) == 0 && !e.job.HoldOnInterruptedCreate {
		return outcome, nil // The state has no id for a pending create, so only a person can settle one.
	}
	found, err := e.ReadState(ctx)
	if err != nil {
		return outcome, err
	}
	s, _ := e.peek(ctx) // It has just been read, or there is none.
	if err := e.checkResources(s); err != nil {
		return outcome, err
	}
	if len(found.State.Interrupted) == 0 {
		return found, nil
	}
	if err := e.requireNoUpdate(ctx); err != nil {
		return outcome, err
	}
	if err := e.prepare(ctx, false); err != nil {
		return outcome, err
	}
	if len(resolutions) == 0 {
		// A pending create is interrupted only if no operation is in flight, which taking the lock proves.
		err := e.readStateAfter(ctx, &outcome, e.refreshRoot(ctx, s))
		return outcome, e.explainMissingFiles(err)
	}
	err = e.readStateAfter(ctx, &outcome, engine.SettleAll(ctx, resolutions, e.settle))
	return outcome, e.explainMissingFiles(err)
}

// refreshRoot takes the lock and rewrites the state without the given pending creates. It refreshes only the root stack
// resource, which is not in the cloud.
//
// Despite its name, --import-pending-creates imports nothing and only drops the entry. It is the only way to drop a
// single pending create: the other flags drop them all.
func (e *pulumiEngine) refreshRoot(ctx context.Context, s state, drop ...optrefresh.PendingCreate) error {
	var targets []string
	if root := s.root(); root != nil { // After a destroy, the state may have pending creates and no resource at all.
		targets = []string{string(root.URN)}
	}
	_, err := e.watch(ctx, func(ctx context.Context, to sinks) error {
		refresh := e.refreshOptions(to, targets)
		refresh.options.ImportPendingCreates = drop
		_, err := e.stack.Refresh(ctx, refresh)
		return err
	}, io.Discard)
	return err
}

// settle imports or discards one interrupted create. Its pending operation is dropped last, so a failure at any point
// loses nothing.
func (e *pulumiEngine) settle(ctx context.Context, resolution contract.Resolution) error {
	s, err := e.export(ctx)
	if err != nil {
		return err
	}
	urn := resource.URN(resolution.Resource)
	i := slices.IndexFunc(s.Pending, func(op pendingOperation) bool {
		return op.Type == apitype.OperationTypeCreating && op.Resource.URN == urn
	})
	if i < 0 {
		return engine.ErrNotInterrupted
	}

	var secrets []string
	switch existing := s.find(func(r stateResource) bool { return r.URN == urn }); {
	case resolution.ImportID == "", existing != nil && string(existing.ID) == resolution.ImportID:
	case existing != nil:
		return engine.AlreadyCreated(string(existing.ID), resolution.ImportID)
	default:
		if other := s.find(func(r stateResource) bool {
			return r.Type == s.Pending[i].Resource.Type && string(r.ID) == resolution.ImportID && !r.External
		}); other != nil {
			return engine.AlreadyManaged(steps.ShortName(string(other.URN)))
		}
		if secrets, err = e.importAs(ctx, s.Pending[i].Resource, resolution.ImportID); err != nil {
			return err
		}
	}
	if err := e.refreshRoot(ctx, s, optrefresh.PendingCreate{URN: resolution.Resource, ID: "settled"}); err != nil || len(secrets) == 0 {
		return err
	}
	return e.dropPlaceholders(ctx, urn)
}

// importAs imports a cloud resource under the parent and provider that the program gave it, and names the properties that it
// has had encrypted. It goes on with a CLI that cannot encrypt them, as the create could otherwise never be settled.
func (e *pulumiEngine) importAs(ctx context.Context, pending stateResource, id string) (secrets []string, err error) {
	_, s, err := e.exportEncrypted(ctx)
	if err != nil {
		return nil, err
	}
	r, err := stackop.Import{Address: string(pending.URN)}.Declared(s.InterruptedCreates())
	if err != nil {
		return nil, err
	}
	r.Custom = true
	file, err := s.ImportFile(r, id, stackop.Program{})
	if missing, is := errors.AsType[*stackop.MissingError](err); is {
		return nil, fmt.Errorf("an import needs %s, which the state no longer has; delete %q by hand and discard the create",
			steps.ShortName(string(missing.URN)), id)
	} else if err != nil {
		return nil, err
	}
	if r.Inputs == nil { // The create had none.
		r.Inputs = steps.EncodeProperties(nil)
	}
	previewed := previewedImport{file: file}
	if len(r.SecretInputs())+len(r.AdditionalSecretOutputs) > 0 {
		previewed, err = e.previewImport(ctx, r, file)
	}
	if err == nil {
		_, err = e.watch(ctx, e.importing(previewed.file, importFlags(false)...), io.Discard)
	}
	if err != nil && !classified(err) {
		return nil, fmt.Errorf("cannot import %q: %w", id, err)
	}
	return previewed.secrets, err
}

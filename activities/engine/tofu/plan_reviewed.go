package tofu

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/written"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/plandoc"
)

// recentPlan is the age up to which a plan that did not wait for a person is applied with no new look at the cloud.
const recentPlan = 2 * time.Minute

// choosePlan returns the plan that the job reports or applies, and sets likeReviewed.
func (e *tofuEngine) choosePlan(ctx context.Context) (*plan, error) {
	if e.job.SavePlan {
		e.written = written.Begin(e.job.Tmp, e.job.Root, filepath.Join(e.job.Dir, ".terraform", "providers"))
	}
	if err := e.unsealReviewed(ctx); err != nil {
		return nil, failed(tofuopts.PlanFailed, "Cannot decrypt the plan that was kept", err)
	}
	if e.reviewed == nil {
		return e.planAfresh(ctx)
	}
	reviewed, err := e.reviewedPlan()
	if err != nil {
		return nil, err
	}
	if !e.job.SavePlan {
		e.likeReviewed = true
		return e.planToApply(ctx, reviewed)
	}
	fresh, err := e.planAfresh(ctx)
	if err != nil {
		return nil, err
	}
	// With the same files, inputs and state, a new value can only be the time or a data source's, and the plan that
	// waits would not have been made again but for a commit elsewhere.
	sameWorld := !e.job.Reselect && e.sources == e.reviewed.Sources && e.frozenNow() == e.reviewed.Frozen
	if sameWorld && plandoc.Compare(reviewed.document, fresh.document).OnlyInNewValues() {
		e.likeReviewed = true
		return fresh, nil
	}
	differences, err := e.lastingDifferences(ctx, reviewed, fresh)
	e.likeReviewed = len(differences) == 0
	return fresh, err
}

func (e *tofuEngine) planAfresh(ctx context.Context) (*plan, error) {
	return e.plan(ctx, e.options.Destroy, e.locksPlan())
}

// locksPlan is false for an object that applies nothing, as it may share its state with the stack's owner.
func (e *tofuEngine) locksPlan() bool {
	return !e.options.PlanUnlocked && e.options.Mode == "" && !e.job.ReadOnly
}

// planToApply returns the reviewed plan while its file is valid and the cloud has not moved in what it changes. Where the
// file cannot serve, it returns a new plan that does the same. Otherwise it fails with ReasonPlanChanged.
func (e *tofuEngine) planToApply(ctx context.Context, reviewed *plan) (*plan, error) {
	invalid := e.frozenNow().since(e.reviewed.Frozen)
	valid := invalid == "" && (reviewed.file != "" || reviewed.empty())
	if valid && !e.job.Approved && !e.job.ApplyInterrupted && time.Since(e.reviewed.MadeAt) < recentPlan {
		return reviewed, e.restoreWritten()
	}

	// A plan, unlike a mere refresh, tells the attributes that the module sets from those that move by themselves.
	fresh, err := e.savePlan(ctx, e.options.Destroy, e.locksPlan())
	if err != nil {
		return nil, err
	}
	// A plan's file has frozen what the data sources read, and a token that a provider takes from one may have expired.
	preferFile := valid && !e.providersReadData(reviewed.whole)
	if preferFile && readsAlike(reviewed, fresh) {
		return reviewed, e.restoreWritten()
	}
	if err := e.readPlan(ctx, fresh); err != nil {
		return nil, err
	}
	if moved := plandoc.Moved(reviewed.document, fresh.document, e.readOnlyAttributes(ctx)); len(moved) > 0 {
		return nil, planChanged(strings.TrimSpace(invalid+" The cloud has moved:"), moved)
	}
	if preferFile {
		return reviewed, e.restoreWritten()
	}

	switch differences, err := e.lastingDifferences(ctx, reviewed, fresh); {
	case err != nil:
		return nil, err
	case len(differences) == 0:
		return fresh, nil
	case valid:
		return reviewed, e.restoreWritten()
	default:
		return nil, planChanged(strings.TrimSpace(invalid+" A new plan differs:"), differences)
	}
}

func planChanged(cause string, differences plandoc.Differences) error {
	return contract.Problemf(contract.ReasonPlanChanged, "%s %s", cause, differences)
}

// lastingDifferences compares a new plan with the reviewed one. There are none if they differ only in values that differ
// in every plan, such as the time. It takes one more plan to find those, which then takes the new plan's place.
func (e *tofuEngine) lastingDifferences(ctx context.Context, reviewed, fresh *plan) (plandoc.Differences, error) {
	differences := plandoc.Compare(reviewed.document, fresh.document)
	if len(differences) == 0 || !differences.OnlyInNewValues() {
		return differences, nil
	}
	// plantimestamp() counts whole seconds.
	if planned, err := time.Parse(time.RFC3339, fresh.whole.Timestamp); err == nil {
		time.Sleep(min(time.Until(planned.Add(time.Second)), time.Second))
	}
	again, err := e.planAfresh(ctx)
	if err != nil {
		return differences, err
	}
	differences = plandoc.CompareLasting(reviewed.document, fresh.document, again.document)
	*fresh = *again // The files on disk are now those of the last plan.
	return differences, nil
}

// readsAlike reports whether two plans are known to have read the very same from the cloud, for each resource that the
// first changes. It spares the usual apply a second `show`. It cannot tell for a plan that is encrypted or remote.
func readsAlike(reviewed, fresh *plan) bool {
	then, now := refreshedIn(reviewed.file), refreshedIn(fresh.file)
	return !slices.ContainsFunc(reviewed.resources, func(r *tfjson.ResourceChange) bool {
		if r.Change.Actions.Create() {
			return false
		}
		return then[r.Address] == nil || r.DeposedKey != "" || !bytes.Equal(then[r.Address], now[r.Address])
	})
}

// refreshedIn returns the attributes of each resource as a plan has read them, or nil if its file is not a plain zip.
func refreshedIn(file string) map[string][]byte {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil
	}
	defer archive.Close()
	var refreshed state
	if text, err := fs.ReadFile(archive, "tfstate"); err != nil || json.Unmarshal(text, &refreshed) != nil {
		return nil
	}
	attributes := map[string][]byte{}
	for address, i := range refreshed.instances() {
		attributes[address], _ = json.Marshal(i.Attributes) // They were decoded from JSON.
	}
	return attributes
}

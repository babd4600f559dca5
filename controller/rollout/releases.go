package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

const (
	releasesFormat = 1
	// baseline is the token of what a stack had when it opted in.
	baseline = "baseline"
)

// Releases is what a stack that has opted in remembers of rollouts, in its own status. A
// write to that is all or nothing, so two runs can never both think that they have the stack.
type Releases struct {
	Format int `json:"format"`
	// UID is the stack's. A restored backup brings releases whose snapshots are another's.
	UID string `json:"uid"`

	// Current is what the stack may run, Token names that release, and By made it.
	Current *contract.Change   `json:"current,omitempty"`
	Token   string             `json:"token,omitempty"`
	By      contract.ObjectRef `json:"by,omitzero"`
	// Good is the last change before it that ran successfully.
	Good *contract.Change `json:"good,omitempty"`
	// Unsound says that the current change was unhealthy when its run ended.
	Unsound bool `json:"unsound,omitempty"`
	// Frozen holds a change for each run that has not ended, oldest first.
	Frozen []Frozen `json:"frozen,omitempty"`
}

// Frozen is the change that one run gives a stack.
type Frozen struct {
	Run    contract.ObjectRef `json:"run"`
	Change contract.Change    `json:"change"`
	Stream string             `json:"stream,omitempty"`
	// Fleeting says that the source is one that its origin will collect.
	Fleeting bool `json:"fleeting,omitempty"`
	// Ended is set once another run has released the stack, and says how this one's part had ended.
	Ended contract.TargetPhase `json:"ended,omitempty"`
}

// ReadReleases returns none for a status that has none of this object's. It fails for those of a later release.
func ReadReleases(status *holdfastv1.ReleaseStatus, uid string) (Releases, error) {
	var r Releases
	if status == nil {
		return r, nil
	}
	if err := stored.DecodeVersioned(status.Record.Raw, &r, &r.Format, releasesFormat); err != nil {
		return Releases{}, err
	}
	if r.UID != uid {
		return Releases{}, nil
	}
	return r, nil
}

// Status is the stored form.
func (r Releases) Status(uid string) *holdfastv1.ReleaseStatus {
	r.Format, r.UID = releasesFormat, uid
	status := &holdfastv1.ReleaseStatus{}
	status.Record.Raw, _ = json.Marshal(r) // Nothing in it can fail to encode.
	if r.Current != nil {
		status.Revision = r.Current.Revision
	}
	if r.By.Name != "" {
		status.By = r.By.Namespace + "/" + r.By.Name
	}
	return status
}

// Snapshots lists the snapshots that must be kept.
func (r Releases) Snapshots() (names []string) {
	for _, change := range []*contract.Change{r.Current, r.Good} {
		if change != nil {
			names = append(names, change.Snapshots()...)
		}
	}
	for _, f := range r.Frozen {
		names = append(names, f.Change.Snapshots()...)
	}
	return names
}

// For returns the run's entry, or nil.
func (r Releases) For(run contract.ObjectRef) *Frozen {
	if i := slices.IndexFunc(r.Frozen, func(f Frozen) bool { return f.Run == run }); i >= 0 {
		return &r.Frozen[i]
	}
	return nil
}

// Follow takes what the stack already runs as released, if nothing is, and the files that it has kept in place of their origin.
func (r *Releases) Follow(record contract.Record) {
	deployed := record.Deployed
	if r.Current == nil && deployed != nil && deployed.Change.Inputs != "" {
		settled := record.Reconciled != nil && record.Reconciled.Change.Equivalent(deployed.Change)
		if settled {
			r.Good = new(deployed.Change)
		}
		// A stack that has been handed over or restored is deployed, yet has not run this change.
		if settled || deployed.Attempted {
			r.Current, r.Token = new(deployed.Change), baseline
		}
	}
	for _, change := range []**contract.Change{&r.Current, &r.Good} {
		if f := record.Fetched; *change != nil && r.Token == baseline && f != nil && f.ArtifactSnapshot != "" && f.Change.Content == (*change).Content {
			kept := **change
			kept.Source, *change = f.ArtifactSnapshot, &kept
		}
	}
}

// Forget drops the changes of the runs that are over.
func (r *Releases) Forget(over func(Frozen) bool, record contract.Record) {
	if own := r.For(r.By); own != nil && over(*own) {
		r.Unsound = r.Token == r.By.UID && unhealthy(record)
	}
	r.Frozen = slices.DeleteFunc(r.Frozen, over)
}

func unhealthy(record contract.Record) bool { return record.Health != nil && record.Health.Persistent }

func rollbackToken(run contract.ObjectRef) string { return run.UID + "/back" }

// RollingBack reports whether the current change is one that a run is going back to.
func (r Releases) RollingBack(record contract.Record) bool {
	return r.Token == rollbackToken(r.By) && record.LastHealthyPromotion != r.Token
}

// Standing is how a run's part with a stack stands.
type Standing struct {
	// Phase is the one that the target should now have.
	Phase   contract.TargetPhase
	Message string
	// Due says that Release or RollBack has yet to be called, and may be.
	Due bool
	// Ailing says that a target which has succeeded is failing its health checks, though not yet for long.
	Ailing bool
}

// progress is how the current release is getting on.
func (r Releases) progress(record contract.Record, working, done, failed contract.TargetPhase) Standing {
	status := record.Status
	switch {
	case record.LastHealthyPromotion == r.Token:
		return Standing{Phase: done}
	case record.PromotionToken != r.Token:
		return Standing{Phase: working, Message: "Released."}
	case record.IsStuck():
		return Standing{Phase: failed, Message: status.Message}
	}
	return Standing{Phase: working, Message: fmt.Sprintf("%s (%s).", status.Phase, status.Reason)}
}

func (r Releases) updateProgress(record contract.Record) Standing {
	return r.progress(record, contract.TargetUpdating, contract.TargetSucceeded, contract.TargetFailed)
}

// Standing says what has become of a target that its run has in this phase. mayRelease is false of a run that is stopped or has failed.
func (r Releases) Standing(run contract.ObjectRef, phase contract.TargetPhase, mayRelease bool, record contract.Record) Standing {
	own := r.For(run)
	superseded := Standing{Phase: contract.TargetSkipped, Message: fmt.Sprintf("The run %s/%s has since released it.", r.By.Namespace, r.By.Name)}
	switch {
	case phase == contract.TargetSucceeded:
		// A soak is there to find what only shows after a while.
		if r.Token == run.UID && unhealthy(record) {
			return Standing{Phase: contract.TargetFailed, Message: record.Health.Failure}
		}
		return Standing{Phase: phase, Ailing: r.Token == run.UID && record.Health != nil && record.Health.Failure != ""}
	case own == nil:
		return Standing{Phase: contract.TargetSkipped, Message: "Its status no longer has the frozen change."}

	case phase == contract.TargetRollingBack && r.Token == rollbackToken(run):
		return r.progress(record, phase, contract.TargetRolledBack, contract.TargetRollbackFailed)
	case phase == contract.TargetRollingBack && r.Token != run.UID:
		return superseded
	case phase == contract.TargetRollingBack && r.Good == nil:
		return Standing{Phase: contract.TargetLeftInPlace, Message: "It has no earlier success to go back to, and is not destroyed."}
	case phase == contract.TargetRollingBack:
		return Standing{Phase: phase, Due: true}

	case r.Token == run.UID:
		return r.updateProgress(record)
	case own.Ended != "":
		superseded.Phase = own.Ended
		return superseded
	case !mayRelease:
		return Standing{Phase: contract.TargetPending}
	case r.For(r.By) != nil && r.updateProgress(record).Phase == contract.TargetUpdating:
		return Standing{Phase: phase, Message: fmt.Sprintf("Waiting for the run %s/%s to finish with it.", r.By.Namespace, r.By.Name)}
	}
	return Standing{Phase: phase, Due: true}
}

// Release makes the run's change the current one. The changes of older runs would undo it, so they
// are never released. That fails them here, or such a run could pass its canary untried.
func (r *Releases) Release(run contract.ObjectRef, record contract.Record) {
	if last := r.For(r.By); last != nil {
		last.Ended = r.updateProgress(record).Phase
	}
	for i := 0; r.Frozen[i].Run != run; i++ {
		r.Frozen[i].Ended = cmp.Or(r.Frozen[i].Ended, contract.TargetFailed)
	}
	// A change that its own run is still trying out is no success to go back to from the same change.
	change, onTrial := r.For(run).Change, r.For(r.By) != nil && r.Token == r.By.UID
	if r.Current != nil && record.LastHealthyPromotion == r.Token && !r.Unsound && (!onTrial || !unhealthy(record) && Differs(r.Current, change) != "") {
		r.Good = r.Current
	}
	r.Current, r.Token, r.By, r.Unsound = &change, run.UID, run, false
}

// RollBack returns to the last change that ran successfully.
func (r *Releases) RollBack(run contract.ObjectRef) {
	r.Current, r.Token, r.Unsound = r.Good, rollbackToken(run), false
}

// Differs says how a change differs from the one that a stack has, or nothing if it does not.
func Differs(has *contract.Change, change contract.Change) string {
	switch {
	case has == nil:
		return "its first deployment"
	case has.Content != change.Content && has.Inputs != change.Inputs:
		return fmt.Sprintf("revision %s, after %s, and new inputs", change.Revision, has.Revision)
	case has.Content != change.Content:
		return fmt.Sprintf("revision %s, after %s", change.Revision, has.Revision)
	case has.Inputs != change.Inputs:
		return "new inputs"
	}
	return ""
}

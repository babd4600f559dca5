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
	promotionsFormat = 1
	// baseline is the token of what a stack had when it opted in.
	baseline = "baseline"
)

// Promotions is what a stack that has opted in remembers of rollouts, in its own status. A
// write to that is all or nothing, so two runs can never both think that they have the stack.
type Promotions struct {
	Format int `json:"format"`
	// UID is the stack's. A restored backup brings releases whose snapshots are another's.
	UID string `json:"uid"`

	// Current is what the stack may run, Token names that release, and By made it.
	Current *contract.Change   `json:"current,omitempty"`
	Token   string             `json:"token,omitempty"`
	By      contract.ObjectRef `json:"by,omitzero"`
	// LastGood is the last change before it that ran successfully.
	LastGood *contract.Change `json:"good,omitempty"`
	// EndedUnhealthy says that the current change was unhealthy when its run ended.
	EndedUnhealthy bool `json:"unsound,omitempty"`
	// Pins holds a change for each run that has not ended, oldest first.
	Pins []Pin `json:"frozen,omitempty"`
}

// Pin is the change that one run gives a stack.
type Pin struct {
	Rollout   contract.ObjectRef `json:"run"`
	Change    contract.Change    `json:"change"`
	SourceKey string             `json:"stream,omitempty"`
	// Ephemeral says that the source is one that its origin will collect.
	Ephemeral bool `json:"fleeting,omitempty"`
	// Ended is set once another run has released the stack, and says how this one's part had ended.
	Ended contract.TargetPhase `json:"ended,omitempty"`
}

// ReadPromotions returns none for a status that has none of this object's. It fails for those of a later release.
func ReadPromotions(status *holdfastv1.ReleaseStatus, uid string) (Promotions, error) {
	var r Promotions
	if status == nil {
		return r, nil
	}
	if err := stored.DecodeVersioned(status.Record.Raw, &r, &r.Format, promotionsFormat); err != nil {
		return Promotions{}, err
	}
	if r.UID != uid {
		return Promotions{}, nil
	}
	return r, nil
}

// Status is the stored form.
func (r Promotions) Status(uid string) *holdfastv1.ReleaseStatus {
	r.Format, r.UID = promotionsFormat, uid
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
func (r Promotions) Snapshots() (names []string) {
	for _, change := range []*contract.Change{r.Current, r.LastGood} {
		if change != nil {
			names = append(names, change.Snapshots()...)
		}
	}
	for _, f := range r.Pins {
		names = append(names, f.Change.Snapshots()...)
	}
	return names
}

// PinOf returns the run's entry, or nil.
func (r Promotions) PinOf(run contract.ObjectRef) *Pin {
	if i := slices.IndexFunc(r.Pins, func(f Pin) bool { return f.Rollout == run }); i >= 0 {
		return &r.Pins[i]
	}
	return nil
}

// Follow takes what the stack already runs as released, if nothing is, and the files that it has kept in place of their origin.
func (r *Promotions) Follow(record contract.Record) {
	deployed := record.Deployed
	if r.Current == nil && deployed != nil && deployed.Change.Inputs != "" {
		settled := record.Reconciled != nil && record.Reconciled.Change.Equivalent(deployed.Change)
		if settled {
			r.LastGood = new(deployed.Change)
		}
		// A stack that has been handed over or restored is deployed, yet has not run this change.
		if settled || deployed.Attempted {
			r.Current, r.Token = new(deployed.Change), baseline
		}
	}
	for _, change := range []**contract.Change{&r.Current, &r.LastGood} {
		if f := record.Fetched; *change != nil && r.Token == baseline && f != nil && f.ArtifactSnapshot != "" && f.Change.Content == (*change).Content {
			kept := **change
			kept.Source, *change = f.ArtifactSnapshot, &kept
		}
	}
}

// Forget drops the changes of the runs that are over.
func (r *Promotions) Forget(over func(Pin) bool, record contract.Record) {
	if own := r.PinOf(r.By); own != nil && over(*own) {
		r.EndedUnhealthy = r.Token == r.By.UID && unhealthy(record)
	}
	r.Pins = slices.DeleteFunc(r.Pins, over)
}

func unhealthy(record contract.Record) bool { return record.Health != nil && record.Health.Persistent }

func rollbackToken(run contract.ObjectRef) string { return run.UID + "/back" }

// RollingBack reports whether the current change is one that a run is going back to.
func (r Promotions) RollingBack(record contract.Record) bool {
	return r.Token == rollbackToken(r.By) && record.LastHealthyPromotion != r.Token
}

// TargetState is how a run's part with a stack stands.
type TargetState struct {
	// Phase is the one that the target should now have.
	Phase   contract.TargetPhase
	Message string
	// Due says that Release or RollBack has yet to be called, and may be.
	Due bool
	// Unhealthy says that a target which has succeeded is failing its health checks, though not yet for long.
	Unhealthy bool
}

// progress is how the current release is getting on.
func (r Promotions) progress(record contract.Record, working, done, failed contract.TargetPhase) TargetState {
	status := record.Status
	switch {
	case record.LastHealthyPromotion == r.Token:
		return TargetState{Phase: done}
	case record.PromotionToken != r.Token:
		return TargetState{Phase: working, Message: "Released."}
	case record.IsStuck():
		return TargetState{Phase: failed, Message: status.Message}
	}
	return TargetState{Phase: working, Message: fmt.Sprintf("%s (%s).", status.Phase, status.Reason)}
}

func (r Promotions) updateProgress(record contract.Record) TargetState {
	return r.progress(record, contract.TargetUpdating, contract.TargetSucceeded, contract.TargetFailed)
}

// TargetState says what has become of a target that its run has in this phase. mayRelease is false of a run that is stopped or has failed.
func (r Promotions) TargetState(run contract.ObjectRef, phase contract.TargetPhase, mayRelease bool, record contract.Record) TargetState {
	own := r.PinOf(run)
	superseded := TargetState{Phase: contract.TargetSkipped, Message: fmt.Sprintf("The run %s/%s has since released it.", r.By.Namespace, r.By.Name)}
	switch {
	case phase == contract.TargetSucceeded:
		// A soak is there to find what only shows after a while.
		if r.Token == run.UID && unhealthy(record) {
			return TargetState{Phase: contract.TargetFailed, Message: record.Health.Failure}
		}
		return TargetState{Phase: phase, Unhealthy: r.Token == run.UID && record.Health != nil && record.Health.Failure != ""}
	case own == nil:
		return TargetState{Phase: contract.TargetSkipped, Message: "Its status no longer has the frozen change."}

	case phase == contract.TargetRollingBack && r.Token == rollbackToken(run):
		return r.progress(record, phase, contract.TargetRolledBack, contract.TargetRollbackFailed)
	case phase == contract.TargetRollingBack && r.Token != run.UID:
		return superseded
	case phase == contract.TargetRollingBack && r.LastGood == nil:
		return TargetState{Phase: contract.TargetLeftInPlace, Message: "It has no earlier success to go back to, and is not destroyed."}
	case phase == contract.TargetRollingBack:
		return TargetState{Phase: phase, Due: true}

	case r.Token == run.UID:
		return r.updateProgress(record)
	case own.Ended != "":
		superseded.Phase = own.Ended
		return superseded
	case !mayRelease:
		return TargetState{Phase: contract.TargetPending}
	case r.PinOf(r.By) != nil && r.updateProgress(record).Phase == contract.TargetUpdating:
		return TargetState{Phase: phase, Message: fmt.Sprintf("Waiting for the run %s/%s to finish with it.", r.By.Namespace, r.By.Name)}
	}
	return TargetState{Phase: phase, Due: true}
}

// Promote makes the run's change the current one. The changes of older runs would undo it, so they
// are never released. That fails them here, or such a run could pass its canary untried.
func (r *Promotions) Promote(run contract.ObjectRef, record contract.Record) {
	if last := r.PinOf(r.By); last != nil {
		last.Ended = r.updateProgress(record).Phase
	}
	for i := 0; r.Pins[i].Rollout != run; i++ {
		r.Pins[i].Ended = cmp.Or(r.Pins[i].Ended, contract.TargetFailed)
	}
	// A change that its own run is still trying out is no success to go back to from the same change.
	change, onTrial := r.PinOf(run).Change, r.PinOf(r.By) != nil && r.Token == r.By.UID
	if r.Current != nil && record.LastHealthyPromotion == r.Token && !r.EndedUnhealthy && (!onTrial || !unhealthy(record) && Differs(r.Current, change) != "") {
		r.LastGood = r.Current
	}
	r.Current, r.Token, r.By, r.EndedUnhealthy = &change, run.UID, run, false
}

// RollBack returns to the last change that ran successfully.
func (r *Promotions) RollBack(run contract.ObjectRef) {
	r.Current, r.Token, r.EndedUnhealthy = r.LastGood, rollbackToken(run), false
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

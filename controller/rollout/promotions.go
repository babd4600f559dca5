package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

const (
	promotionsFormat = 1
	// baseline is the token of the change that a stack had when it opted in to rollouts.
	baseline = "baseline"
)

// Promotions is what a stack that has opted in remembers of rollouts, in its own status.released. A write
// of a status is all or nothing, so two rollouts can never both think that they have the stack.
type Promotions struct {
	Format int `json:"format"`
	// UID is the object's. A restored backup brings promotions whose snapshots are another object's.
	UID string `json:"uid"`

	// Current is the change that the stack may run. Token names its promotion, and By is the rollout that made that.
	Current *contract.Change   `json:"current,omitempty"`
	Token   string             `json:"token,omitempty"`
	By      contract.ObjectRef `json:"by,omitzero"`
	// LastGood is the last change before Current that ran successfully.
	LastGood *contract.Change `json:"good,omitempty"`
	// EndedUnhealthy says that Current was unhealthy when its rollout ended.
	EndedUnhealthy bool `json:"unsound,omitempty"`
	// Pins has a change for each rollout that has not ended, oldest first.
	Pins []Pin `json:"frozen,omitempty"`
}

// Pin is the change that one rollout will promote, or has promoted.
type Pin struct {
	Rollout contract.ObjectRef `json:"run"`
	Change  contract.Change    `json:"change"`
	// Stream is the same for all objects that follow one source.
	Stream string `json:"stream,omitempty"`
	// Ephemeral says that the change's source is a Flux artifact, which Flux will delete, and has no snapshot yet.
	Ephemeral bool `json:"fleeting,omitempty"`
	// Ended is set once a later rollout has promoted a change, and says how this rollout's part had ended.
	Ended contract.TargetPhase `json:"ended,omitempty"`
}

// ReadPromotions returns none for a status that has none of this object's. It fails for those of a later release.
func ReadPromotions(field *holdfastv1.ReleaseStatus, uid string) (Promotions, error) {
	var p Promotions
	if field == nil {
		return p, nil
	}
	if err := stored.DecodeVersioned(field.Record.Raw, &p, &p.Format, promotionsFormat); err != nil {
		return Promotions{}, err
	}
	if p.UID != uid {
		return Promotions{}, nil
	}
	return p, nil
}

// Status returns the value of status.released.
func (p Promotions) Status(uid string) *holdfastv1.ReleaseStatus {
	p.Format = promotionsFormat
	p.UID = uid
	field := &holdfastv1.ReleaseStatus{}
	field.Record.Raw, _ = json.Marshal(p) // Nothing in it can fail to encode.
	if p.Current != nil {
		field.Revision = p.Current.Revision
	}
	if p.By.Name != "" {
		field.By = p.By.Namespace + "/" + p.By.Name
	}
	return field
}

// Snapshots lists the snapshots that must be kept.
func (p Promotions) Snapshots() (names []string) {
	for _, change := range []*contract.Change{p.Current, p.LastGood} {
		if change != nil {
			names = append(names, change.Snapshots()...)
		}
	}
	for _, pin := range p.Pins {
		names = append(names, pin.Change.Snapshots()...)
	}
	return names
}

// PinOf returns the rollout's pin, or nil.
func (p Promotions) PinOf(by contract.ObjectRef) *Pin {
	if i := slices.IndexFunc(p.Pins, func(pin Pin) bool { return pin.Rollout == by }); i >= 0 {
		return &p.Pins[i]
	}
	return nil
}

// Follow takes the change that the stack already runs as the baseline, if nothing has been promoted.
// Once the record has a snapshot of the baseline's Flux artifact, the baseline's source becomes that snapshot.
func (p *Promotions) Follow(record contract.Record) {
	deployed := record.Deployed
	if p.Current == nil && deployed != nil && deployed.Change.Inputs != "" {
		succeeded := record.UpToDate(deployed.Change)
		if succeeded {
			p.LastGood = new(deployed.Change)
		}
		// A stack that has been handed over or restored is deployed, yet has not run this change.
		if succeeded || deployed.Attempted {
			p.Current = new(deployed.Change)
			p.Token = baseline
		}
	}
	if fetched := record.Fetched; p.Token == baseline && fetched != nil && fetched.ArtifactSnapshot != "" {
		p.Current = withArtifact(p.Current, *fetched)
		p.LastGood = withArtifact(p.LastGood, *fetched)
	}
}

// withArtifact returns a copy of the change whose source is the fetched artifact's snapshot, if the change has those
// very files.
func withArtifact(change *contract.Change, fetched contract.Fetched) *contract.Change {
	if change == nil || change.Content != fetched.Change.Content {
		return change
	}
	copied := *change
	copied.Source = fetched.ArtifactSnapshot
	return &copied
}

// Lag reports whether Follow would change anything.
func (p Promotions) Lag(record contract.Record) bool {
	followed := p
	followed.Follow(record)
	return !reflect.DeepEqual(followed, p)
}

// Forget drops the pins of the rollouts that are over.
func (p *Promotions) Forget(over func(Pin) bool, record contract.Record) {
	if own := p.PinOf(p.By); own != nil && over(*own) {
		p.EndedUnhealthy = p.Token == p.By.UID && unhealthy(record)
	}
	p.Pins = slices.DeleteFunc(p.Pins, over)
}

func unhealthy(record contract.Record) bool { return record.Health != nil && record.Health.Persistent }

func rollbackToken(by contract.ObjectRef) string { return by.UID + "/back" }

// RollingBack reports whether the current change is one that a rollout is going back to.
func (p Promotions) RollingBack(record contract.Record) bool {
	return p.Token == rollbackToken(p.By) && record.LastHealthyPromotion != p.Token
}

// Promote makes the rollout's pinned change the current one. The changes of older rollouts would undo it, so those are
// never promoted. Their targets fail here, or such a rollout could pass its canary untried.
func (p *Promotions) Promote(by contract.ObjectRef, record contract.Record) {
	if last := p.PinOf(p.By); last != nil {
		last.Ended = p.updateProgress(record).Phase
	}
	for i := 0; p.Pins[i].Rollout != by; i++ {
		p.Pins[i].Ended = cmp.Or(p.Pins[i].Ended, contract.TargetFailed)
	}
	change := p.PinOf(by).Change
	succeeded := p.Current != nil && record.LastHealthyPromotion == p.Token && !p.EndedUnhealthy
	// A change whose own rollout is still under way counts as good only while it is healthy, and never as the way back
	// from itself.
	onTrial := p.PinOf(p.By) != nil && p.Token == p.By.UID
	if succeeded && (!onTrial || !unhealthy(record) && Differs(p.Current, change) != "") {
		p.LastGood = p.Current
	}
	p.Current = &change
	p.Token = by.UID
	p.By = by
	p.EndedUnhealthy = false
}

// RollBack returns to the last change that ran successfully.
func (p *Promotions) RollBack(by contract.ObjectRef) {
	p.Current = p.LastGood
	p.Token = rollbackToken(by)
	p.EndedUnhealthy = false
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

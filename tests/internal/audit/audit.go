// Package audit checks what must hold in every test, whatever that test is about:
//
//  1. No resource is lost (lost.go).
//  2. No resource is deleted unasked (deletes.go).
//  3. Ready is true (ready.go).
//  4. No secret is shown (secrets.go).
//
// It goes by the clouds' logs and by the states themselves. Of Holdfast it takes only what is claimed to users.
package audit

import (
	"context"
	"errors"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/tests/localaws"
	"holdfast.dev/holdfast/tests/localcloud"
)

// Tenant is a namespace, with the clouds that are its own.
type Tenant struct {
	Namespace string
	Cloud     *localcloud.Cloud
	AWS       *localaws.Server
}

// Auditor follows the tenants of one test. It is safe for concurrent use.
type Auditor struct {
	cluster client.WithWatch
	// operator is the operator's namespace.
	operator string

	stop     context.CancelFunc
	follow   func(source)
	watching sync.WaitGroup

	mu         sync.Mutex
	tenants    []Tenant
	parties    map[string]*party
	programs   programs
	operations operations
	deletes    []deletion
	// excused holds the ids of the things that the test has lost by its own hand.
	excused map[string]bool
	secrets secrets
}

// New returns an auditor with no tenants. It must be stopped.
func New(cluster client.WithWatch, operatorNamespace string) *Auditor {
	a := &Auditor{cluster: cluster, operator: operatorNamespace, parties: map[string]*party{}, excused: map[string]bool{}}
	ctx, stop := context.WithCancel(context.Background())
	a.stop, a.follow = stop, func(s source) { a.watching.Go(func() { a.watch(ctx, s) }) }
	a.follow(source{recordKind, operatorNamespace})
	return a
}

// Cover adds a tenant, before it has any object.
func (a *Auditor) Cover(tenant Tenant) {
	a.mu.Lock()
	a.tenants = append(a.tenants, tenant)
	a.mu.Unlock()
	tenant.Cloud.BeforeDelete(func(write localcloud.Write) { a.witness(tenant, write) })
	for _, kind := range slices.Concat(stackKinds, otherKinds) {
		a.follow(source{kind, tenant.Namespace})
	}
}

// Excuse says that the test itself has destroyed what knew of these things.
func (a *Auditor) Excuse(things ...localcloud.Thing) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, thing := range things {
		a.excused[thing.ID] = true
	}
}

// PastRuns names the runs that the objects of a namespace have had, except those that are still under way.
func (a *Auditor) PastRuns(namespace string) (names []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.parties {
		for name := range p.runs {
			if p.namespace == namespace && name != p.current {
				names = append(names, name)
			}
		}
	}
	return names
}

// Stop ends the watches.
func (a *Auditor) Stop() {
	a.stop()
	a.watching.Wait()
}

// Unsettled returns what breaks the first or the third rule now. A status may lag behind the cloud, so only what lasts is a fault.
func (a *Auditor) Unsettled(ctx context.Context) error {
	claims, err := a.claims(ctx)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var errs []error
	clouds := make([]cloud, len(a.tenants))
	for i, tenant := range a.tenants {
		clouds[i] = cloud{things: tenant.Cloud.Things(), writes: tenant.Cloud.Writes(), byHand: tenant.Cloud.ChangedByHand()}
		clouds[i].forgotten = a.operations.forgotten(tenant.Namespace)
		errs = append(errs, lost(clouds[i], claims, a.excused)...)
	}
	for _, c := range claims {
		errs = append(errs, untrue(c, clouds, a.programs.of(c.party))...)
	}
	return errors.Join(errs...)
}

// Broken returns what has broken the second or the fourth rule so far.
func (a *Auditor) Broken() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	errs := a.secrets.shownTo(a.tenants)
	for _, d := range a.deletes {
		errs = append(errs, d.unasked(d.tenant.Cloud.Writes(), a.programs))
	}
	return errors.Join(errs...)
}

// cloud is a local cloud at one moment.
type cloud struct {
	things []localcloud.Thing
	writes []localcloud.Write
	// byHand holds the ids of the things that were made, changed or removed behind the engines' backs.
	byHand map[string]bool
	// forgotten holds the names of the things that a StackOperation was to remove from their state.
	forgotten map[string]bool
}

// creation returns the write that made a thing.
func creation(writes []localcloud.Write, id string) (localcloud.Write, bool) {
	i := slices.IndexFunc(writes, func(w localcloud.Write) bool { return w.Op == localcloud.Create && w.ID == id })
	if i < 0 {
		return localcloud.Write{}, false
	}
	return writes[i], true
}

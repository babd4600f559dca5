// Package placement applies the administrator's rules on where an object's runs take place, and what they may refer to.
package placement

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// NoPool is a pool that no worker serves, for a namespace that may use none.
const NoPool = "-none-"

// Rules are the administrator's settings, as controller.Options describes them.
type Rules struct {
	// Namespace is the operator's own.
	Namespace               string
	Pools                   map[string][]string
	RequirePods             bool
	AllowCrossNamespaceRefs bool
}

func (r Rules) mayUse(namespace, pool string) bool {
	pool = cmp.Or(pool, contract.DefaultPool)
	allowed, listed := r.Pools[pool]
	return slices.Contains(allowed, namespace) || slices.Contains(allowed, "*") || !listed && pool == contract.DefaultPool
}

// Pool returns the pool that the object's runs go to. A spec that names a forbidden pool stalls, but can still be
// deleted. The destroy then goes to the pool that deployed it: not to the forbidden one, and not to one with other
// cloud credentials.
func (r Rules) Pool(o *object.Object) string {
	deployed := ptr.Deref(o.Record.Deployed, contract.Deployment{})
	for _, pool := range []string{o.Spec.Policy.Pool, deployed.Pool} {
		if r.mayUse(o.Ref.Namespace, pool) {
			return pool
		}
	}
	return NoPool
}

// NeedsNamespace reports whether a run needs a pod or a service account's token from its object's namespace.
func (r Rules) NeedsNamespace(where snapshot.Placement) bool {
	return r.RequirePods || where.Pod || where.ServiceAccount != ""
}

// Check returns a *contract.Problem if the spec breaks any of the rules.
func (r Rules) Check(o *object.Object) error {
	if err := r.CheckReferences(o); err != nil {
		return err
	}
	if pool := o.Spec.Policy.Pool; !r.mayUse(o.Ref.Namespace, pool) {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"spec.workerPool: there is no pool %q that the namespace %q may use. Name another, or ask the administrator.",
			cmp.Or(pool, contract.DefaultPool), o.Ref.Namespace)
	}
	if o.Ref.Namespace == r.Namespace && r.NeedsNamespace(o.Spec.Inputs.Placement) {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"A run in the operator's own namespace gets neither a service account nor a pod. Move the object to another namespace.")
	}
	return nil
}

// CheckReferences returns a *contract.Problem if the spec refers to another namespace, and that is not allowed.
func (r Rules) CheckReferences(o *object.Object) error {
	if o.Spec.CrossNamespaceRef == "" || r.AllowCrossNamespaceRefs {
		return nil
	}
	return contract.Problemf(contract.ReasonAccessDenied,
		"%s. Keep references within %q, or have the administrator set --allow-cross-namespace-refs.", o.Spec.CrossNamespaceRef, o.Ref.Namespace)
}

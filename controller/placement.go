package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// noPool is a queue that no worker polls, for a namespace that may use none.
const noPool = "-none-"

const (
	// triesWithoutAccount is how often a destroy may fail before the lack of its account is blamed.
	triesWithoutAccount = 3
	// backoffWithoutAccount is the longest wait between those tries.
	backoffWithoutAccount = 10 * time.Second
)

func (c *controller) mayUse(namespace, pool string) bool {
	pool = cmp.Or(pool, contract.DefaultPool)
	allowed, listed := c.Pools[pool]
	return slices.Contains(allowed, namespace) || slices.Contains(allowed, "*") || !listed && pool == contract.DefaultPool
}

// poolOf is the pool that the object's runs go to. A spec that names a forbidden one stalls, but its
// deletion does not. That must be no way in, nor send the destroy to a pool of another identity.
func (c *controller) poolOf(s *subject) string {
	deployed := ptr.Deref(s.record.Deployed, contract.Deployment{})
	for _, pool := range []string{s.spec.Policy.Pool, deployed.Pool} {
		if c.mayUse(s.ref.Namespace, pool) {
			return pool
		}
	}
	return noPool
}

// needsNamespace reports whether a run must be given a pod or a token.
func (c *controller) needsNamespace(placement snapshot.Placement) bool {
	return c.RequirePods || placement.Pod || placement.ServiceAccount != ""
}

func (c *controller) checkReach(s *subject) error {
	if s.spec.Foreign == "" || c.AllowCrossNamespaceRefs {
		return nil
	}
	return contract.Problemf(contract.ReasonAccessDenied,
		"%s. Keep references within %q, or have the administrator set --allow-cross-namespace-refs.", s.spec.Foreign, s.ref.Namespace)
}

func (c *controller) checkPlacement(s *subject) error {
	if pool := s.spec.Policy.Pool; !c.mayUse(s.ref.Namespace, pool) {
		return contract.Problemf(contract.ReasonSpecInvalid, "spec.workerPool: there is no pool %q that the namespace %q may use. Name another, or ask the administrator.",
			cmp.Or(pool, contract.DefaultPool), s.ref.Namespace)
	}
	if s.ref.Namespace == c.Namespace && c.needsNamespace(s.spec.Inputs.Placement) {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"A run in the operator's own namespace gets neither a service account nor a pod. Move the object to another namespace.")
	}
	return nil
}

// doomedPlacement returns where the object's destroy would run, if its namespace is being deleted, and else nil.
func (c *controller) doomedPlacement(ctx context.Context, s *subject) (*snapshot.Placement, error) {
	if terminating, err := c.terminating(ctx, s.ref.Namespace); err != nil || !terminating || s.record.Deployed == nil {
		return nil, err
	}
	var deployed snapshot.Inputs
	if err := c.snapshots.Get(ctx, s.ref, s.record.Deployed.Change.Inputs, &deployed); errors.Is(err, snapshot.ErrUnusable) {
		deployed = s.spec.Inputs
	} else if err != nil {
		return nil, err
	}
	return &deployed.Placement, nil
}

// hurryWithoutAccount shortens the waits between the few tries that a destroy gets
// without its account. A namespace's deletion hangs on them.
func (c *controller) hurryWithoutAccount(ctx context.Context, s *subject, policy *contract.Policy) error {
	placement, err := c.doomedPlacement(ctx, s)
	if placement != nil && placement.AccountOptional && placement.ServiceAccount != "" {
		policy.MaxBackoff = min(cmp.Or(policy.MaxBackoff, backoffWithoutAccount), backoffWithoutAccount)
	}
	return err
}

// namespaceObstacle rules out a destroy that needs a pod or a token from a
// namespace that is being deleted, and so gives neither.
func (c *controller) namespaceObstacle(ctx context.Context, s *subject) (*contract.Problem, error) {
	placement, err := c.doomedPlacement(ctx, s)
	if placement == nil {
		return nil, err
	}
	if setback := s.record.Setback; placement.AccountOptional && (setback == nil || setback.Operation != contract.Destroy || setback.Failures < triesWithoutAccount) {
		placement.ServiceAccount = ""
	}
	if !c.needsNamespace(*placement) {
		return nil, nil
	}
	return contract.Problemf(contract.ReasonNamespaceTerminating,
		"Its destroy needs a pod or a service account in the namespace %s, which was being deleted. Create both again to finish the destroy.", s.ref.Namespace), nil
}

func (c *controller) terminating(ctx context.Context, name string) (bool, error) {
	namespace, err := c.namespace(ctx, name)
	return err == nil && (namespace == nil || namespace.DeletionTimestamp != nil), err
}

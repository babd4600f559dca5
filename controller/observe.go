package controller

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// maxVariable is what Linux allows one environment variable, name included.
	maxVariable = 128<<10 - 2
	// maxEnvironment is for all of them. Linux allows a quarter of the stack's limit, usually 2 MiB, and the rest is for the worker's own and the arguments.
	maxEnvironment = 1792 << 10
	// variableOverhead is the equals sign, the NUL and the pointer.
	variableOverhead = 10
)

// observe gathers all that the object's workflow needs to know, and stores the snapshots.
func (c *controller) observe(ctx context.Context, s *subject) (contract.Desired, error) {
	desired := contract.Desired{
		Object: s.ref, Generation: s.object.GetGeneration(), Policy: s.spec.Policy,
		Requests: requestsOf(s), Record: s.record, Stored: s.stored,
	}
	desired.Policy.Pool = c.poolOf(s)
	var err error
	if desired.Peers, err = c.peers(ctx, s); err != nil {
		return desired, err
	}

	if s.deleting() {
		// A destroy must never be decided on a part of these facts, so a failure here is no mere problem of the object's.
		if desired.Deletion, err = c.observeDeletion(ctx, s); err != nil {
			return desired, err
		}
		err = c.resolveDestroy(ctx, s, &desired)
	} else {
		err = c.observeLife(ctx, s, &desired)
	}
	if refusal := c.persistentRefusal(s.ref, err); refusal != nil {
		err = refusal
	}
	if problem, isProblem := errors.AsType[*contract.Problem](err); isProblem {
		desired.Problem = &contract.Problem{Reason: problem.Reason, Message: contract.Clip(problem.Message, 4096), Absent: problem.Absent, Refused: problem.Refused}
		desired.Change, err = contract.Change{}, nil
	}
	if err != nil {
		return desired, err
	}
	// This comes last, as resolving stores some of them again.
	desired.Lost, err = c.missing(ctx, s.record.Snapshots())
	desired.Digest = digestOfDesired(desired)
	return desired, err
}

func (c *controller) observeLife(ctx context.Context, s *subject, desired *contract.Desired) (err error) {
	put := c.putter(ctx, s.ref)
	if err := c.keepOutputs(ctx, s, desired); err != nil {
		return err
	}
	if err := c.keepPlan(ctx, s); err != nil {
		return err
	}
	if len(s.spec.HealthChecks) > 0 {
		if desired.Policy.Health.Checks, err = put(&s.spec.HealthChecks); err != nil {
			return err
		}
	}

	if err := c.keepReleases(ctx, s); err != nil {
		return err
	}
	change, resolved, resolveErr := c.resolve(ctx, s, put)
	if len(s.spec.Prerequisites) > 0 && c.checkReach(s) == nil && !errors.Is(resolveErr, source.ErrPending) {
		if desired.Prerequisites, err = c.prerequisites(ctx, s, resolved); err != nil {
			return err
		}
		// A prerequisite writes its outputs just before it turns ready, perhaps since the first reading.
		if again, _, err := c.resolve(ctx, s, put); again.Revision == resolved.Revision {
			change, resolveErr = again, err
		}
	}
	if desired.Change = change; s.staged() {
		return c.holdBack(ctx, s, desired, resolved, resolveErr)
	}
	return resolveErr
}

// namer gives a document its snapshot's name, and may store it.
type namer func(snapshot.Document) (string, error)

func (c *controller) putter(ctx context.Context, owner contract.ObjectRef) namer {
	return func(doc snapshot.Document) (string, error) {
		name, err := c.snapshots.Put(ctx, c.key, owner, doc)
		if errors.Is(err, snapshot.ErrTooLarge) {
			err = contract.Problemf(contract.ReasonSpecInvalid, "A run's %v.", err)
		}
		return name, err
	}
}

// resolve turns the spec into a change.
func (c *controller) resolve(ctx context.Context, s *subject, name namer) (contract.Change, source.Resolved, error) {
	reader := refs.NewReader(c.cluster, s.ref.Namespace)
	change, err := c.resolveInputs(ctx, s, reader, name)
	if err != nil {
		c.sources.Poller.Forget(subscriber(s.ref))
		return change, source.Resolved{}, err
	}
	resolved, err := c.resolveSource(ctx, s, reader, name, &change)
	return change, resolved, err
}

func (c *controller) newChange(s *subject) contract.Change {
	return contract.Change{Request: s.request(), Generation: s.object.GetGeneration(), Key: c.key.ID()}
}

func (c *controller) resolveInputs(ctx context.Context, s *subject, reader *refs.Reader, name namer) (change contract.Change, err error) {
	change = c.newChange(s)
	if s.spec.Problem != nil {
		return change, s.spec.Problem
	}
	if err := cmp.Or(c.checkReach(s), c.checkPlacement(s)); err != nil {
		return change, err
	}
	inputs := s.spec.Inputs
	if inputs.Env, err = reader.Resolve(ctx, inputs.Env); err != nil {
		return change, err
	}
	if inputs.Config, err = reader.Resolve(ctx, inputs.Config); err != nil {
		return change, err
	}
	if err := checkEnv(inputs.Env, s.spec.CheckEnv); err != nil {
		return change, err
	}
	change.Inputs, err = name(&inputs)
	return change, err
}

func (c *controller) resolveSource(ctx context.Context, s *subject, reader *refs.Reader, name namer, change *contract.Change) (source.Resolved, error) {
	resolved, err := c.sources.Resolve(ctx, source.Request{
		Spec: s.spec.Source, Refs: reader, Subscriber: subscriber(s.ref),
		Freshness: fmt.Sprint(s.ref.UID, change.Generation, change.Request),
	})
	if err != nil {
		return resolved, err
	}
	change.Revision, change.Content = resolved.Revision, resolved.Content
	if change.Content == "" {
		change.Content = digestOfFiles(c.key, resolved.Files, s.spec.Source.Local)
	}
	change.Source, err = name(&snapshot.Source{
		Location: resolved.Location, Local: s.spec.Source.Local, TriggerPaths: s.spec.TriggerPaths,
		Keep: s.staged() && resolved.Location.Artifact != nil, Plain: reader.Plain(),
	})
	return resolved, err
}

// digestOfFiles is not of their archive, whose bytes may change with the version of Go.
func digestOfFiles(key snapshot.Key, files map[string][]byte, localDir string) string {
	parts := [][]byte{[]byte(localDir)}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts = append(parts, []byte(name), files[name])
	}
	return key.Digest(parts...)
}

// checkEnv refuses variables that no process could be given, or that the kind forbids.
func checkEnv(bindings []snapshot.Binding, check func(name string) error) error {
	sizes := map[string]int{}
	for _, b := range bindings {
		for _, name := range slices.Sorted(maps.Keys(b.Values)) {
			if b.Scope == "" {
				sizes[name] = len(name) + len(b.Values[name]) + variableOverhead
			}
			var err error
			switch value := b.Values[name]; {
			case b.Scope != "": // It is no variable.
			case name == "" || strings.ContainsAny(name, "=\x00"):
				err = errors.New("is not a valid name")
			case strings.Contains(value, "\x00"):
				err = errors.New("holds a NUL byte; store it in base64")
			case len(name)+len(value) > maxVariable:
				err = errors.New("is over 128 KiB, the most that a variable can hold")
			case check != nil:
				err = check(name)
			}
			if err != nil {
				return contract.Problemf(contract.ReasonSpecInvalid, "%s: the variable %q %v.", b.Field, name, err)
			}
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if total > maxEnvironment {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"The %d environment variables are %d bytes together, and a process can be given at most %d. Pass the large values as files or as config.", len(sizes), total, maxEnvironment)
	}
	return nil
}

func requestsOf(s *subject) contract.Requests {
	token := func(annotation string) string { return contract.RequestToken(s.annotation(annotation)) }
	requests := contract.Requests{
		Approve:       token(holdfastv1.ApproveAnnotation),
		ApproveInSpec: contract.RequestToken(s.spec.Approval),
		Cancel:        token(holdfastv1.CancelAnnotation), Unlock: token(holdfastv1.UnlockAnnotation), Resolve: token(holdfastv1.ResolveAnnotation),
	}

	if requests.Unlock != "" && requests.Unlock != s.record.Handled.Unlock {
		requests.Locks = locksToOverride(s)
	}
	if s.spec.Partial {
		requests.Resolve = "" // It alone would run in spite of a problem.
	}

	var resolve holdfastv1.ResolveRequest
	if s.spec.Partial || requests.Resolve == s.record.Handled.Resolve || json.Unmarshal([]byte(s.annotation(holdfastv1.ResolveAnnotation)), &resolve) != nil {
		return requests
	}
	if slices.Contains(slices.Collect(maps.Values(resolve.Import)), "") {
		return requests // An import with no id must not pass for a discard.
	}
	for _, resource := range slices.Sorted(maps.Keys(resolve.Import)) {
		requests.Resolutions = append(requests.Resolutions, contract.Resolution{Resource: resource, ImportID: resolve.Import[resource]})
	}
	for _, resource := range resolve.Discard {
		requests.Resolutions = append(requests.Resolutions, contract.Resolution{Resource: resource})
	}
	return requests
}

// locksToOverride lists the locks that the unlock annotation names, or else those that its author could see in the status.
func locksToOverride(s *subject) []string {
	var unlock holdfastv1.UnlockRequest
	if json.Unmarshal([]byte(s.annotation(holdfastv1.UnlockAnnotation)), &unlock) == nil && unlock.Locks != nil {
		return unlock.Locks
	}
	return ptr.Deref(s.record.Setback, contract.Setback{}).Locks
}

// digestOfDesired leaves out the record, which the workflow wrote itself.
func digestOfDesired(desired contract.Desired) string {
	desired.Record, desired.Stored, desired.Digest = contract.Record{}, contract.RecordVersion{}, ""
	encoded, _ := json.Marshal(desired) // Nothing in it can fail to encode.
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

package controller

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// keepOutputs restores an outputs Secret that was changed or deleted, and follows
// the spec where that has changed. It notes what is in the way, if anything.
func (c *controller) keepOutputs(ctx context.Context, s *subject, desired *contract.Desired) error {
	if s.spec.Outputs == nil && s.Lifecycle().OutputsSecret == "" {
		return nil
	}
	// A cache that lags behind a report would have the outputs of the run before.
	return ignoreGone(c.withLive(ctx, s.ref, func(live *subject) (err error) {
		if live.spec.Outputs != nil {
			desired.OutputsSeen = live.record.OutputsVersion()
		}
		written := live.Lifecycle().OutputsSecret
		if desired.OutputsProblem, err = c.deliverOutputs(ctx, live, live.record); err == nil && live.Lifecycle().OutputsSecret != written {
			err = c.writeStatus(ctx, live)
		}
		return err
	}))
}

// deliverOutputs writes the record's outputs to the Secret that the spec names.
func (c *controller) deliverOutputs(ctx context.Context, s *subject, record contract.Record) (*contract.Problem, error) {
	wanted, shared := s.spec.Outputs, s.Lifecycle()
	if s.deleting() || s.spec.Problem != nil {
		return nil, nil //nolint:nilerr // The Secret stays as it is, and the spec's problem is reported elsewhere.
	}
	if old := shared.OutputsSecret; old != "" && (wanted == nil || wanted.Name != old) {
		if err := c.deleteOwned(ctx, s, "Secret", old); err != nil {
			return nil, err
		}
		shared.OutputsSecret = ""
	}
	if wanted == nil {
		return nil, nil
	}

	refusal, err := c.writeOutputs(ctx, s, record)
	if refusal == nil {
		return nil, err
	}
	problem := contract.Problemf(contract.ReasonOutputsNotWritten, "spec.writeOutputsToSecret: cannot write the Secret %q: %v.", wanted.Name, refusal)
	problem.Refused = refused(refusal)
	return problem, nil
}

func (c *controller) writeOutputs(ctx context.Context, s *subject, record contract.Record) (refusal, err error) {
	wanted := s.spec.Outputs
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.ref.Namespace, Name: wanted.Name}}
	switch {
	case record.OutputsLost:
		return errors.New("the outputs are too large to keep"), nil
	case record.Outputs == "":
		// There is nothing to write yet, but a name that is taken is worth knowing before the run.
		existing := metadataOf("Secret")
		if key := client.ObjectKeyFromObject(secret); c.cache.Get(ctx, key, existing) == nil && !s.owns(existing) &&
			c.cluster.Get(ctx, key, existing) == nil && !s.mayTake(existing) { // The cache has no annotations.
			return errNotOurs, nil
		}
		return nil, nil
	}

	var outputs snapshot.Outputs
	if err := c.snapshots.Get(ctx, s.ref, record.Outputs, &outputs); errors.Is(err, snapshot.ErrUnusable) {
		return fmt.Errorf("the outputs are lost, until a run is requested: %w", err), nil
	} else if err != nil {
		return nil, err
	}
	if len(outputs) == 0 && wanted.OmitEmpty {
		return nil, nil
	}
	data, plain, refusal := secretData(outputs, wanted)
	if refusal != nil {
		return refusal, nil
	}
	changed := false
	refusal, err = c.putOwned(ctx, s, secret, func() {
		secret.Data, changed = data, !maps.EqualFunc(secret.Data, data, bytes.Equal)
		decorate(&secret.ObjectMeta, wanted.Labels, wanted.Annotations)
		refs.MarkPlain(secret, plain)
	})
	if refusal != nil || err != nil {
		return refusal, err
	}
	if s.Lifecycle().OutputsSecret = wanted.Name; changed {
		c.events.emit(s, contract.Event{Reason: contract.ReasonOutputsWritten, Message: fmt.Sprintf("Wrote the outputs to the Secret %s.", wanted.Name)})
	}
	return nil, nil
}

// secretData returns the Secret's data, and those of its keys that hold no secret.
func secretData(outputs snapshot.Outputs, wanted *kind.OutputsSecret) (_ map[string][]byte, plain []string, _ error) {
	names, selected := slices.Sorted(maps.Keys(outputs)), wanted.Selected
	if len(selected) == 0 {
		for _, name := range names {
			selected = append(selected, kind.OutputKey{Output: name, Key: kind.SecretKey(name)})
		}
	}
	data, size := map[string][]byte{}, 0
	for _, pick := range selected {
		output, exists := outputs[pick.Output]
		if !exists {
			return nil, nil, fmt.Errorf("there is no output %q; the outputs are: %s", pick.Output, contract.Clip(strings.Join(names, ", "), 512))
		}
		if _, taken := data[pick.Key]; taken {
			return nil, nil, fmt.Errorf("two outputs would have the key %q; rename one, as %q", pick.Key, pick.Output+":other")
		}
		data[pick.Key] = []byte(output.Text())
		if size += len(data[pick.Key]) + len(output.Type); output.Type != nil {
			data[pick.Key+snapshot.TypeSuffix], plain = output.Type, append(plain, pick.Key+snapshot.TypeSuffix)
		}
		if !bytes.Contains(output.Shown, []byte(mask.Placeholder)) {
			plain = append(plain, pick.Key)
		}
	}
	if size > corev1.MaxSecretSize {
		return nil, nil, fmt.Errorf("the outputs are %d bytes, and a Secret holds %d; select fewer", size, corev1.MaxSecretSize)
	}
	return data, plain, nil
}

package publish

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
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/outputsecret"
	"holdfast.dev/holdfast/internal/snapshot"
)

// RestoreOutputs writes the outputs' Secret again if it was changed or deleted, or the spec now names another. It
// returns what is in the way, if anything, and the version of the outputs that it tried to write, if the spec wants a
// Secret.
func (p *Publisher) RestoreOutputs(ctx context.Context, o *object.Object) (version string, problem *contract.Problem, err error) {
	if o.Outputs() == nil && o.Status().OutputsSecret == "" {
		return "", nil, nil
	}
	// A cache that lags behind a report would have the outputs of the run before.
	err = p.Objects.WithLive(ctx, o.Ref, func(live *object.Object) (err error) {
		if live.Outputs() != nil {
			version = live.Record.OutputsVersion()
		}
		var written string
		written, problem, err = p.outputs(ctx, live, live.Record)
		if err != nil || written == live.Status().OutputsSecret {
			return err
		}
		return p.Status.WriteOutputsSecret(ctx, live, written)
	})
	return version, problem, object.IgnoreGone(err)
}

// outputs writes the record's outputs to the Secret that the spec names, and deletes one that it named before.
// It returns the name of the Secret that the outputs were last written to, which may be empty.
func (p *Publisher) outputs(ctx context.Context, o *object.Object, record contract.Record) (name string, _ *contract.Problem, _ error) {
	name = o.Status().OutputsSecret
	if o.Deleting() || o.Spec.Problem != nil {
		return name, nil, nil //nolint:nilerr // The Secret stays as it is, and the spec's problem is reported elsewhere.
	}
	wanted := o.Outputs()
	if name != "" && (wanted == nil || wanted.Name != name) {
		if err := p.remove(ctx, o, "Secret", name); err != nil {
			return name, nil, err
		}
		name = ""
	}
	if wanted == nil {
		return name, nil, nil
	}

	written, refused, err := p.writeOutputs(ctx, o, record)
	if written {
		name = wanted.Name
	}
	if refused == nil {
		return name, nil, err
	}
	problem := contract.Problemf(contract.ReasonOutputsNotWritten,
		"spec.writeOutputsToSecret: cannot write the Secret %q: %v.", wanted.Name, refused)
	problem.Refused = refusal.Is(refused)
	return name, problem, nil
}

func (p *Publisher) writeOutputs(ctx context.Context, o *object.Object, record contract.Record) (written bool, refused, err error) {
	wanted := o.Outputs()
	switch {
	case record.OutputsLost:
		return false, errors.New("the outputs are too large to keep"), nil
	case record.Outputs == "" && p.nameTaken(ctx, o, wanted.Name):
		return false, errNotOurs, nil // There is nothing to write yet, but this is worth knowing before the run.
	case record.Outputs == "":
		return false, nil, nil
	}

	var outputs snapshot.Outputs
	if err := p.Snapshots.Get(ctx, o.Ref, record.Outputs, &outputs); errors.Is(err, snapshot.ErrUnusable) {
		return false, fmt.Errorf("the outputs are lost, until a run is requested: %w", err), nil
	} else if err != nil {
		return false, nil, err
	}
	if len(outputs) == 0 && wanted.OmitEmpty {
		return false, nil, nil
	}
	data, plain, refused := secretData(outputs, wanted)
	if refused != nil {
		return false, refused, nil
	}
	changed := false
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: o.Ref.Namespace, Name: wanted.Name}}
	refused, err = p.put(ctx, o, secret, func() {
		changed = !maps.EqualFunc(secret.Data, data, bytes.Equal)
		secret.Data = data
		addMetadata(&secret.ObjectMeta, wanted.Labels, wanted.Annotations)
		outputsecret.MarkPlain(secret, plain)
		outputsecret.MarkRenamed(secret, renamedKeys(wanted))
	})
	if refused != nil || err != nil {
		return false, refused, err
	}
	if changed {
		p.Events.Emit(o, contract.Event{
			Reason: contract.ReasonOutputsWritten, Message: fmt.Sprintf("Wrote the outputs to the Secret %s.", wanted.Name),
		})
	}
	return true, nil, nil
}

func renamedKeys(wanted *kind.OutputsSecret) map[string]string {
	outputOfKey := map[string]string{}
	for _, pick := range wanted.Selected {
		if pick.Key != pick.Output {
			outputOfKey[pick.Key] = pick.Output
		}
	}
	return outputOfKey
}

// nameTaken reports whether the named Secret exists and belongs to something else.
func (p *Publisher) nameTaken(ctx context.Context, o *object.Object, name string) bool {
	existing := p.CachedSecret(ctx, o.Ref.Namespace, name)
	if existing == nil || owns(o, existing) {
		return false
	}
	// mayTake needs the annotations, which the cache does not keep.
	return p.Cluster.Get(ctx, client.ObjectKeyFromObject(existing), existing) == nil && !mayTake(o, existing)
}

// secretData returns the Secret's data, and those of its keys whose values are not secret.
func secretData(outputs snapshot.Outputs, wanted *kind.OutputsSecret) (_ map[string][]byte, plain []string, _ error) {
	names := slices.Sorted(maps.Keys(outputs))
	selected := wanted.Selected
	if len(selected) == 0 {
		for _, name := range names {
			selected = append(selected, kind.OutputKey{Output: name, Key: outputsecret.Key(name)})
		}
	}
	data := map[string][]byte{}
	size := 0
	for _, pick := range selected {
		output, exists := outputs[pick.Output]
		if !exists {
			return nil, nil, fmt.Errorf("there is no output %q; the outputs are: %s", pick.Output, contract.Clip(strings.Join(names, ", "), 512))
		}
		if _, taken := data[pick.Key]; taken {
			return nil, nil, fmt.Errorf("two outputs would have the key %q; rename one, as %q", pick.Key, pick.Output+":other")
		}
		data[pick.Key] = []byte(output.Text())
		size += len(data[pick.Key]) + len(output.Type)
		if output.Type != nil {
			data[pick.Key+snapshot.TypeSuffix] = output.Type
			plain = append(plain, pick.Key+snapshot.TypeSuffix)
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

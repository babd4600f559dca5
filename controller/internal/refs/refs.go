// Package refs reads the Secrets and ConfigMaps that a spec refers to.
package refs

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/outputsecret"
	"holdfast.dev/holdfast/internal/snapshot"
)

// maxBoundBytes keeps a spec that names one large Secret many times from filling the controller's memory.
const maxBoundBytes = 16 << 20

// Reader reads the references of an object in one namespace. It reads each Secret or ConfigMap once, so that all the
// keys come from one version. An error that a person must fix is a *contract.Problem.
type Reader struct {
	cluster   client.Reader
	namespace string
	// read has the data of each Secret or ConfigMap that was read, or nil for one that does not exist.
	read map[snapshot.Origin]map[string]string
	// plain has the keys of each Secret that are plain outputs of another stack.
	plain map[snapshot.Origin]map[string]bool
	// isSecret has each value that was taken from a Secret, and is true if any key that it came from was not plain.
	isSecret map[string]bool
	// boundBytes is the size of all the values that were given out.
	boundBytes int
}

// NewReader returns a Reader for one reconciliation of an object. It never notices a later change.
func NewReader(cluster client.Reader, namespace string) *Reader {
	return &Reader{
		cluster: cluster, namespace: namespace,
		read: map[snapshot.Origin]map[string]string{}, plain: map[snapshot.Origin]map[string]bool{}, isSecret: map[string]bool{},
	}
}

// Resolve returns the bindings with their values.
func (r *Reader) Resolve(ctx context.Context, bindings []snapshot.Binding) ([]snapshot.Binding, error) {
	resolved := slices.Clone(bindings)
	for i := range resolved {
		if err := r.fill(ctx, &resolved[i]); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// Refresh returns the bindings with their current values. A binding whose Secret, ConfigMap or key is gone or invalid
// keeps its old values.
func (r *Reader) Refresh(ctx context.Context, bindings []snapshot.Binding) ([]snapshot.Binding, error) {
	refreshed := slices.Clone(bindings)
	for i, binding := range bindings {
		err := r.fill(ctx, &binding)
		if _, isProblem := err.(*contract.Problem); err != nil && !isProblem { //nolint:errorlint // fill wraps none.
			return nil, err
		}
		if err == nil && len(binding.Values) > 0 {
			refreshed[i] = binding
		}
	}
	return refreshed, nil
}

// Value returns the single value of a binding, or "" if the binding is nil.
func (r *Reader) Value(ctx context.Context, binding *snapshot.Binding) (string, error) {
	if binding == nil {
		return "", nil
	}
	filled := *binding
	err := r.fill(ctx, &filled)
	return filled.Values[filled.Name], err
}

// Values returns every value of a binding, by name.
func (r *Reader) Values(ctx context.Context, binding snapshot.Binding) (map[string]string, error) {
	err := r.fill(ctx, &binding)
	return binding.Values, err
}

// fill sets the Values of a binding that refers to a Secret or ConfigMap.
func (r *Reader) fill(ctx context.Context, b *snapshot.Binding) error {
	if b.From == nil {
		return nil
	}
	from := *b.From
	namespace := cmp.Or(from.Namespace, r.namespace)
	invalid := func(format string, args ...any) *contract.Problem {
		return contract.Problemf(contract.ReasonSpecInvalid,
			"%s: the %s %q %s", cmp.Or(b.Field, b.Name), from.Kind, from.Name, fmt.Sprintf(format, args...))
	}
	if len(validation.IsDNS1123Subdomain(from.Name)) > 0 {
		return invalid("is not a valid name. Name one in the namespace %q.", namespace)
	}
	object := snapshot.Origin{Namespace: namespace, Kind: from.Kind, Name: from.Name}
	data, err := r.data(ctx, object)
	if err != nil {
		return err
	}

	r.boundBytes += boundSize(b.Name, from.Key, data)
	if r.boundBytes > maxBoundBytes {
		return invalid("takes the values that the spec refers to past %d MiB. Refer to less.", maxBoundBytes>>20)
	}

	b.Values = map[string]string{}
	switch value, found := data[from.Key]; {
	case found:
		b.Values[b.Name] = value
	case data != nil && from.Key == "":
		for key, value := range data {
			b.Values[b.Name+key] = value
		}
	case from.Optional:
	case data == nil:
		return absent(invalid("does not exist in the namespace %q. Create it, or correct the name.", namespace))
	default:
		keys := cmp.Or(strings.Join(slices.Sorted(maps.Keys(data)), ", "), "none")
		return absent(invalid("has no key %q. Its keys are: %s.", from.Key, contract.Clip(keys, 512)))
	}

	for _, name := range slices.Sorted(maps.Keys(b.Values)) {
		key := cmp.Or(from.Key, strings.TrimPrefix(name, b.Name))
		if from.Kind == snapshot.FromSecret {
			r.isSecret[data[key]] = r.isSecret[data[key]] || !r.plain[object][key]
		}
		if b.Binary {
			b.Values[name] = base64.StdEncoding.EncodeToString([]byte(b.Values[name]))
		}
		if !utf8.ValidString(b.Values[name]) {
			return invalid("has binary data under the key %q. Only text can be passed on; store it in base64.", key)
		}
		if b.JSON {
			b.Values[name] = strings.TrimPrefix(b.Values[name], "\ufeff")
			if !json.Valid([]byte(b.Values[name])) {
				return invalid("does not have JSON under the key %q. Correct it, or leave out json: true.", key)
			}
		}
	}
	return nil
}

// boundSize estimates the memory that binding one key of the data to a name takes, or all of its keys if key is empty.
func boundSize(name, key string, data map[string]string) (size int) {
	const entry = 64
	if key != "" {
		return entry + len(name) + len(data[key])
	}
	for key, value := range data {
		size += entry + len(name) + len(key) + len(value)
	}
	return size
}

func absent(problem *contract.Problem) error {
	problem.Absent = true
	return problem
}

// data returns the keys and values of a Secret or ConfigMap, or nil if it does not exist.
func (r *Reader) data(ctx context.Context, object snapshot.Origin) (map[string]string, error) {
	if data, known := r.read[object]; known {
		return data, nil
	}
	var (
		secret    corev1.Secret
		configMap corev1.ConfigMap
		into      client.Object = &configMap
	)
	if object.Kind == snapshot.FromSecret {
		into = &secret
	}
	err := r.cluster.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: object.Name}, into)
	if apierrors.IsNotFound(err) {
		r.read[object] = nil
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the %s %s: %w", object.Kind, object.Name, err)
	}

	data := map[string]string{}
	maps.Copy(data, configMap.Data)
	for _, binary := range []map[string][]byte{secret.Data, configMap.BinaryData} {
		for key, value := range binary {
			data[key] = string(value)
		}
	}
	r.read[object], r.plain[object] = data, outputsecret.PlainKeys(&secret)
	return data, nil
}

package view

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/outputsecret"
)

// Output is one output of a stack. Scripts read its JSON. Unlike most that a Reader returns, its values are exact,
// control characters included.
type Output struct {
	Name string `json:"name"`
	// Value is set only if it is the whole, true value.
	Value json.RawMessage `json:"value,omitempty"`
	// Secret says that the value is known to be secret, or to have a secret part.
	Secret bool `json:"secret,omitempty"`
	// Masked stands in for a secret value that is not shown. Each secret in it reads [secret].
	Masked json.RawMessage `json:"masked,omitempty"`
	// Unavailable says why a value that was asked for is missing.
	Unavailable string `json:"unavailable,omitempty"`
}

// OutputsQuery selects outputs.
type OutputsQuery struct {
	// Name is empty for all outputs.
	Name string
	// ShowSecrets asks for secret values too.
	ShowSecrets bool
}

// Outputs returns an object's outputs, sorted by name. What the status lacks comes from the outputs' Secret, which is
// read only then, and like everything else with the user's own rights.
func (r *Reader) Outputs(ctx context.Context, o *Object, q OutputsQuery) ([]Output, error) {
	outputs := o.outputsInStatus()
	omitted := o.Condition(holdfastv1.OutputsOmittedCondition)
	lacking := func(output Output) bool { return output.Value == nil && (q.ShowSecrets || !output.Secret) }
	if omitted != nil || slices.ContainsFunc(selectOutputs(outputs, q.Name), lacking) {
		entries, whyNot, err := r.outputsInSecret(ctx, o)
		switch {
		case err != nil:
			return nil, err
		case omitted != nil && whyNot != "":
			return nil, Errorf(NoSuchOutput, Action{}, "the status of %s has no outputs, and %s. %s", ShortName(o.Ref), whyNot, omitted.Message)
		case omitted != nil:
			outputs = map[string]Output{}
			for name := range entries {
				outputs[name] = Output{Name: mask.Plain(name)}
			}
		case whyNot == "":
			whyNot = "spec.writeOutputsToSecret.outputs does not put it into the Secret " + o.Status.OutputsSecret
		}
		entries = respell(entries, outputs)
		for name, output := range outputs {
			if entry, found := entries[name]; found && lacking(output) {
				outputs[name] = output.with(entry, q.ShowSecrets)
			} else if lacking(output) {
				output.Unavailable = whyNot
				outputs[name] = output
			}
		}
	}
	selected := selectOutputs(outputs, q.Name)
	if q.Name != "" && len(selected) == 0 {
		return nil, noSuchOutput(o, q.Name, selectOutputs(outputs, ""))
	}
	return selected, nil
}

// OutputNames lists the outputs that the status names.
func (o *Object) OutputNames() []string { return outputNames(selectOutputs(o.outputsInStatus(), "")) }

func outputNames(outputs []Output) (names []string) {
	for _, output := range outputs {
		names = append(names, output.Name)
	}
	return names
}

func noSuchOutput(o *Object, name string, all []Output) error {
	if len(all) == 0 {
		return Errorf(NoSuchOutput, o.Action(ShowWhy), "%s has no outputs", ShortName(o.Ref))
	}
	return Errorf(NoSuchOutput, Action{}, "%s has no output %q; it has %s", ShortName(o.Ref), name,
		contract.Clip(contract.List(outputNames(all)), 512))
}

// selectOutputs returns the output of that name, or for no name all of them. The result is never nil.
func selectOutputs(outputs map[string]Output, name string) []Output {
	selected := []Output{}
	for _, key := range slices.Sorted(maps.Keys(outputs)) {
		_, exact := outputs[name]
		if name == "" || key == name || !exact && key == outputsecret.Key(name) { // A Stack's status spells names as keys.
			selected = append(selected, outputs[key])
		}
	}
	return selected
}

// outputsInStatus returns the outputs by their exact names. A Terraform's status has no values.
func (o *Object) outputsInStatus() map[string]Output {
	outputs := map[string]Output{}
	names, _, _ := unstructured.NestedStringSlice(o.raw.Object, "status", "availableOutputs")
	for _, name := range names {
		outputs[name] = Output{Name: mask.Plain(name)}
	}
	values, _, _ := unstructured.NestedMap(o.raw.Object, "status", "outputs")
	for name, value := range values {
		shown, _ := json.Marshal(value) // It came from JSON.
		if bytes.Contains(shown, []byte(mask.Placeholder)) {
			outputs[name] = Output{Name: mask.Plain(name), Secret: true, Masked: shown}
		} else {
			outputs[name] = Output{Name: mask.Plain(name), Value: shown}
		}
	}
	return outputs
}

// outputsInSecret reads the outputs' Secret, or else says in a clause why that cannot be done.
func (r *Reader) outputsInSecret(ctx context.Context, o *Object) (_ map[string]outputsecret.Entry, whyNot string, _ error) {
	name := o.Status.OutputsSecret
	if state := o.State(); state.Reason == contract.ReasonOutputsNotWritten {
		return nil, "the Secret of the outputs is not up to date, as it cannot be written", nil
	} else if name == "" {
		return nil, ShortName(o.Ref) + " writes no Secret with its outputs; spec.writeOutputsToSecret asks for one", nil
	}
	raw, err := r.get(ctx, corev1.SchemeGroupVersion.WithResource("secrets"), o.Namespace, name)
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Sprintf("you lack the right to get the Secret %s in the namespace %s", name, o.Namespace), nil
	case apierrors.IsNotFound(err):
		return nil, fmt.Sprintf("the Secret %s is gone; the controller restores it", name), nil
	case err != nil:
		return nil, "", err
	case !slices.ContainsFunc(raw.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.UID == o.UID }):
		return nil, fmt.Sprintf("the Secret %s does not belong to %s", name, ShortName(o.Ref)), nil
	}
	var secret corev1.Secret
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, &secret); err != nil {
		return nil, "", fmt.Errorf("cannot read the Secret %s: %w", name, err)
	}
	entries, err := outputsecret.Read(&secret)
	return entries, "", err
}

// respell gives the entries the names that the outputs have. Either side may have spelt a name as a key.
func respell(entries map[string]outputsecret.Entry, outputs map[string]Output) map[string]outputsecret.Entry {
	byKey := map[string]string{}
	for name := range outputs {
		byKey[outputsecret.Key(name)] = name
	}
	respelt := map[string]outputsecret.Entry{}
	for name, entry := range entries {
		if _, exact := outputs[name]; !exact {
			name = byKey[outputsecret.Key(name)]
		}
		respelt[name] = entry
	}
	return respelt
}

// with completes an output from its entry in the Secret.
func (o Output) with(entry outputsecret.Entry, showSecrets bool) Output {
	o.Secret = o.Secret || !entry.Plain
	isJSON := entry.Typed || o.Masked != nil && o.Masked[0] != '"'
	switch {
	case o.Secret && !showSecrets:
		o.Masked, _ = json.Marshal(mask.Placeholder)
	case isJSON && json.Valid([]byte(entry.Text)):
		o.Value, o.Masked = json.RawMessage(entry.Text), nil
	default:
		o.Masked = nil
		o.Value, _ = json.Marshal(entry.Text)
	}
	return o
}

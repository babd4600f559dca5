package stack

import (
	"cmp"
	"encoding/json"
	"fmt"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"

	"holdfast.dev/holdfast/controller/internal/kind"
)

const (
	mainContainer = "pulumi"
	// fetchContainer is an init container of the replaced operator, which templates may patch.
	fetchContainer = "fetch"
)

// translatePlacement gives a run a pod of its own as soon as any field describes one.
func (t *translator) translatePlacement() {
	w := t.workspace
	placement := &t.Inputs.Placement
	placement.ServiceAccount = cmp.Or(w.ServiceAccountName, t.from.ServiceAccountName)

	switch w.SecurityProfile {
	case "", "restricted":
	case "baseline":
		placement.Baseline = true
	default:
		t.Invalid("%s.securityProfile is %q. Use restricted or baseline.", templateSpec, w.SecurityProfile)
	}

	container := corev1.Container{Name: mainContainer, Image: w.Image, ImagePullPolicy: corev1.PullPolicy(w.ImagePullPolicy), Env: t.podEnv}
	if w.Resources != nil {
		kind.Decode(&t.Spec, templateSpec+".resources", w.Resources.Raw, &container.Resources)
	}
	if w.Image != "" || w.ImagePullPolicy != "" || w.Resources != nil || len(t.podEnv) > 0 {
		template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}
		patch, _ := json.Marshal(template) // All of it was decoded from JSON.
		placement.Patches = append(placement.Patches, patch)
	}
	if w.PodTemplate != nil {
		placement.Patches = append(placement.Patches, t.podTemplate(w.PodTemplate.Raw))
	}

	placement.Pod = placement.Pod || len(placement.Patches) > 0 || w.SecurityProfile != "" || w.Local != nil
	if placement.Pod || placement.ServiceAccount != "" {
		placement.Container = mainContainer
	}
}

// podTemplate checks the template, and drops its patch of the replaced operator's fetch container, which a run's pod lacks.
func (t *translator) podTemplate(raw []byte) json.RawMessage {
	const field = templateSpec + ".podTemplate"
	var typed corev1.PodTemplateSpec
	kind.Decode(&t.Spec, field, raw, &typed)

	for i, container := range typed.Spec.InitContainers {
		if container.Name != fetchContainer || container.Image != "" {
			continue
		}
		t.Ignore(field+".spec.initContainers[fetch]", "the source is fetched in the container "+mainContainer+", after the init containers")
		if patch, err := jsonpatch.DecodePatch(fmt.Appendf(nil, `[{"op": "remove", "path": "/spec/initContainers/%d"}]`, i)); err == nil {
			if without, err := patch.Apply(raw); err == nil {
				return without
			}
		}
	}
	return raw
}

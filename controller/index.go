package controller

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// relations is the one index of the cache. It files each object under a key for
// everything that it reads, needs or shares.
const relations = "holdfast.relations"

func matching(key string) client.MatchingFields { return client.MatchingFields{relations: key} }

// readsKey finds the objects that read another.
func readsKey(kind schema.GroupKind, namespace, name string) string {
	return "reads " + kind.String() + " " + namespace + "/" + name
}

// groupKey finds those with a source in an API group.
func groupKey(group string) string { return "group " + group }

// prerequisiteKey finds those whose spec names the object.
func prerequisiteKey(ref contract.ObjectRef) string { return "needs " + ref.String() }

// dependentKey finds those that named it when they last deployed.
func dependentKey(ref contract.ObjectRef) string { return "depends " + ref.String() }

// frozenKey finds those for which a run has frozen a change.
func frozenKey(run contract.ObjectRef) string { return "frozen " + run.String() }

// identityKey finds those that own or want a stack.
func identityKey(i contract.Identity) string { return "stack " + i.Normal().Key() }

// undeterminedKey finds the new objects that may name the same stack as s, and
// leavingKey the deleted ones.
func undeterminedKey(s *subject) string { return "undetermined " + namesake(s) }
func leavingKey(s *subject) string      { return "leaving " + namesake(s) }

func namesake(s *subject) string { return s.ref.Kind + " " + s.ref.Namespace + " " + s.spec.StackName }

func indexKeys(s *subject) []string {
	var keys []string
	bindings := slices.Concat(s.spec.Inputs.Env, s.spec.Inputs.Config)
	if git := s.spec.Source.Git; git != nil {
		for _, binding := range git.Auth.Bindings() {
			bindings = append(bindings, *binding)
		}
	}
	for _, from := range origins(bindings) {
		keys = append(keys, readsKey(schema.GroupKind{Kind: from.Kind}, cmp.Or(from.Namespace, s.ref.Namespace), from.Name))
	}
	if outputs := s.spec.Outputs; outputs != nil {
		keys = append(keys, readsKey(schema.GroupKind{Kind: "Secret"}, s.ref.Namespace, outputs.Name))
	}
	if plan := s.Lifecycle().Plan; plan != nil && plan.ConfigMap != "" {
		keys = append(keys, readsKey(schema.GroupKind{Kind: snapshot.FromConfigMap}, s.ref.Namespace, plan.ConfigMap))
	}
	if flux := s.spec.Source.Flux; flux != nil {
		keys = append(keys, readsKey(flux.Kind.GroupKind(), flux.Key.Namespace, flux.Key.Name), groupKey(flux.Kind.Group))
	}
	if inline := s.spec.Source.Inline; inline != nil {
		keys = append(keys, readsKey(inline.Kind.GroupKind(), inline.Key.Namespace, inline.Key.Name))
	}

	for _, ref := range specPrerequisites(s) {
		keys = append(keys, prerequisiteKey(ref))
	}
	for _, ref := range deployedPrerequisites(s) {
		keys = append(keys, dependentKey(ref))
	}
	for _, identity := range identities(s) {
		keys = append(keys, identityKey(identity))
	}
	for _, frozen := range s.releases.Pins {
		keys = append(keys, frozenKey(frozen.Rollout))
	}
	if undetermined(s) {
		keys = append(keys, undeterminedKey(s))
	}
	if s.deleting() {
		keys = append(keys, leavingKey(s))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func origins(bindings []snapshot.Binding) []snapshot.Origin {
	var all []snapshot.Origin
	for _, binding := range bindings {
		if binding.From != nil {
			all = append(all, *binding.From)
		}
	}
	return all
}

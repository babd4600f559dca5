package kind

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/snapshot"
)

// FromSecret binds one key of a Secret to a name. With no key it binds them all, and the name is their prefix.
func FromSecret(field, name, secret, key string) snapshot.Binding {
	return snapshot.Binding{Field: field, Name: name, Secret: true, From: &snapshot.Origin{Kind: snapshot.FromSecret, Name: secret, Key: key}}
}

// FromConfigMap is FromSecret for a ConfigMap.
func FromConfigMap(field, name, configMap, key string) snapshot.Binding {
	return snapshot.Binding{Field: field, Name: name, From: &snapshot.Origin{Kind: snapshot.FromConfigMap, Name: configMap, Key: key}}
}

func optional(binding snapshot.Binding, isOptional *bool) snapshot.Binding {
	binding.From.Optional = ptr.Deref(isOptional, false)
	return binding
}

// RequireKey returns the binding, and refuses an empty key, which would bind every key of the Secret or ConfigMap.
func (s *Spec) RequireKey(binding snapshot.Binding) snapshot.Binding {
	if binding.From.Key == "" {
		s.Invalid("%s has an empty key. Name a key of the %s %q.", binding.Field, binding.From.Kind, binding.From.Name)
	}
	return binding
}

// BindKeyRef binds the key of a Secret or a ConfigMap that from selects. It returns false for any other source.
func (s *Spec) BindKeyRef(field, name string, from corev1.EnvVarSource) (binding snapshot.Binding, ok bool) {
	if ref := from.SecretKeyRef; ref != nil {
		return s.RequireKey(optional(FromSecret(field, name, ref.Name, ref.Key), ref.Optional)), true
	}
	if ref := from.ConfigMapKeyRef; ref != nil {
		return s.RequireKey(optional(FromConfigMap(field, name, ref.Name, ref.Key), ref.Optional)), true
	}
	return snapshot.Binding{Field: field, Name: name}, false
}

// BindResourceRef binds a literal, or a key of a Secret in the object's own namespace.
func (s *Spec) BindResourceRef(field, name, ownNamespace string, ref holdfastv1.ResourceRef) snapshot.Binding {
	switch {
	case ref.Type == holdfastv1.RefLiteral && ref.Literal != nil:
		return snapshot.Literal(field, name, ref.Literal.Value)
	case ref.Type == holdfastv1.RefSecret && ref.Secret != nil:
		if other := ref.Secret.Namespace; other != "" && other != ownNamespace {
			s.Invalid("%s refers to the namespace %q. An object reads only its own: copy the Secret to %q and remove secret.namespace.",
				field, other, ownNamespace)
		}
		return s.RequireKey(FromSecret(field, name, ref.Secret.Name, ref.Secret.Key))
	case ref.Type == holdfastv1.RefLiteral, ref.Type == holdfastv1.RefSecret:
		s.Invalid("%s has the type %s, so it needs the field %s.", field, ref.Type, strings.ToLower(ref.Type))
	case ref.Type == holdfastv1.RefEnv, ref.Type == holdfastv1.RefFilesystem:
		s.Invalid("%s has the type %s, which would read from the operator itself. Use Secret or Literal.", field, ref.Type)
	default:
		s.Invalid("%s has the type %q. Use Secret or Literal.", field, ref.Type)
	}
	return snapshot.Binding{Field: field, Name: name}
}

// AddEnvFrom adds variables as a container's envFrom does.
func (s *Spec) AddEnvFrom(field string, sources []corev1.EnvFromSource) {
	for _, from := range sources {
		if ref := from.ConfigMapRef; ref != nil {
			s.Inputs.Env = append(s.Inputs.Env, optional(FromConfigMap(field, from.Prefix, ref.Name, ""), ref.Optional))
		}
		if ref := from.SecretRef; ref != nil {
			s.Inputs.Env = append(s.Inputs.Env, optional(FromSecret(field, from.Prefix, ref.Name, ""), ref.Optional))
		}
	}
}

// AddEnv adds variables as a container's env does, and returns those that only a pod can be given.
func (s *Spec) AddEnv(field string, variables []corev1.EnvVar) (podOnly []corev1.EnvVar) {
	for _, v := range variables {
		binding := snapshot.Literal(field+"."+v.Name, v.Name, v.Value)
		binding.Expand = strings.Contains(v.Value, "$")
		resolvable := true
		if v.ValueFrom != nil {
			binding, resolvable = s.BindKeyRef(binding.Field, v.Name, *v.ValueFrom)
		}
		s.Inputs.Env = append(s.Inputs.Env, binding)
		if !resolvable {
			podOnly = append(podOnly, v)
		}
	}
	return podOnly
}

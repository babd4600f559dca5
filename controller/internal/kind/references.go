package kind

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
)

// AddDependsOn takes the prerequisites from spec.dependsOn.
func (s *Spec) AddDependsOn(kindName, ownNamespace string, dependencies []holdfastv1.Dependency) {
	for _, d := range dependencies {
		s.Prerequisites = append(s.Prerequisites, Prerequisite{Object: contract.ObjectRef{
			Kind: cmp.Or(string(d.Kind), kindName), Namespace: s.ReferencedNamespace("spec.dependsOn", ownNamespace, d.Namespace), Name: d.Name,
		}})
	}
}

// ReferencedNamespace returns the namespace that a reference means, and notes in CrossNamespaceRef if that is not the object's own.
func (s *Spec) ReferencedNamespace(field, ownNamespace, named string) string {
	if named == "" || named == ownNamespace {
		return ownNamespace
	}
	if len(validation.IsDNS1123Label(named)) > 0 {
		s.Invalid("%s has the namespace %q, which is not a valid name.", field, named)
	}
	s.CrossNamespaceRef = cmp.Or(s.CrossNamespaceRef, fmt.Sprintf("%s refers to the namespace %q", field, named))
	return named
}

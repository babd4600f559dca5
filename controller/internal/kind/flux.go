package kind

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
)

const fluxSources = "source.toolkit.fluxcd.io"

// FollowFlux takes the program from spec.sourceRef.
func (s *Spec) FollowFlux(own string, ref holdfastv1.SourceReference) {
	const field = "spec.sourceRef"
	s.Source.Flux = &source.Object{
		Field: field, Kind: schema.GroupVersionKind{Group: fluxSources, Kind: ref.Kind},
		Key: client.ObjectKey{Namespace: s.Reach(field, own, ref.Namespace), Name: ref.Name},
	}
}

// DependOn takes the prerequisites from spec.dependsOn.
func (s *Spec) DependOn(kindName, own string, dependencies []holdfastv1.Dependency) {
	for _, d := range dependencies {
		s.Prerequisites = append(s.Prerequisites, Prerequisite{Object: contract.ObjectRef{
			Kind: cmp.Or(string(d.Kind), kindName), Namespace: s.Reach("spec.dependsOn", own, d.Namespace), Name: d.Name,
		}})
	}
}

// Reach returns the namespace that a field means, and notes it if that is not the object's own.
func (s *Spec) Reach(field, own, named string) string {
	if named == "" || named == own {
		return own
	}
	if len(validation.IsDNS1123Label(named)) > 0 {
		s.Invalid("%s has the namespace %q, which is not a valid name.", field, named)
	}
	s.Foreign = cmp.Or(s.Foreign, fmt.Sprintf("%s refers to the namespace %q", field, named))
	return named
}

// SourcePath gives a path in the source one spelling, so that tidying it starts no run.
func SourcePath(written string) string {
	if cleaned := path.Clean(strings.Trim(strings.TrimSpace(written), "/")); cleaned != "." {
		return cleaned
	}
	return ""
}

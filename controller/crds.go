package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
)

// servedKinds returns the kinds whose CRDs are Holdfast's. Under another operator's,
// the API server would drop the record from every status, and with it all memory
// of what was deployed.
func servedKinds(ctx context.Context, cluster client.Reader, kinds []kind.Kind, log logr.Logger) (map[string]kind.Kind, error) {
	served := map[string]kind.Kind{}
	var refusals []error
	for _, k := range kinds {
		var crd apiextensionsv1.CustomResourceDefinition
		err := cluster.Get(ctx, client.ObjectKey{Name: k.CRD}, &crd)
		switch {
		case apierrors.IsNotFound(err):
			err = fmt.Errorf("the CRD %s is not installed", k.CRD)
		case err != nil:
			return nil, fmt.Errorf("reading the CRD %s: %w", k.CRD, err)
		default:
			err = checkFields(&crd)
		}
		if err != nil {
			log.Info("Not serving a kind", "kind", k.Name, "why", err.Error())
			refusals = append(refusals, err)
			continue
		}
		served[k.Name] = k
	}
	if len(served) == 0 {
		return nil, errors.Join(refusals...)
	}
	return served, nil
}

func checkFields(crd *apiextensionsv1.CustomResourceDefinition) error {
	for _, version := range crd.Spec.Versions {
		if !version.Served || version.Schema == nil {
			continue
		}
		for _, field := range []string{"spec.finalizeTimeout", "status.lifecycle"} {
			section, name, _ := strings.Cut(field, ".")
			if _, found := version.Schema.OpenAPIV3Schema.Properties[section].Properties[name]; !found {
				return fmt.Errorf("the installed CRD %s lacks %s in %s; apply Holdfast's CRDs over it and restart the controller", crd.Name, field, version.Name)
			}
		}
	}
	return nil
}

func crdMetadata() *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return object
}

// obstacle returns a fact that rules out a destroy, if there is one. Deleting a CRD
// deletes every object of its kind, and nobody who does that means to destroy a fleet.
func (c *controller) obstacle(ctx context.Context, s *subject) (*contract.Problem, error) {
	if s.spec.Partial {
		return s.spec.Problem, nil
	}
	crd := crdMetadata()
	err := c.cluster.Get(ctx, client.ObjectKey{Name: s.kind.CRD}, crd)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the CRD %s: %w", s.kind.CRD, err)
	}
	if err != nil || crd.DeletionTimestamp != nil {
		return contract.Problemf(contract.ReasonCRDDeleted, "Its CRD, %s, was deleted.", s.kind.CRD), nil
	}
	return c.namespaceObstacle(ctx, s)
}

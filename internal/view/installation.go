package view

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"holdfast.dev/holdfast/internal/diagnosis"
)

// OperatorNamespace returns the given namespace, or else looks for Holdfast's own. It falls back on the usual one, for a user
// who may not list Deployments or where there are several.
func (r *Reader) OperatorNamespace(ctx context.Context, given string) string {
	if given != "" {
		return given
	}
	deployments, _ := r.list(ctx, appsv1.SchemeGroupVersion.WithResource("deployments"), Scope{Selector: "app.kubernetes.io/name=holdfast"})
	var namespaces []string
	for _, deployment := range deployments {
		namespaces = append(namespaces, deployment.GetNamespace())
	}
	if namespaces = slices.Compact(namespaces); len(namespaces) == 1 {
		return namespaces[0]
	}
	return diagnosis.DefaultSettings().Namespace
}

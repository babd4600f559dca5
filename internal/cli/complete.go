package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// offer returns the names that begin with what is typed. Completion has no way to show an error, so on one the
// callers offer nothing.
func offer(names []string, typed string) ([]string, cobra.ShellCompDirective) {
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasPrefix(name, typed) })
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeObjects(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || a.connect() != nil {
		return offer(nil, typed)
	}
	a.err = newPrinter(io.Discard)
	objects, _ := a.list(cmd.Context())
	var names []string
	for _, o := range objects {
		if strings.Contains(typed, "/") {
			names = append(names, view.ShortName(o.Ref))
		} else {
			names = append(names, o.Name)
		}
	}
	return offer(names, typed)
}

func (a *app) completeOrphans(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || a.connect() != nil {
		return offer(nil, typed)
	}
	a.err = newPrinter(io.Discard)
	orphans, _ := a.orphans(cmd.Context())
	var names []string
	for _, orphan := range orphans {
		names = append(names, orphan.Name)
	}
	return offer(names, typed)
}

func (a *app) completeRollouts(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	namespace, err := a.namespace()
	if len(args) > 0 || err != nil || a.connect() != nil {
		return offer(nil, typed)
	}
	rollouts, _ := rolloutview.List(cmd.Context(), a.reader, namespace)
	var names []string
	for _, rollout := range rollouts {
		names = append(names, rollout.Name)
	}
	return offer(names, typed)
}

func (a *app) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	if a.connect() != nil {
		return offer(nil, typed)
	}
	namespaces, err := a.reader.Client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).List(cmd.Context(), metav1.ListOptions{})
	if err != nil {
		return offer(nil, typed)
	}
	var names []string
	for _, namespace := range namespaces.Items {
		names = append(names, namespace.GetName())
	}
	return offer(names, typed)
}

func (a *app) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.kubeconfig().RawConfig()
	return offer(slices.Collect(maps.Keys(config.Contexts)), typed)
}

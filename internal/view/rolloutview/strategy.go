package rolloutview

import (
	"context"
	"slices"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// StrategyKind is the kind of strategies.
const StrategyKind = contract.StrategyKind

// StrategyResource is the resource of strategies.
var StrategyResource = holdfastv1.GroupVersion.WithResource("rolloutstrategies")

// Strategy is a RolloutStrategy.
type Strategy struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   holdfastv1.RolloutStrategySpec   `json:"spec"`
	Status holdfastv1.RolloutStrategyStatus `json:"status"`
}

// GetStrategy reads a strategy.
func GetStrategy(ctx context.Context, r *view.Reader, namespace, name string) (*Strategy, error) {
	return view.GetAs[Strategy](ctx, r, StrategyResource, namespace, name)
}

func listStrategies(ctx context.Context, r *view.Reader, namespace string) ([]*Strategy, error) {
	return view.ListAs[Strategy](ctx, r, StrategyResource, view.Scope{Namespace: namespace})
}

func (s *Strategy) ref() contract.ObjectRef {
	return contract.ObjectRef{Kind: StrategyKind, Namespace: s.Namespace, Name: s.Name}
}

// problem says why the strategy is not ready, or is empty.
func (s *Strategy) problem() string {
	if ready := meta.FindStatusCondition(s.Status.Conditions, fluxmeta.ReadyCondition); ready != nil && ready.Status == metav1.ConditionFalse {
		return ready.Message
	}
	return ""
}

// startsFor reports whether the strategy is automatic, and selects an object that accepts its rollouts.
func (s *Strategy) startsFor(o *view.Object) bool {
	return s.Spec.Automatic != nil && selectorOf(&s.Spec.Automatic.Selector).Matches(labels.Set(o.Labels))
}

// hasStageFor reports whether one of the strategy's stages would take the object.
func (s *Strategy) hasStageFor(o *view.Object) bool {
	return slices.ContainsFunc(s.Spec.Stages, func(stage holdfastv1.StageSpec) bool {
		return selectorOf(stage.LabelSelector).Matches(labels.Set(o.Labels))
	})
}

// selectorOf picks nothing if the selector is absent or invalid. The controller reports an invalid one.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}

// rolloutNamespaces lists the namespaces whose rollouts the object accepts.
func rolloutNamespaces(o *view.Object) []string {
	switch optIn := o.Spec.Rollout; {
	case optIn == nil:
		return nil
	case optIn.From == "", optIn.From == o.Namespace:
		return []string{o.Namespace}
	default:
		return []string{o.Namespace, optIn.From}
	}
}
